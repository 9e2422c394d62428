"""Terms as the generated code holds them, and as text.

A symbol is a string, a compound a tuple, and a variable a number.
"""

import functools
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from propnet.gdl.forms import MAX_NESTING
from propnet.gdl.kif import natural_order, normal_form
from propnet.gdl.syntax import Sheet

Term: TypeAlias = "str | int | tuple[Term, ...]"
Terms: TypeAlias = "tuple[Term, ...]"


def variables(term: Term) -> Iterator[int]:
    if isinstance(term, int):
        yield term
    elif isinstance(term, tuple):
        for argument in term:
            if not isinstance(argument, str):
                yield from variables(argument)


def is_ground(term: Term) -> bool:
    return next(variables(term), None) is None


def size(term: Term) -> int:
    return sum(map(size, term)) if isinstance(term, tuple) else 1


def substituted(term: Term, bindings: Mapping[int, Term]) -> Term:
    while isinstance(term, int) and term in bindings:
        term = bindings[term]
    return all_substituted(term, bindings) if isinstance(term, tuple) else term


def all_substituted(terms: Terms, bindings: Mapping[int, Term]) -> Terms:
    return tuple([substituted(term, bindings) for term in terms])


def unifier(first: Term, second: Term) -> dict[int, Term] | None:
    """The most general bindings that make the two terms equal, if any do."""
    bindings: dict[int, Term] = {}
    pending = [(first, second)]
    while pending:
        left, right = pending.pop()
        while isinstance(left, int) and left in bindings:
            left = bindings[left]
        while isinstance(right, int) and right in bindings:
            right = bindings[right]
        if left == right:
            continue
        if isinstance(right, int):
            left, right = right, left
        if isinstance(left, int):
            if isinstance(right, tuple) and left in variables(substituted(right, bindings)):
                return None
            bindings[left] = right
        elif isinstance(left, tuple) and isinstance(right, tuple) and len(left) == len(right):
            pending += zip(reversed(left), reversed(right), strict=True)
        else:
            return None
    return bindings


_REMEMBERED = 1 << 17
_TOKEN = re.compile(r"[()]|[^ ()]+")


class TermSpelling:
    def __init__(self, sheet: Sheet) -> None:
        self._symbols = sheet.spellings
        spell: Any = sheet.spell
        self.text = functools.lru_cache(_REMEMBERED)(spell)
        self.term = functools.lru_cache(_REMEMBERED)(self._parse)
        self.rank = functools.lru_cache(_REMEMBERED)(lambda term: natural_order(self.text(term)))

    def _parse(self, text: str) -> "Term | None":
        """None, unless the text is one ground term made of the sheet's symbols."""
        lists: list[list[Term]] = [[]]
        for token in _TOKEN.findall(normal_form(text)):
            if token == "(" and len(lists) <= MAX_NESTING:
                lists.append([])
            elif token == ")" and len(lists) > 1 and len(lists[-1]) > 1 and isinstance(lists[-1][0], str):
                closed = tuple(lists.pop())
                lists[-1].append(closed)
            elif token in self._symbols and token[0] != "?":
                lists[-1].append(sys.intern(token))
            else:
                return None
        return lists[0][0] if len(lists) == len(lists[0]) == 1 else None
