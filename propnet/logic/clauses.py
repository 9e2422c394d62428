"""A sheet's rules in the form that is planned: numbered variables, and `or` only as a test."""

import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from propnet.errors import LimitError
from propnet.gdl import syntax
from propnet.gdl.syntax import Atom, Distinct, Or, Relation, Rule, Sheet
from propnet.logic.terms import Term, Terms, all_substituted, variables

MAX_CLAUSES_PER_RULE = 20_000

DISTINCT: Relation = ("distinct", 2)
EITHER: Relation = ("or", 0)


class BodyLiteral:
    """An atom, a `DISTINCT`, or an `EITHER` of `branches` whose variables other literals bind."""

    __slots__ = ("arguments", "branches", "positive", "relation", "variables")

    def __init__(
        self,
        relation: Relation,
        arguments: Terms = (),
        positive: bool = True,
        branches: tuple[tuple["BodyLiteral", ...], ...] = (),
    ) -> None:
        self.relation, self.arguments, self.positive, self.branches = relation, arguments, positive, branches
        inner = (literal.variables for branch in branches for literal in branch)
        self.variables: frozenset[int] = frozenset(variables(arguments)).union(*inner)

    @property
    def binds(self) -> bool:
        return self.positive and self.relation not in (DISTINCT, EITHER)

    def substituted(self, bindings: Mapping[int, Term]) -> "BodyLiteral":
        if self.variables.isdisjoint(bindings):
            return self
        branches = tuple(tuple(each.substituted(bindings) for each in branch) for branch in self.branches)
        return BodyLiteral(self.relation, all_substituted(self.arguments, bindings), self.positive, branches)


@dataclass(frozen=True, slots=True)
class HornClause:
    """Its variables are negative, which keeps them apart from those of a goal."""

    head: Terms
    body: tuple[BodyLiteral, ...]
    offset: int


def leaves(body: Iterable[BodyLiteral]) -> Iterator[BodyLiteral]:
    for literal in body:
        if literal.relation == EITHER:
            for branch in literal.branches:
                yield from leaves(branch)
        else:
            yield literal


def without_binding_ors(sheet: Sheet) -> Iterator[Rule]:
    """An `or` that has to bind a variable becomes a relation if it can stand alone, or is multiplied out."""
    names = (f"or {number}" for number in itertools.count())  # no symbol has a space
    for first in sheet.rules:
        pending, made = [first], 0
        while pending:
            rule = pending.pop()
            if (index := _binding_or(rule)) is None:
                yield rule
                continue
            pending += _opened(rule, index, names)
            made += 1
            if made > MAX_CLAUSES_PER_RULE:
                cause = f"this rule's `or`s combine in more than the limit of {MAX_CLAUSES_PER_RULE:,} ways"
                raise LimitError(sheet.source.message(first.head.offset, cause))


def _variables_in(body: syntax.Body) -> dict[syntax.Variable, None]:
    return dict.fromkeys(each for leaf in syntax.leaves(body) for each in syntax.variables(leaf.arguments))


def _binding_or(rule: Rule) -> int | None:
    choices = [index for index, literal in enumerate(rule.body) if isinstance(literal, Or)]
    if not choices:
        return None
    bound = syntax.bound_variables(tuple(each for each in rule.body if isinstance(each, Atom)))
    return next((index for index in choices if _variables_in((rule.body[index],)).keys() - bound), None)


def _opened(rule: Rule, index: int, names: Iterator[str]) -> list[Rule]:
    before, choice, after = rule.body[:index], rule.body[index], rule.body[index + 1 :]
    assert isinstance(choice, Or)
    outside = _variables_in((rule.head, *before, *after))
    shared = tuple(variable for variable in _variables_in((choice,)) if variable in outside)
    if not syntax.bound_variables((choice,)).issuperset(shared):
        return [Rule(rule.head, (*before, *branch, *after)) for branch in choice.branches]
    head = Atom(next(names), shared, offset=rule.head.offset)
    return [Rule(rule.head, (*before, head, *after)), *(Rule(head, branch) for branch in choice.branches)]


def clause_of(rule: Rule) -> HornClause:
    numbers: dict[str, int] = {}

    def term(original: syntax.Term) -> Term:
        if isinstance(original, tuple):
            return tuple(map(term, original))
        if isinstance(original, str):
            return sys.intern(original)
        return numbers.setdefault(original.name, -1 - len(numbers))

    def literal(original: syntax.Literal) -> BodyLiteral:
        if isinstance(original, Or):
            return BodyLiteral(
                EITHER, branches=tuple(tuple(map(literal, each)) for each in original.branches)
            )
        relation = DISTINCT if isinstance(original, Distinct) else original.relation
        return BodyLiteral(relation, tuple(map(term, original.arguments)), original.positive)

    return HornClause(tuple(map(term, rule.head.arguments)), tuple(map(literal, rule.body)), rule.head.offset)
