"""A rule sheet as a START message carries it, and moves as that message spells them."""

import itertools
import re

from propnet.gdl.reading import sheet_of
from propnet.gdl.syntax import Atom, Body, Literal, Or, Rule, Sheet, Term, Variable
from propnet.ground.clauses import without_or


def as_kif(text: str) -> str:
    """One line of KIF, whatever the sheet's syntax. Each symbol has one spelling, as other players need."""
    sheet = sheet_of("<string>", text)
    names = (name for number in itertools.count() if (name := f"either{number}") not in sheet.spellings)
    rules = []
    for rule in sheet.rules:
        # ggp-base knows `or`, but takes `and` for a relation that never holds.
        if _needs_and(rule.body):
            rules += [Rule(clause.head, clause.body) for clause in without_or(sheet, rule, names)]
        else:
            rules.append(rule)
    return " ".join(_Writer(sheet).rule(rule) for rule in rules)


def _needs_and(body: Body) -> bool:
    branches = (branch for literal in body if isinstance(literal, Or) for branch in literal.branches)
    return any(len(branch) != 1 or _needs_and(branch) for branch in branches)


class _Writer:
    """For one rule. Its variables are numbered, since infix ones may differ only in case, or have no name."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._numbers: dict[Variable, int] = {}

    def rule(self, rule: Rule) -> str:
        head = self._literal(rule.head)
        return f"(<= {head} {self._literals(rule.body)})" if rule.body else head

    def _literals(self, body: Body) -> str:
        return " ".join(map(self._literal, body))

    def _literal(self, literal: Literal) -> str:
        if isinstance(literal, Or):
            return f"(or {' '.join(map(self._literals, literal.branches))})"
        name = literal.name if isinstance(literal, Atom) else "distinct"
        sentence = self._term((name, *literal.arguments) if literal.arguments else name)
        return sentence if literal.positive else f"(not {sentence})"

    def _term(self, term: Term) -> str:
        if isinstance(term, tuple):
            return f"({' '.join(map(self._term, term))})"
        if isinstance(term, Variable):
            return f"?v{self._numbers.setdefault(term, len(self._numbers))}"
        return self._sheet.spell(term)


_COMMENT = re.compile(r";[^\r\n]*")
_SYMBOL = re.compile(r"(\(\s*+)?([^\s()]++)(\s*+\))?")


class ManagerSpelling:
    """To propnet `(pass)` is `pass`. To a manager it is another move, and so an illegal one."""

    def __init__(self, rules: str) -> None:
        bracketed, bare = set(), set()
        for match in _SYMBOL.finditer(_COMMENT.sub("", rules)):
            opening, symbol, closing = match.groups()
            if not opening:
                bare.add(symbol)
            elif closing:
                bracketed.add(symbol)
        self._bracketed = bracketed - bare

    def of(self, move: str) -> str:
        return _SYMBOL.sub(self._respelled, move)

    def _respelled(self, match: re.Match[str]) -> str:
        opening, symbol, closing = match.groups("")
        return f"({symbol}){closing}" if symbol in self._bracketed and not opening else match[0]
