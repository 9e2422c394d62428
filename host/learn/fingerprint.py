"""What ties weights to their game. Stored files hold it, so it must never change."""

import hashlib

from propnet import Game
from propnet.gdl.reading import read
from propnet.gdl.source import Source
from propnet.gdl.syntax import Atom, Body, Literal, Or, Rule, Term, Variable


def fingerprint(game: Game) -> str:
    """A digest of the rules. Layout, comments, case, variables' names and the rules' order do not count."""
    sheet, _ = read(Source.from_text(game.name, game.text))
    lines = [" ".join(game.roles).lower(), *sorted(set(map(_text, sheet.rules)))]
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _text(rule: Rule) -> str:
    numbers: dict[Variable, int] = {}

    def term(each: Term) -> str:
        if isinstance(each, Variable):
            return f"?{numbers.setdefault(each, len(numbers))}"
        return each if isinstance(each, str) else f"({' '.join(map(term, each))})"

    def literal(each: Literal) -> str:
        if isinstance(each, Or):
            return f"(or {' '.join(map(conjunction, each.branches))})"
        sentence = term((each.name if isinstance(each, Atom) else "distinct", *each.arguments))
        return sentence if each.positive else f"(not {sentence})"

    def conjunction(body: Body) -> str:
        return f"(and {' '.join(map(literal, body))})"

    return conjunction((rule.head, *rule.body))
