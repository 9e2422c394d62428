"""A node for each ground atom, with recursion solved so that the gates have no cycle and cannot latch."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import networkx as nx

from propnet.errors import SheetError
from propnet.gdl.syntax import atoms
from propnet.ground.run import GroundProgram
from propnet.net.gates import FALSE, Gates


def define_atoms(program: GroundProgram, gates: Gates, inputs: dict[int, int]) -> dict[int, int]:
    """Extend `inputs`, the nodes of `true` and `does`, to every atom."""
    nodes = dict(inputs)
    bodies = program.bodies

    def node_of(literal: int) -> int:
        return nodes.get(literal, FALSE) if literal > 0 else gates.negation(nodes.get(-literal, FALSE))

    def needs(atom: int) -> Iterator[int]:
        for body in bodies[atom]:
            yield from (need for need in map(abs, body) if need not in nodes and need in bodies)

    def define(atom: int) -> None:
        nodes[atom] = gates.any_of([gates.all_of(map(node_of, body)) for body in bodies[atom]])

    def roots() -> Iterator[int]:
        """Most atoms come after all that they need, and are defined on the way."""
        is_defined = nodes.__contains__
        for atom, rules in bodies.items():
            if atom not in nodes:
                if all(map(is_defined, map(abs, itertools.chain.from_iterable(rules)))):
                    define(atom)
                else:
                    yield atom

    for component in _components(roots(), needs):
        members = set(component)
        if len(members) == 1 and component[0] not in needs(component[0]):
            define(component[0])
            continue
        equations: Equations = {atom: [] for atom in component}
        for atom in component:
            for body in bodies[atom]:
                if negated := [-literal for literal in body if -literal in members]:
                    raise _negation_cycle(
                        program, atom, negated[0], {user: set(needs(user)) for user in members}
                    )
                outside = gates.all_of(node_of(literal) for literal in body if literal not in members)
                if outside != FALSE:
                    equations[atom].append((outside, tuple(members.intersection(body))))
        nodes.update(least_fixed_point(gates, equations))
    return nodes


def _components(roots: Iterable[int], needs: Callable[[int], Iterator[int]]) -> Iterator[list[int]]:
    """Tarjan's components, each after those it needs. `needs` must leave out the ones already given.

    networkx has this too, but only on a whole graph, which would double the memory of a large game.
    """
    for root in roots:
        place, low, open_atoms = {root: 0}, [0], [root]
        path = [(0, needs(root))]
        while path:
            here, rest = path[-1]
            for atom in rest:
                if atom not in place:
                    place[atom] = len(low)
                    path.append((len(low), needs(atom)))
                    low.append(len(low))
                    open_atoms.append(atom)
                    break
                low[here] = min(low[here], place[atom])
            else:
                path.pop()
                if low[here] == here:
                    yield open_atoms[here:]
                    del open_atoms[here:], low[here:]
                else:
                    low[path[-1][0]] = min(low[path[-1][0]], low[here])


def _negation_cycle(
    program: GroundProgram, head: int, negated: int, needs: dict[int, Iterable[int]]
) -> SheetError:
    cycle = [atom for atom in nx.shortest_path(nx.DiGraph(needs), negated, head) if atom in program.sentences]
    relation_of = {atom: relation for relation, found in program.atoms.items() for atom in found}
    relations = {relation_of[atom] for atom in cycle}
    offset = next(
        atom.offset
        for rule in program.sheet.rules
        for atom in atoms(rule.body)
        if rule.head.relation in relations and atom.relation in relations and not atom.positive
    )
    route = " -> ".join(program.sentences[atom] for atom in (*cycle, cycle[0]))
    return program.sheet.source.error(offset, f"these sentences depend on their own negation: {route}")


# An atom holds if, for any of its terms, the node holds and so do all the atoms listed.
Equations = dict[int, list[tuple[int, tuple[int, ...]]]]

_BASE = 0  # no atom has this number


def least_fixed_point(gates: Gates, equations: Equations) -> dict[int, int]:
    """The node of each atom."""
    # A term that needs its own head derives nothing new.
    equations = {atom: [term for term in terms if atom not in term[1]] for atom, terms in equations.items()}
    linear = all(len(needs) <= 1 for terms in equations.values() for _, needs in terms)
    return _eliminate(gates, equations) if linear else _unroll(gates, equations)


def _eliminate(gates: Gates, equations: Equations) -> dict[int, int]:
    """Gaussian elimination with `and` and `or`, the atom that causes the least fill first."""
    rows: dict[int, defaultdict[int, list[int]]] = {atom: defaultdict(list) for atom in equations}
    users: defaultdict[int, set[int]] = defaultdict(set)
    for atom, terms in equations.items():
        for node, needs in terms:
            rows[atom][needs[0] if needs else _BASE].append(node)
            users[needs[0] if needs else _BASE].add(atom)

    def fill(atom: int) -> int:
        return len(rows[atom]) * len(users[atom])

    queue = sorted((fill(atom), atom) for atom in rows)
    solved: list[tuple[int, dict[int, int]]] = []
    while queue:
        cost, atom = heapq.heappop(queue)
        if atom not in rows or cost != fill(atom):
            continue
        row = {source: gates.any_of(nodes) for source, nodes in rows.pop(atom).items()}
        solved.append((atom, row))
        for source in row:
            users[source].discard(atom)
        for user in sorted(users[atom]):
            link = gates.any_of(rows[user].pop(atom))
            for source, node in row.items():
                if source != user:
                    rows[user][source].append(gates.all_of((link, node)))
                    users[source].add(user)
        for changed in (users[atom] | row.keys()) - {_BASE}:
            heapq.heappush(queue, (fill(changed), changed))

    nodes: dict[int, int] = {}
    for atom, row in reversed(solved):
        nodes[atom] = gates.any_of(
            node if source == _BASE else gates.all_of((node, nodes[source])) for source, node in row.items()
        )
    return nodes


def _unroll(gates: Gates, equations: Equations) -> dict[int, int]:
    """Sweep over the atoms, from all false, as often as it can take.

    A sweep can differ from the one before only if an atom that is read before it is updated has become
    true, and each of those does that once.
    """
    graph = nx.DiGraph(
        [(atom, need) for atom, terms in equations.items() for _, needs in terms for need in needs]
    )
    graph.add_nodes_from(equations)
    rank = {atom: place for place, atom in enumerate(nx.dfs_postorder_nodes(graph))}
    read_early = {need for atom, need in graph.edges if rank[need] > rank[atom]}
    nodes = dict.fromkeys(rank, FALSE)
    for _ in range(len(read_early) + 1):
        before = dict(nodes)
        for atom in rank:
            terms = equations[atom]
            nodes[atom] = gates.any_of(
                gates.all_of((node, *map(nodes.__getitem__, needs))) for node, needs in terms
            )
        if nodes == before:
            break
    return nodes
