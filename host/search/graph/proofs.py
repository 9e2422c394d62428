"""Exact values, backed up from the game's ends.

Each role maximises its own goal and, among moves that are equal in that, minimises the sum of the others'.
Chance is averaged over. Where several roles choose at once, only what their choices cannot change is proven.
"""

import math

from host.search.graph.arms import arm_of
from host.search.graph.compiling import compiled
from host.search.graph.records import CONTESTED, EXHAUSTED, NONE, PROVEN, Graph
from propnet.cpu.compiled import uncounted

_ROUNDING = 1e-9


@uncounted
def _length(graph: Graph, parent: int, first: int) -> int:
    """The most steps to the end after the arm whose links start at `first`, or NONE if one is not proven."""
    node = graph.nodes[parent]
    missing, length, link = 1.0, 0, first
    for role in range(graph.seats.shape[1]):
        missing *= 1 if role == node.leader else graph.seats[parent, role].arm_count
    while link != NONE:
        child = graph.links[link].child
        if child == NONE or graph.nodes[child].status != PROVEN:
            return NONE
        for role in range(graph.seats.shape[1] if node.kind == CONTESTED else 0):
            if (
                abs(graph.seats[child, role].exact - graph.seats[graph.links[first].child, role].exact)
                > _ROUNDING
            ):
                return NONE
        missing, length = missing - 1, max(length, graph.nodes[child].length + 1)
        link = graph.links[link].sibling
    return NONE if missing else length


@uncounted
def _mean(graph: Graph, link: int, role: int) -> float:
    total = count = 0.0
    while link != NONE:
        total += graph.seats[graph.links[link].child, role].exact
        count += 1
        link = graph.links[link].sibling
    return total / count


@compiled
def settle(graph: Graph, link: int) -> bool:
    """Follow up a link to a proven child. Return whether its arm is now never to be pulled again."""
    parent = graph.links[link].parent
    node, chance = graph.nodes[parent], graph.header[0].chance
    arm = arm_of(graph, link, node.leader)
    if arm.length != NONE:
        return False
    length = _length(graph, parent, arm.link)
    if length == NONE:
        return False

    own = _mean(graph, arm.link, node.leader)
    rivals = best_rivals = 0.0
    players, differs = 1, False
    for role in range(graph.seats.shape[1]):
        if role != chance:
            reward, best_reward = _mean(graph, arm.link, role), graph.seats[parent, role].exact
            differs |= abs(reward - best_reward) > _ROUNDING
            if role != node.leader:
                rivals, best_rivals, players = rivals + reward, best_rivals + best_reward, players + 1
    gain = own - graph.seats[parent, node.leader].exact
    if abs(gain) <= _ROUNDING:
        gain = best_rivals - rivals
    unbeatable = own >= 1 - _ROUNDING and rivals <= _ROUNDING

    if node.best == NONE or gain > _ROUNDING:
        # Of roles that move at once, none can count on its best arm unless that is unbeatable.
        node.ambiguous = node.best != NONE and node.kind == CONTESTED and not unbeatable
        node.best, node.ties, node.length = graph.shares[link, node.leader].choice, 1, length
        for role in range(graph.seats.shape[1]):
            graph.seats[parent, role].exact = _mean(graph, arm.link, role)
    elif gain >= -_ROUNDING:
        node.ambiguous |= differs
        node.ties += 1
        # Who is ahead hurries, which also keeps it from going round in circles. Who is behind plays for time.
        if (length < node.length) == (own * (players - 1) >= rivals):
            node.best, node.length = graph.shares[link, node.leader].choice, length
        for role in range(graph.seats.shape[1] if differs else 0):
            seat = graph.seats[parent, role]
            seat.exact += (_mean(graph, arm.link, role) - seat.exact) / node.ties
    elif node.kind == CONTESTED and node.status != PROVEN:
        node.ambiguous = True

    arm.length = length
    node.unsettled -= 1
    if unbeatable or (node.unsettled == 0 and not node.ambiguous):
        node.status = PROVEN
    if node.kind == CONTESTED:
        return False
    if node.unsettled == 0 and node.ambiguous:
        node.status = EXHAUSTED
    arm.value, arm.doubt, arm.reward = -math.inf, 0.0, own
    return True
