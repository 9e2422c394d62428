"""Terms to KIF text as the sheet spells it, and back."""

import functools
import re
import sys
from typing import Any

from propnet.gdl.forms import MAX_NESTING
from propnet.gdl.kif import natural_order, normal_form
from propnet.gdl.syntax import Sheet
from propnet.logic.terms import Term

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
