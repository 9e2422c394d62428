"""The compiled loops of a forest of search trees. Tree `t` has its root in node `t`; goals are 0 to 1."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from host.study.matches import Flags, Numbers
from propnet.cpu.compiled import compiled, inlined

NONE = -1
NODE = np.dtype(
    [
        ("parent", np.int32),
        ("child", np.int32),
        ("sibling", np.int32),
        ("visits", np.int32),
        ("mover", np.int32),  # the player whose choice alone decides the next state, or NONE
        ("proven", np.bool_),
    ],
    align=True,
)
SEAT = np.dtype(
    [
        ("first_arm", np.int32),
        ("arms", np.int32),
        ("arm_in", np.int32),  # the parent's arm that led here
        ("goal", np.float32),  # once the node is proven
    ]
)
ARM = np.dtype([("move", np.int32), ("visits", np.int32), ("total", np.float32)])
_EXPLORATION, _CAUTION, _SPREAD = 0.4, 0.25, 0.5


class Arrays(NamedTuple):
    nodes: NDArray[np.void]
    seats: NDArray[np.void]  # for each node and role
    arms: NDArray[np.void]
    chance: int


@compiled
def descend(forest: Arrays, trees: int, used: int, seed: int) -> int:
    """Add a node to each tree, from number `used` on, and return the new count.

    A descent that ends in a proven node adds none.
    """
    nodes, seats, arms = forest.nodes, forest.seats, forest.arms
    np.random.seed(seed % 2**32)  # numba's own generator, which is much quicker to call than one passed in
    for root in range(trees):
        node = root
        while node != used and not nodes[node].proven:
            for role in range(seats.shape[1]):
                first, count = seats[node, role].first_arm, seats[node, role].arms
                start = int(np.random.random() * count) if count > 1 else 0
                best, highest = first + start, -math.inf
                if count > 1 and role != forest.chance:
                    width = _EXPLORATION * math.sqrt(math.log(nodes[node].visits + 1))
                    for offset in range(start, start + count):
                        arm = first + (offset if offset < count else offset - count)
                        visits = arms[arm].visits
                        if nodes[node].mover == NONE:
                            # Thompson's rule. By UCB, bandits that choose at once fall into step, and
                            # never learn what one of them gains by leaving it.
                            width = _SPREAD * np.random.standard_normal()
                        bound = arms[arm].total / visits + width / math.sqrt(visits) if visits else math.inf
                        if bound > highest:
                            best, highest = arm, bound
                seats[used, role].arm_in = best
            child = nodes[node].child
            while child != NONE and not _same_way_in(seats, child, used):
                child = nodes[child].sibling
            if child == NONE:
                nodes[used].parent, nodes[used].sibling = node, nodes[node].child
                nodes[node].child = child = used
            node = child
        if node == used:
            used += 1
        elif node != root:
            _credit(forest, node)
    return used


@compiled
def attach(
    forest: Arrays,
    first_node: int,
    first_arm: int,
    ended: Flags,
    goals: NDArray[np.float64],
    moves: Numbers,
    counts: Numbers,
) -> None:
    """Give new nodes their `moves`, `counts` of them for each role, and pass their goals up."""
    nodes, seats, taken = forest.nodes, forest.seats, 0
    for index in range(len(ended)):
        node, choosers, mover = first_node + index, 0, 0
        for role in range(seats.shape[1]):
            seat = seats[node, role]
            seat.first_arm, seat.arms, seat.goal = first_arm + taken, counts[index, role], goals[index, role]
            for _ in range(seat.arms):
                forest.arms[first_arm + taken].move = moves[taken]
                taken += 1
            if seat.arms > 1:
                choosers, mover = choosers + (2 if role == forest.chance else 1), role
        nodes[node].child, nodes[node].proven = NONE, ended[index]
        nodes[node].mover = mover if choosers < 2 else NONE
        _credit(forest, node)


@compiled
def choose(forest: Arrays, roles: Numbers, ranks: Numbers, seed: int) -> None:
    """For each root, the rank of the role's move that is best for certain, or by a cautious estimate."""
    nodes, seats = forest.nodes, forest.seats
    np.random.seed(seed % 2**32)
    for root in range(len(roles)):
        role, highest, child = roles[root], -math.inf, nodes[root].child
        while child != NONE:
            own = seats[child, role]
            arm = forest.arms[own.arm_in]
            value = arm.total / arm.visits - _CAUTION / math.sqrt(arm.visits)
            if nodes[child].proven and nodes[root].mover == role:
                # A sure loss is worse than a move that has only looked bad.
                value = own.goal if own.goal > 0 else -1.0
            value += 1e-8 * np.random.random()
            if value > highest:
                ranks[root], highest = own.arm_in - seats[root, role].first_arm, value
            child = nodes[child].sibling


@inlined
def _same_way_in(seats: NDArray[np.void], one: int, other: int) -> bool:
    same = True
    for role in range(seats.shape[1]):
        same &= seats[one, role].arm_in == seats[other, role].arm_in
    return same


@inlined
def _credit(forest: Arrays, leaf: int) -> None:
    nodes, seats, node = forest.nodes, forest.seats, leaf
    while nodes[node].parent != NONE:
        parent = int(nodes[node].parent)
        nodes[parent].visits += 1
        for role in range(seats.shape[1]):
            arm = forest.arms[seats[node, role].arm_in]
            arm.visits += 1
            arm.total += seats[leaf, role].goal
        if nodes[node].proven and nodes[parent].mover != NONE:
            _prove(nodes, seats, parent)
        node = parent


@inlined
def _prove(nodes: NDArray[np.void], seats: NDArray[np.void], node: int) -> None:
    """If its mover has a proven win, or only proven moves."""
    mover, child, best, proven = nodes[node].mover, nodes[node].child, NONE, 0
    while child != NONE:
        if nodes[child].proven:
            proven += 1
            if best == NONE or seats[child, mover].goal > seats[best, mover].goal:
                best = child
        child = nodes[child].sibling
    if proven == seats[node, mover].arms or seats[best, mover].goal >= 1:
        nodes[node].proven = True
        for role in range(seats.shape[1]):
            seats[node, role].goal = seats[best, role].goal
