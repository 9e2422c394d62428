"""The text of a rule sheet, and the errors and warnings that point into it."""

import bisect
import functools
import heapq
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from propnet.errors import LimitError, SheetError

MAX_CHARACTERS = 4 * 2**20
_EXCERPT_WIDTH = 100
_LONGEST_CAUSE = 2000
_UNDERLINED = re.compile(r"\(?[^ ();,&|%]*(?<!\.)")


@dataclass(frozen=True)
class Source:
    """A rule sheet's text, with `\\n` for every line end, and the name that messages call it."""

    name: str
    text: str

    @classmethod
    def from_text(cls, name: str, text: str) -> "Source":
        if len(text) > MAX_CHARACTERS:
            raise LimitError(f"{name}: the rule sheet is over the limit of {MAX_CHARACTERS:,} characters")
        return cls(name, re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))

    @classmethod
    def from_file(cls, path: Path) -> "Source":
        try:
            # Comments may be in any encoding; the parser refuses a replaced byte in a symbol.
            with path.open(encoding="utf-8", errors="replace") as file:
                return cls.from_text(str(path), file.read(MAX_CHARACTERS + 1))
        except OSError as error:
            raise SheetError(f"{path}: cannot read the rule sheet: {error.strerror}") from None

    @functools.cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def place(self, offset: int) -> tuple[int, int]:
        """The line and the column, both counted from 1."""
        line = bisect.bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def message(self, offset: int | None, cause: str) -> str:
        """`cause` under its file, line and column, with the token at `offset` underlined."""
        if len(cause) > _LONGEST_CAUSE:
            cause = f"{cause[: _LONGEST_CAUSE // 2]} ... {cause[-_LONGEST_CAUSE // 2 :]}"
        if offset is None:
            return f"{self.name}: {cause}"
        number, column = self.place(offset)
        indent = min(column - 1, _EXCERPT_WIDTH * 2 // 3)
        line = self.text[offset - indent : offset - indent + _EXCERPT_WIDTH].partition("\n")[0]
        line = "".join(character if character.isprintable() else " " for character in line)
        token = _UNDERLINED.match(line[indent:])
        underline = " " * indent + "^" * max(1, token.end() if token else 0)
        return f"{self.name}:{number}:{column}: {cause}\n{number:5} | {line.rstrip()}\n      | {underline}"

    def error(self, offset: int | None, cause: str) -> SheetError:
        return SheetError(self.message(offset, cause))


MAX_REMARKS = 100


class Remark(NamedTuple):
    offset: int | None  # into the text; None if it is about the whole sheet
    cause: str
    kind: str


class MistakeError(Exception):
    """The rule being read is malformed. The reader notes that, and goes on to the next one."""

    def __init__(self, offset: int, cause: str) -> None:
        self.remark = Remark(offset, cause, "syntax")


def foremost(remarks: Iterable[Remark]) -> list[Remark]:
    """The first `MAX_REMARKS` in the order of the text, and then one to say so if there are more."""
    kept = heapq.nsmallest(MAX_REMARKS + 1, remarks, key=lambda each: (each.offset is None, each.offset))
    if len(kept) > MAX_REMARKS:
        kept[-1] = Remark(None, f"there are more; only the first {MAX_REMARKS} are shown", "too-many")
    return kept
