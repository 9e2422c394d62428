"""The way up: means, and the exact values that MCTS-Solver backs up from the game's ends.

A node's value is a weighted mean of its children's, so a node may have many parents.

In a proof, each role maximises its own goal and, among moves that are equal in that, minimises the sum of
the others'. Chance is averaged over. At a simultaneous node, only what the choices cannot change is proven.
"""

import math

import numpy as np
from numpy.typing import NDArray

from host.search.mcts.graph import (
    DECISION,
    EXHAUSTED,
    NONE,
    PROVEN,
    SIMULTANEOUS,
    Graph,
    Indices,
    Records,
    arm_of,
    rescore,
)
from propnet.support.loops import compiled_no_alloc, inlined_no_alloc

_ROUNDING = 1e-9


@inlined_no_alloc
def value_of(graph: Graph, node: int, role: int) -> float:
    record = graph.nodes[node]
    if record.status >= EXHAUSTED:
        return float(graph.bandits[node, role].exact)
    if record.best != NONE and record.kind != SIMULTANEOUS:
        leader = graph.bandits[node, record.leader]
        if record.weight < 0.5 or leader.exact * record.weight > leader.total:
            return float(graph.bandits[node, role].exact)
    return float(graph.bandits[node, role].total / record.weight) if record.weight > 0.5 else 0.5


@inlined_no_alloc
def _weight(kind: int, visits: int) -> float:
    """Where one role chooses, the square leans a node's value towards its best move, as minimax would."""
    return float(visits) * float(visits) if kind == DECISION else float(visits)


@inlined_no_alloc
def _refresh(graph: Graph, edge: int, visits: int) -> None:
    """Count more visits of an edge, and bring all that it has added so far up to its child's value."""
    record = graph.edges[edge]
    node = graph.nodes[record.parent]
    retired = node.kind != SIMULTANEOUS and arm_of(graph, edge, node.leader).length != NONE
    before, after = _weight(node.kind, record.visits), _weight(node.kind, record.visits + visits)
    for role in range(graph.bandits.shape[1]):
        arm, edge_arm, bandit = (
            arm_of(graph, edge, role),
            graph.edge_arms[edge, role],
            graph.bandits[record.parent, role],
        )
        value = np.float32(value_of(graph, record.child, role))
        if arm.visits == 0 and not retired:
            arm.reward = 0.0  # it may have held a first guess
        arm.virtual_losses -= visits
        arm.visits += visits
        if not (retired and role == node.leader):
            arm.reward += float(record.visits + visits) * value - float(record.visits) * edge_arm.value
        if not retired:
            bandit.total += after * value - before * edge_arm.value
        edge_arm.value = value
        if bandit.arm_count > 1 and not node.mixing:
            rescore(graph, arm)
    record.visits += visits
    if not retired:
        node.weight += after - before
        if graph.nodes[record.child].status == PROVEN and settle(graph, edge):
            _retire(graph, edge)


@compiled_no_alloc
def _retire(graph: Graph, edge: int) -> None:
    """Take a settled arm out of its node's mean, so that a refuted move no longer drags it down."""
    parent = graph.edges[edge].parent
    node = graph.nodes[parent]
    edge = arm_of(graph, edge, node.leader).edge
    while edge != NONE:
        weight = _weight(node.kind, graph.edges[edge].visits)
        node.weight -= weight
        for role in range(graph.bandits.shape[1]):
            graph.bandits[parent, role].total -= weight * graph.edge_arms[edge, role].value
        edge = graph.edges[edge].sibling


@compiled_no_alloc
def _cancel_collisions(graph: Graph, trail: Records) -> None:
    """Descents that ended in the same leaf bring one result, so all but one are taken back."""
    for index in range(len(trail)):
        edge = graph.edges[trail[index].edge]
        graph.nodes[edge.parent].results = graph.nodes[edge.child].results = 0
    for index in range(len(trail) - 1, -1, -1):
        step, edge = trail[index], graph.edges[trail[index].edge]
        child = graph.nodes[edge.child]
        # Chance and mixed strategies weigh the game's ends by how often they are drawn.
        kept = step.descents if child.status >= EXHAUSTED else min(step.descents, max(child.results, 1))
        graph.nodes[edge.parent].results += kept
        graph.nodes[edge.parent].visits -= step.descents - kept
        for role in range(graph.bandits.shape[1]):
            arm_of(graph, step.edge, role).virtual_losses -= step.descents - kept
        step.descents = kept


@compiled_no_alloc
def credit(graph: Graph, leaves: Indices, rewards: NDArray[np.float64], trail: Records) -> None:
    """Give each leaf its row of `rewards`, and replace the virtual losses along the trail, deepest first."""
    if graph.header[0].guided:
        _cancel_collisions(graph, trail)
    for index in range(len(leaves)):
        graph.nodes[leaves[index]].weight += 1
        for role in range(graph.bandits.shape[1]):
            graph.bandits[leaves[index], role].total += rewards[index, role]
    for index in range(len(trail) - 1, -1, -1):
        _refresh(graph, trail[index].edge, trail[index].descents)


