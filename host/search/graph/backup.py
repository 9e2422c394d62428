"""The way up. A node's value is a weighted mean of its children's, so a node may have many parents."""

import numpy as np
from numpy.typing import NDArray

from host.search.graph.arms import arm_of, rescore
from host.search.graph.compiling import compiled
from host.search.graph.proofs import settle
from host.search.graph.records import CONTESTED, EXHAUSTED, NONE, PLAIN, PROVEN, Graph, Indices, Records
from propnet.cpu.compiled import uncounted


@uncounted
def _value(graph: Graph, node: int, role: int) -> float:
    record = graph.nodes[node]
    if record.status >= EXHAUSTED:
        return float(graph.seats[node, role].exact)
    if record.best != NONE and record.kind != CONTESTED:
        leader = graph.seats[node, record.leader]
        if record.weight < 0.5 or leader.exact * record.weight > leader.total:
            return float(graph.seats[node, role].exact)
    return float(graph.seats[node, role].total / record.weight) if record.weight > 0.5 else 0.5


@uncounted
def _weight(kind: int, visits: int) -> float:
    """Where one role chooses, the square leans a node's value towards its best move, as minimax would."""
    return float(visits) * float(visits) if kind == PLAIN else float(visits)


@uncounted
def _refresh(graph: Graph, link: int, visits: int) -> None:
    """Count more visits of a link, and bring all that it has added so far up to its child's value."""
    record = graph.links[link]
    node = graph.nodes[record.parent]
    retired = node.kind != CONTESTED and arm_of(graph, link, node.leader).length != NONE
    before, after = _weight(node.kind, record.visits), _weight(node.kind, record.visits + visits)
    for role in range(graph.seats.shape[1]):
        arm, share, seat = (
            arm_of(graph, link, role),
            graph.shares[link, role],
            graph.seats[record.parent, role],
        )
        value = np.float32(_value(graph, record.child, role))
        arm.pending -= visits
        arm.visits += visits
        if not (retired and role == node.leader):
            arm.reward += float(record.visits + visits) * value - float(record.visits) * share.value
        if not retired:
            seat.total += after * value - before * share.value
        share.value = value
        if seat.arm_count > 1:
            rescore(arm)
    record.visits += visits
    if not retired:
        node.weight += after - before
        if graph.nodes[record.child].status == PROVEN and settle(graph, link):
            _retire(graph, link)


@compiled
def _retire(graph: Graph, link: int) -> None:
    """Take a settled arm out of its node's mean, so that a refuted move no longer drags it down."""
    parent = graph.links[link].parent
    node = graph.nodes[parent]
    link = arm_of(graph, link, node.leader).link
    while link != NONE:
        weight = _weight(node.kind, graph.links[link].visits)
        node.weight -= weight
        for role in range(graph.seats.shape[1]):
            graph.seats[parent, role].total -= weight * graph.shares[link, role].value
        link = graph.links[link].sibling


@compiled
def credit(graph: Graph, leaves: Indices, rewards: NDArray[np.float64], trail: Records) -> None:
    """Give each leaf its row of `rewards`, and replace the virtual losses along the trail, deepest first."""
    for index in range(len(leaves)):
        graph.nodes[leaves[index]].weight += 1
        for role in range(graph.seats.shape[1]):
            graph.seats[leaves[index], role].total += rewards[index, role]
    for index in range(len(trail) - 1, -1, -1):
        _refresh(graph, trail[index].link, trail[index].descents)


@compiled
def withdraw(graph: Graph, trail: Records) -> None:
    """Take back the virtual losses along a trail whose results will not come."""
    for index in range(len(trail)):
        for role in range(graph.seats.shape[1]):
            arm = arm_of(graph, trail[index].link, role)
            arm.pending -= trail[index].descents
            rescore(arm)
