"""The clauses and facts of each relation, how they depend on each other, and how many rows each gives."""

import enum
import functools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence, Set

import networkx as nx

from propnet.gdl.dependencies import DOES, RESULTS, TRUE, Dependencies
from propnet.gdl.syntax import Relation, Sheet
from propnet.logic.clauses import BodyLiteral, HornClause, clause_of, without_binding_ors
from propnet.logic.terms import Term, Terms, is_ground

# Beside rules, more facts than this are looked up, not tried one by one.
_MOST_FACTS_AS_CLAUSES = 4


class Lifetime(enum.IntEnum):
    """For how long a relation's answers hold."""

    GAME = 0
    STATE = 1
    MOVE = 2


class Rulebook:
    """A relation is derived, and has clauses, or stored: `true`, `does`, or rows of `facts`."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        rules = list(without_binding_ors(sheet))
        graph = Dependencies(rules).graph
        self.facts: defaultdict[Relation, dict[Terms, None]] = defaultdict(dict)
        self._clauses: dict[Relation, list[HornClause]] = {}
        self._by_head: dict[Relation, dict[Terms | None, list[HornClause]]] = {}
        self._selective: set[Relation] = set()
        written: defaultdict[Relation, list[HornClause]] = defaultdict(list)
        for rule in rules:
            written[rule.head.relation].append(clause_of(rule))
        for relation, clauses in written.items():
            self._add(relation, clauses)

        self._lifetimes = dict.fromkeys((TRUE, *nx.ancestors(graph, TRUE)), Lifetime.STATE)
        self._lifetimes |= dict.fromkeys((DOES, *nx.ancestors(graph, DOES)), Lifetime.MOVE)
        groups = nx.condensation(graph)
        # The recursive relations. Those that depend on each other have the same number.
        self.cycles: dict[Relation, int] = {
            relation: group
            for relation, group in groups.graph["mapping"].items()
            if len(groups.nodes[group]["members"]) > 1 or graph.has_edge(relation, relation)
        }
        needed = {relation for layer in nx.bfs_layers(graph, list(RESULTS)) for relation in layer}
        top_down = (groups.nodes[group]["members"] & needed for group in nx.topological_sort(groups))
        self._bottom_up: list[list[Relation]] = [sorted(members) for members in top_down if members][::-1]

    def _add(self, relation: Relation, clauses: list[HornClause]) -> None:
        facts = dict.fromkeys(clause.head for clause in clauses if not clause.body)
        if not any(clause.body for clause in clauses):
            self.facts[relation] = facts
            return
        if len(facts) > _MOST_FACTS_AS_CLAUSES:
            stored, row = (f"facts of {relation[0]}", relation[1]), tuple(range(-relation[1], 0))
            self.facts[stored] = facts
            lookup = HornClause(row, (BodyLiteral(stored, row),), clauses[0].offset)
            clauses = [lookup, *(clause for clause in clauses if clause.body)]
        self._clauses[relation] = clauses
        if any(not isinstance(term, int) for clause in clauses for term in clause.head):
            self._selective.add(relation)
        by_head = self._by_head[relation] = {}
        for clause in clauses:
            by_head.setdefault(clause.head if is_ground(clause.head) else None, []).append(clause)

    def is_derived(self, relation: Relation) -> bool:
        return relation in self._clauses

    def heads_differ(self, relation: Relation) -> bool:
        """Whether some head has more in it than variables."""
        return relation in self._selective

    def lifetime(self, relation: Relation) -> Lifetime:
        return self._lifetimes.get(relation, Lifetime.GAME)

    def in_one_cycle(self, first: Relation, second: Relation) -> bool:
        return first in self.cycles and self.cycles[first] == self.cycles.get(second)

    def candidates(self, relation: Relation, pattern: Terms) -> list[HornClause]:
        """The clauses whose heads may fit. A stored relation gets one that looks the pattern up."""
        if relation not in self._clauses:
            row = tuple(range(-relation[1], 0))
            return [HornClause(row, (BodyLiteral(relation, row),), 0)]
        if not is_ground(pattern):
            return self._clauses[relation]
        by_head = self._by_head[relation]
        return by_head.get(pattern, []) + by_head.get(None, [])

    def static_groups(self) -> Iterator[list[Relation]]:
        """The derived relations that play needs and no state changes, bottom up, each cycle together."""
        for group in self._bottom_up:
            if self.is_derived(group[0]) and self.lifetime(group[0]) == Lifetime.GAME:
                yield group

    def store(self, relation: Relation, rows: Iterable[Terms]) -> None:
        """Replace a static relation's clauses with all that they derive."""
        self.facts[relation] = dict.fromkeys(rows)
        del self._clauses[relation], self._by_head[relation]
        self.cycles.pop(relation, None)


_MOST_ROWS = 5000
# What has not been seen in play may yet come.
_UNSEEN_SHARE = 0.1


class _Column:
    """The values in one place of a relation's rows."""

    def __init__(self, values: Sequence[Term]) -> None:
        self.total, self.counts = len(values), Counter(values)

    @functools.cached_property
    def compounds(self) -> "dict[tuple[Term, int], list[_Column]]":
        """The columns of the arguments, for each function and its length."""
        groups: defaultdict[tuple[Term, int], list[Terms]] = defaultdict(list)
        for value in self.counts.elements():
            if isinstance(value, tuple):
                groups[value[0], len(value)].append(value[1:])
        return {key: _columns(rows) for key, rows in groups.items()}


def _columns(rows: Sequence[Terms]) -> list[_Column]:
    return [_Column(values) for values in zip(*rows, strict=True)]


class Census:
    def __init__(
        self, book: Rulebook, states: Sequence[Collection[Term]], moves: Sequence[Collection[Terms]]
    ) -> None:
        self._book = book
        self._tables: dict[Relation, tuple[float, list[_Column]]] = {}
        fluents, played = [(f,) for state in states for f in state], [m for joint in moves for m in joint]
        self._tables[TRUE] = (len(fluents) / len(states), _columns(fluents)) if fluents else (2, [])
        self._tables[DOES] = (len(played) / len(moves), _columns(played)) if played else (0.5, [])

    def rows(self, literal: BodyLiteral, bound: Set[int], wanted: Set[int]) -> float:
        """For each binding of `bound`, taking the columns to be independent."""
        if literal.relation not in self._tables:
            facts = list(self._book.facts[literal.relation])
            self._tables[literal.relation] = len(facts), _columns(facts[:: 1 + len(facts) // _MOST_ROWS])
        rows, columns = self._tables[literal.relation]
        most = 1.0
        pending = list(zip(literal.arguments, columns, strict=False))
        if not columns and literal.variables & wanted - bound:
            return rows
        while pending:
            term, column = pending.pop()
            if isinstance(term, str):
                rows *= (column.counts[term] or 0.5) / column.total
            elif isinstance(term, int):
                if term in bound:
                    rows /= len(column.counts)
                elif term in wanted:
                    most *= len(column.counts)
            elif inner := column.compounds.get((term[0], len(term))):
                rows *= inner[0].total / column.total
                pending += zip(term[1:], inner, strict=True)
            else:
                rows *= _UNSEEN_SHARE
                most *= 1 + 3 * len(literal.variables & wanted - bound)
        return min(rows, most)
