"""A goal is a relation with a way to call it. Each is compiled, and tabled, on its own."""

import itertools
from collections.abc import Iterator, Set
from typing import NamedTuple

from propnet.gdl.syntax import Relation
from propnet.logic.clauses import BodyLiteral
from propnet.logic.rulebook import Rulebook
from propnet.logic.terms import Term, Terms, all_substituted, size, unifier, variables

# Patterns are handed down from rule to rule, and could double each time.
_LARGEST_PATTERN = 32
# Symbols pile up likewise, and each mix of them is compiled. Those that select no clause become inputs.
_MOST_IDLE_SYMBOLS = 2


class Subgoal(NamedTuple):
    """The pattern's variables count from 0: the inputs, the outputs, and then those that nobody reads."""

    relation: Relation
    pattern: Terms
    inputs: int
    outputs: int


class Call(NamedTuple):
    """What a caller passes to a goal, and what it matches each answer against."""

    goal: Subgoal
    inputs: Terms
    outputs: Terms


class Instance(NamedTuple):
    """A clause whose head has been unified with a goal's pattern."""

    inputs: Terms
    outputs: Terms
    body: tuple[BodyLiteral, ...]
    offset: int


def everything(relation: Relation) -> Subgoal:
    return Subgoal(relation, tuple(range(relation[1])), 0, relation[1])


def instances(book: Rulebook, goal: Subgoal) -> Iterator[Instance]:
    ports = tuple(range(goal.inputs + goal.outputs))
    for clause in book.candidates(goal.relation, goal.pattern):
        if (bindings := unifier(goal.pattern, clause.head)) is not None:
            terms = all_substituted(ports, bindings)
            body = tuple(literal.substituted(bindings) for literal in clause.body)
            yield Instance(terms[: goal.inputs], terms[goal.inputs :], body, clause.offset)


def call_of(
    book: Rulebook, caller: Relation, literal: BodyLiteral, bound: Set[int], wanted: Set[int]
) -> Call:
    """How to call a derived literal, given the `bound` variables and those `wanted` by what follows."""
    arguments = literal.arguments
    if literal.relation not in book.cycles and size(arguments) <= _LARGEST_PATTERN:
        idle = _symbols_in(arguments) > _MOST_IDLE_SYMBOLS and not book.heads_differ(literal.relation)
        return lookup_of(literal, bound, wanted) if idle else _call(literal, bound, wanted, set(), set())
    compounds = {argument for argument in arguments if isinstance(argument, tuple)}
    # Round a cycle, passing a compound down could build ever larger questions.
    may_grow = literal.positive and book.in_one_cycle(caller, literal.relation)
    passed = {each for each in compounds if not may_grow and all(v in bound for v in variables(each))}
    return _call(literal, bound, literal.variables if compounds - passed else wanted, passed, compounds)


def check_of(book: Rulebook, literal: BodyLiteral) -> Call:
    """How to call a derived literal whose variables are all bound, for a yes or a no."""
    return call_of(book, ("", 0), literal, literal.variables, frozenset())


def lookup_of(literal: BodyLiteral, bound: Set[int], wanted: Set[int]) -> Call:
    """A call whose symbols are inputs too, so that many literals share one index or function."""
    symbols: dict[int, Term] = {}
    unused = itertools.count(max(literal.variables, default=0) + 1)

    def lifted(term: Term) -> Term:
        if isinstance(term, str):
            symbols[variable := next(unused)] = term
            return variable
        return (term[0], *map(lifted, term[1:])) if isinstance(term, tuple) else term

    general = BodyLiteral(literal.relation, tuple(map(lifted, literal.arguments)))
    call = _call(general, symbols.keys() | literal.variables.intersection(bound), wanted, set(), set())
    return call._replace(inputs=all_substituted(call.inputs, symbols))


def _symbols_in(arguments: Terms) -> int:
    return sum(
        _symbols_in(each[1:]) if isinstance(each, tuple) else isinstance(each, str) for each in arguments
    )


def _call(
    literal: BodyLiteral, bound: Set[int], wanted: Set[int], passed: Set[Term], opaque: Set[Term]
) -> Call:
    """The `passed` terms are inputs. The `opaque` ones are not looked into: the rest of them are outputs."""
    inputs: dict[Term, None] = {}
    outputs: dict[Term, None] = {}
    unread: dict[Term, None] = {}

    def sort(terms: Terms) -> None:
        for term in terms:
            if term in passed or term in bound:
                inputs[term] = None
            elif term in opaque or term in wanted:
                outputs[term] = None
            elif isinstance(term, tuple):
                sort(term[1:])
            elif isinstance(term, int):
                unread[term] = None

    def numbered(term: Term) -> Term:
        if term in numbers:
            return numbers[term]
        return (term[0], *map(numbered, term[1:])) if isinstance(term, tuple) else term

    sort(literal.arguments)
    numbers = {term: number for number, term in enumerate((*inputs, *outputs, *unread))}
    goal = Subgoal(literal.relation, tuple(map(numbered, literal.arguments)), len(inputs), len(outputs))
    return Call(goal, tuple(inputs), tuple(outputs))
