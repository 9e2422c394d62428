"""A rule sheet as a START message carries it."""

from propnet.gdl.reading import read
from propnet.gdl.source import Source
from propnet.gdl.syntax import Atom, Body, Literal, Or, Rule, Sheet, Term, Variable


def as_kif(text: str) -> str:
    """One line of KIF, whatever the sheet's syntax. Each symbol has one spelling, as other players need."""
    sheet, _ = read(Source.from_text("<string>", text))
    return " ".join(_Writer(sheet).rule(rule) for rule in sheet.rules)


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
            branches = (
                self._literals(branch) if len(branch) == 1 else f"(and {self._literals(branch)})"
                for branch in literal.branches
            )
            return f"(or {' '.join(branches)})"
        name = literal.name if isinstance(literal, Atom) else "distinct"
        sentence = self._term((name, *literal.arguments) if literal.arguments else name)
        return sentence if literal.positive else f"(not {sentence})"

    def _term(self, term: Term) -> str:
        if isinstance(term, tuple):
            return f"({' '.join(map(self._term, term))})"
        if isinstance(term, Variable):
            return f"?v{self._numbers.setdefault(term, len(self._numbers))}"
        return self._sheet.spell(term)
