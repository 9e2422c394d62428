"""The clauses and facts of each relation, and how the relations depend on each other."""

import enum
from collections import defaultdict
from collections.abc import Iterable, Iterator

import networkx as nx

from propnet.gdl.dependencies import DOES, RESULTS, TRUE, Dependencies
from propnet.gdl.syntax import Relation, Sheet
from propnet.logic.clauses import HornClause, Literal, clause_of, without_binding_ors
from propnet.logic.terms import Terms, is_ground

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
            lookup = HornClause(row, (Literal(stored, row),), clauses[0].offset)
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
            return [HornClause(row, (Literal(relation, row),), 0)]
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
