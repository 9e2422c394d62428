"""A rule sheet as a START message carries it."""

from propnet.gdl.reading import read
from propnet.gdl.source import Source
from propnet.gdl.syntax import Atom, Body, Literal, Or, Rule, Sheet


def as_kif(text: str) -> str:
    """One line of KIF, whatever the sheet's syntax. Each symbol has one spelling, as other players need."""
    sheet, _ = read(Source.from_text("<string>", text))
    return " ".join(_rule(sheet, rule) for rule in sheet.rules)


def _rule(sheet: Sheet, rule: Rule) -> str:
    head = _literal(sheet, rule.head)
    return f"(<= {head} {_literals(sheet, rule.body)})" if rule.body else head


def _literals(sheet: Sheet, body: Body) -> str:
    return " ".join(_literal(sheet, literal) for literal in body)


def _literal(sheet: Sheet, literal: Literal) -> str:
    if isinstance(literal, Or):
        branches = (
            _literals(sheet, branch) if len(branch) == 1 else f"(and {_literals(sheet, branch)})"
            for branch in literal.branches
        )
        return f"(or {' '.join(branches)})"
    name = literal.name if isinstance(literal, Atom) else "distinct"
    sentence = sheet.spell((name, *literal.arguments) if literal.arguments else name)
    return sentence if literal.positive else f"(not {sentence})"
