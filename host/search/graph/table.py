"""The transposition table, which finds the node of a state and a ply."""

import numpy as np
from numpy.typing import NDArray

from host.search.graph.compiling import compiled
from host.search.graph.records import LEAF, NONE, PROVEN, Graph
from propnet.cpu.bits import Words
from propnet.cpu.compiled import uncounted


@uncounted
def _bucket(graph: Graph, rows: Words, index: int, ply: int) -> int:
    mixed = np.uint64(ply)
    for word in range(rows.shape[1]):
        mixed = (mixed * np.uint64(0x9E3779B97F4A7C15) ^ rows[index, word]) * np.uint64(0xBF58476D1CE4E5B9)
        mixed ^= mixed >> np.uint64(29)
    top = mixed * np.uint64(0x94D049BB133111EB) >> np.uint64(32)
    return int(np.int64(top * np.uint64(len(graph.buckets)) >> np.uint64(32)))


@uncounted
def _holds(graph: Graph, node: int, rows: Words, index: int) -> bool:
    word = 0
    while word < rows.shape[1] and graph.states[node, word] == rows[index, word]:
        word += 1
    return bool(word == rows.shape[1])


@uncounted
def enter(graph: Graph, node: int) -> None:
    bucket = _bucket(graph, graph.states, node, graph.nodes[node].ply)
    graph.nodes[node].next = graph.buckets[bucket]
    graph.buckets[bucket] = node


@compiled
def attach(
    graph: Graph,
    first_link: int,
    rows: Words,
    legal: Words,
    ended: NDArray[np.bool_],
    rewards: NDArray[np.float64],
) -> None:
    """Give the links from `first_link` on the nodes of `rows`. With NONE for a link, make the root."""
    header = graph.header[0]
    for index in range(len(rows)):
        parent = NONE if first_link == NONE else graph.links[first_link + index].parent
        ply = 0 if first_link == NONE else graph.nodes[parent].ply + 1
        child = graph.buckets[_bucket(graph, rows, index, ply)]
        while child != NONE and not (graph.nodes[child].ply == ply and _holds(graph, child, rows, index)):
            child = graph.nodes[child].next
        if child == NONE:
            child = header.nodes
            header.nodes += 1
            node = graph.nodes[child]
            node.visits, node.weight, node.ply, node.length, node.best = 0, 0.0, ply, 0, NONE
            node.status = PROVEN if ended[index] else LEAF
            for role in range(graph.seats.shape[1]):
                seat = graph.seats[child, role]
                seat.total, seat.exact, seat.arm_count = 0.0, rewards[index, role], 0
            for word in range(rows.shape[1]):
                graph.states[child, word] = rows[index, word]
            for word in range(legal.shape[1]):
                graph.legal[child, word] = legal[index, word]
            enter(graph, child)
        if first_link != NONE:
            graph.links[first_link + index].child = child
            graph.nodes[child].visits += 1


@compiled
def find_state(graph: Graph, rows: Words) -> int:
    """Return the most visited node, at any ply, that holds the state `rows[0]`, or NONE."""
    best = NONE
    for node in range(graph.header[0].nodes):
        if _holds(graph, node, rows, 0) and (
            best == NONE or graph.nodes[node].visits > graph.nodes[best].visits
        ):
            best = node
    return best
