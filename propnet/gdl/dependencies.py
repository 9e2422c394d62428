"""Which relations depend on which."""

from collections.abc import Iterable

import networkx as nx

from propnet.gdl.syntax import Relation, Rule, atoms

ROLE: Relation = ("role", 1)
INIT: Relation = ("init", 1)
TRUE: Relation = ("true", 1)
DOES: Relation = ("does", 2)
NEXT: Relation = ("next", 1)
LEGAL: Relation = ("legal", 2)
GOAL: Relation = ("goal", 2)
TERMINAL: Relation = ("terminal", 0)
SEES: Relation = ("sees", 2)
BASE: Relation = ("base", 1)
INPUT: Relation = ("input", 2)
RESULTS = (ROLE, INIT, NEXT, LEGAL, GOAL, TERMINAL, SEES)


class Dependencies:
    """`graph` has an edge from each rule's head to each relation of its body."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.graph: nx.DiGraph[Relation] = nx.DiGraph()
        self.graph.add_nodes_from((*RESULTS, TRUE, DOES, BASE, INPUT))
        self._negations: list[tuple[Relation, Relation]] = []
        for rule in rules:
            self.graph.add_node(rule.head.relation)
            for atom in atoms(rule.body):
                if not self.graph.has_edge(rule.head.relation, atom.relation):
                    self.graph.add_edge(rule.head.relation, atom.relation, offset=atom.offset)
                if not atom.positive:
                    self._negations.append((rule.head.relation, atom.relation))

    def needed_by(self, relations: Iterable[Relation]) -> set[Relation]:
        return {relation for layer in nx.bfs_layers(self.graph, list(relations)) for relation in layer}

    def dynamic(self) -> set[Relation]:
        """The relations that can differ from one step to the next."""
        return {TRUE, DOES} | nx.ancestors(self.graph, TRUE) | nx.ancestors(self.graph, DOES)

    def self_negating(self) -> set[Relation]:
        """The relations on a cycle through `not`. Only their ground rules show whether that is a fault."""
        components = list(nx.strongly_connected_components(self.graph))
        home = {relation: index for index, members in enumerate(components) for relation in members}
        cyclic = {home[head] for head, negated in self._negations if home[head] == home[negated]}
        return {relation for index in cyclic for relation in components[index]}