@compiled_no_alloc
def withdraw(graph: Graph, trail: Records) -> None:
    """Take back the virtual losses along a trail whose results will not come."""
    for index in range(len(trail)):
        for role in range(graph.bandits.shape[1]):
            arm = arm_of(graph, trail[index].edge, role)
            arm.virtual_losses -= trail[index].descents
            if not graph.nodes[graph.edges[trail[index].edge].parent].mixing:
                rescore(graph, arm)


@inlined_no_alloc
def _length(graph: Graph, parent: int, first: int) -> int:
    """The most steps to the end after the arm whose edges start at `first`, or NONE if one is not proven."""
    node = graph.nodes[parent]
    missing, length, edge = 1.0, 0, first
    for role in range(graph.bandits.shape[1]):
        missing *= 1 if role == node.leader else graph.bandits[parent, role].arm_count
    while edge != NONE:
        child = graph.edges[edge].child
        if child == NONE or graph.nodes[child].status != PROVEN:
            return NONE
        for role in range(graph.bandits.shape[1] if node.kind == SIMULTANEOUS else 0):
            if (
                abs(graph.bandits[child, role].exact - graph.bandits[graph.edges[first].child, role].exact)
                > _ROUNDING
            ):
                return NONE
        missing, length = missing - 1, max(length, graph.nodes[child].length + 1)
        edge = graph.edges[edge].sibling
    return NONE if missing else length


@inlined_no_alloc
def _mean(graph: Graph, edge: int, role: int) -> float:
    total = count = 0.0
    while edge != NONE:
        total += graph.bandits[graph.edges[edge].child, role].exact
        count += 1
        edge = graph.edges[edge].sibling
    return total / count


@compiled_no_alloc
def settle(graph: Graph, edge: int) -> bool:
    """Follow up an edge to a proven child. Return whether its arm is now never to be pulled again."""
    parent = graph.edges[edge].parent
    node = graph.nodes[parent]
    arm = arm_of(graph, edge, node.leader)
    if arm.length != NONE:
        return False
    length = _length(graph, parent, arm.edge)
    if length == NONE:
        return False
    for role in range(graph.bandits.shape[1]):
        graph.outcome[role] = _mean(graph, arm.edge, role)
    return settle_arm(graph, parent, graph.edge_arms[edge, node.leader].choice, length)


@compiled_no_alloc
def settle_arm(graph: Graph, parent: int, choice: int, length: int) -> bool:
    """One of the leader's arms is proven to give `graph.outcome` within `length` steps."""
    node, chance = graph.nodes[parent], graph.header[0].chance
    arm, own = graph.arms[graph.bandits[parent, node.leader].first_arm + choice], graph.outcome[node.leader]
    rivals = best_rivals = 0.0
    players, differs = 1, False
    for role in range(graph.bandits.shape[1]):
        if role != chance:
            reward, best_reward = graph.outcome[role], graph.bandits[parent, role].exact
            differs |= abs(reward - best_reward) > _ROUNDING
            if role != node.leader:
                rivals, best_rivals, players = rivals + reward, best_rivals + best_reward, players + 1
    gain = own - graph.bandits[parent, node.leader].exact
    if abs(gain) <= _ROUNDING:
        gain = best_rivals - rivals
    unbeatable = own >= 1 - _ROUNDING and rivals <= _ROUNDING

    if node.best == NONE or gain > _ROUNDING:
        # Of roles that move at once, none can count on its best arm unless that is unbeatable.
        node.ambiguous = node.best != NONE and node.kind == SIMULTANEOUS and not unbeatable
        node.best, node.ties, node.length = choice, 1, length
        for role in range(graph.bandits.shape[1]):
            graph.bandits[parent, role].exact = graph.outcome[role]
    elif gain >= -_ROUNDING:
        node.ambiguous |= differs
        node.ties += 1
        # Who is ahead hurries, which also keeps it from going round in circles. Who is behind plays for time.
        if (length < node.length) == (own * (players - 1) >= rivals):
            node.best, node.length = choice, length
        for role in range(graph.bandits.shape[1] if differs else 0):
            bandit = graph.bandits[parent, role]
            bandit.exact += (graph.outcome[role] - bandit.exact) / node.ties
    elif node.kind == SIMULTANEOUS and node.status != PROVEN:
        node.ambiguous = True

    arm.length = length
    node.unsettled -= 1
    if unbeatable or (node.unsettled == 0 and not node.ambiguous):
        node.status = PROVEN
    if node.kind == SIMULTANEOUS:
        return False
    if node.unsettled == 0 and node.ambiguous:
        node.status = EXHAUSTED
    arm.value, arm.ucb_width, arm.reward = -math.inf, 0.0, own
    return True
