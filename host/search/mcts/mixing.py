"""Simultaneous nodes: regret matching+ on the matrix game that the children's values make.

A young node chooses by decoupled UCB, which finds good moves sooner in a matrix that is still mostly noise.
UCB's moves do well against a spread of replies, whereas an equilibrium leans on every bias of the playouts.
So a node starts *mixing* only when UCB's favourites can be exploited by more than its values are in doubt.
Each role then draws its move from its present strategy, with exploration that fades.
If two players share a constant sum, the node's value tends to the equilibrium's.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from host.search.mcts.backup import value_of
from host.search.mcts.graph import EXHAUSTED, NONE, OPEN, PROVEN, Graph, arm_of, rescore, uniform
from propnet.support.loops import compiled_no_alloc, inlined_no_alloc

_VISITS_PER_JOINT_MOVE = 64  # before a node may start mixing
# Far more than noise calls for, since the playouts' bias fades more slowly than their noise.
_STANDARD_ERRORS = 6.0
_WALKS = 16  # down the tree, to gauge the doubt
# Many playouts a leaf stray less than one, with no less bias, so a small stray already counts in full.
_WIDE_STRAY = 0.05
_MOST_DOUBT = 0.5  # the standard deviation of a toss between winning and losing
# The mix that is played shuns joint moves that may only have been lucky.
_CAUTION = 0.5
# Solving the root comes after the deadline, so its work is bounded.
_SWEEPS_TO_SOLVE, _FEWEST_SWEEPS, _EDGES_TO_SOLVE = 300, 20, 100_000
# A sweep reads every edge, so a node with more than this many is not swept for each descent.
_EDGES_PER_DESCENT = 8
# With a floor, a role that regrets nothing still has a strategy.
_LEAST_REGRET = 1e-6


@inlined_no_alloc
def _regrets(graph: Graph, bandit: Any) -> float:
    total = 0.0
    for choice in range(bandit.arm_count):
        total += graph.arms[bandit.first_arm + choice].regret
    return total


@inlined_no_alloc
def _mean(arm: Any, untried: float) -> float:
    return float(arm.reward / arm.visits) if arm.visits else untried


@inlined_no_alloc
def _find_payoffs(graph: Graph, node: int, role: int, caution: float) -> None:
    """What each of the role's moves earns against the others' strategies.

    A joint move is taken to be worth its arm's mean until its own visits say otherwise. Unless it is proven,
    it is marked down by `caution` over the root of those visits.
    """
    own, leader = graph.bandits[node, role], graph.bandits[node, graph.nodes[node].leader]
    untried, regrets = value_of(graph, node, role), 1.0
    for choice in range(own.arm_count):
        graph.payoffs[choice] = _mean(graph.arms[own.first_arm + choice], untried) - caution
    for other in range(graph.bandits.shape[1]):
        regrets *= 1.0 if other == role else _regrets(graph, graph.bandits[node, other])
    for choice in range(leader.arm_count):
        edge = graph.arms[leader.first_arm + choice].edge
        while edge != NONE:
            if graph.edges[edge].visits:
                child = graph.edges[edge].child
                gain = value_of(graph, child, role) - _mean(arm_of(graph, edge, role), untried)
                if graph.nodes[child].status != PROVEN:
                    visits = graph.nodes[child].visits
                    gain = gain * visits / (visits + 1) - caution / np.sqrt(visits + 1)
                weight = 1 / regrets
                for other in range(graph.bandits.shape[1]):
                    weight *= 1.0 if other == role else arm_of(graph, edge, other).regret
                graph.payoffs[graph.edge_arms[edge, role].choice] += weight * (gain + caution)
            edge = graph.edges[edge].sibling


@compiled_no_alloc
def _sweep(graph: Graph, node: int, caution: float, rate: float) -> None:
    """Improve the strategies one after another, and move their averages towards them at this rate."""
    for role in range(graph.bandits.shape[1]):
        bandit, expected = graph.bandits[node, role], 0.0
        if role == graph.header[0].chance or bandit.arm_count == 1:
            continue
        _find_payoffs(graph, node, role, caution)
        for choice in range(bandit.arm_count):
            expected += graph.arms[bandit.first_arm + choice].regret * graph.payoffs[choice]
        expected /= _regrets(graph, bandit)
        for choice in range(bandit.arm_count):
            arm = graph.arms[bandit.first_arm + choice]
            arm.regret = max(arm.regret + graph.payoffs[choice] - expected, _LEAST_REGRET)
        regrets = _regrets(graph, bandit)
        for choice in range(bandit.arm_count):
            arm = graph.arms[bandit.first_arm + choice]
            arm.share += rate * (arm.regret / regrets - arm.share)


@inlined_no_alloc
def _joint_moves(graph: Graph, node: int) -> float:
    count = 1.0
    for role in range(graph.bandits.shape[1]):
        count *= graph.bandits[node, role].arm_count
    return count


@inlined_no_alloc
def _start(graph: Graph, node: int) -> None:
    """Each player's first strategy is the way that it has played so far."""
    for role in range(graph.bandits.shape[1]):
        bandit = graph.bandits[node, role]
        for choice in range(bandit.arm_count):
            arm = graph.arms[bandit.first_arm + choice]
            played = 1.0 if role == graph.header[0].chance else arm.visits / (graph.nodes[node].visits + 1)
            arm.regret, arm.share = max(played, _LEAST_REGRET), 0.0


@inlined_no_alloc
def _favourite(graph: Graph, bandit: Any) -> int:
    best = 0
    for choice in range(bandit.arm_count):
        if graph.arms[bandit.first_arm + choice].visits > graph.arms[bandit.first_arm + best].visits:
            best = choice
    return best


@compiled_no_alloc
def _temptation(graph: Graph, node: int) -> float:
    """The most that a player gains by leaving its most visited move, if the others keep to theirs."""
    chance, most = graph.header[0].chance, 0.0
    for role in range(graph.bandits.shape[1]):
        bandit = graph.bandits[node, role]
        favourite = _favourite(graph, bandit)
        for choice in range(bandit.arm_count):
            is_played = role == chance or choice == favourite
            graph.arms[bandit.first_arm + choice].regret = 1.0 if is_played else 0.0
    for role in range(graph.bandits.shape[1]):
        bandit = graph.bandits[node, role]
        if role != chance:
            _find_payoffs(graph, node, role, 0.0)
            usual = graph.payoffs[_favourite(graph, bandit)]
            for choice in range(bandit.arm_count):
                most = max(most, graph.payoffs[choice] - usual)
    # The regrets took the place of UCB's terms.
    for role in range(graph.bandits.shape[1]):
        bandit = graph.bandits[node, role]
        for choice in range(bandit.arm_count):
            rescore(graph, graph.arms[bandit.first_arm + choice])
    return most


@compiled_no_alloc
def _draw_child(graph: Graph, node: int) -> int:
    """In proportion to the edges' visits. NONE if there are none."""
    if graph.nodes[node].status != OPEN:
        return NONE
    leader, drawn, visits = graph.bandits[node, graph.nodes[node].leader], NONE, 0
    for choice in range(leader.arm_count):
        edge = graph.arms[leader.first_arm + choice].edge
        while edge != NONE:
            visits += graph.edges[edge].visits
            if uniform(graph.header[0]) * visits < graph.edges[edge].visits:
                drawn = graph.edges[edge].child
            edge = graph.edges[edge].sibling
    return drawn


@compiled_no_alloc
def _doubt(graph: Graph, node: int) -> float:
    """How far the guesses at the tree's fringe stray from the values of the children that rest on them."""
    squares = 0.0
    for _ in range(_WALKS):
        below = end = child = _draw_child(graph, node)
        while below != NONE:
            end, below = below, _draw_child(graph, below)
        if end != NONE and graph.nodes[end].status < EXHAUSTED:
            widest = 0.0
            for role in range(graph.bandits.shape[1]):
                if role != graph.header[0].chance:
                    widest = max(widest, abs(value_of(graph, end, role) - value_of(graph, child, role)))
            squares += min(widest / _WIDE_STRAY, 1.0) ** 2
    return float(_MOST_DOUBT * np.sqrt(squares / _WALKS))


@inlined_no_alloc
def _should_mix(graph: Graph, node: int, descents: int) -> bool:
    record, joint_moves = graph.nodes[node], _joint_moves(graph, node)
    least = _VISITS_PER_JOINT_MOVE * joint_moves
    before, after = int((record.visits - descents) / least), int(record.visits / least)
    # The test is dear, so it waits for the visits to pass a power of two, with most of their results in.
    if before ^ after <= before or 2 * record.weight < least:
        return False
    error = _doubt(graph, node) / np.sqrt(record.weight / joint_moves)
    return bool(_temptation(graph, node) >= _STANDARD_ERRORS * error)


@compiled_no_alloc
def learn(graph: Graph, node: int, descents: int) -> None:
    """Get a simultaneous node ready for so many descents."""
    header, record, joint_moves = graph.header[0], graph.nodes[node], _joint_moves(graph, node)
    if not record.mixing and _should_mix(graph, node, descents):
        record.mixing = True
        _start(graph, node)
    if record.mixing:
        for _ in range(int(descents * min(_EDGES_PER_DESCENT / joint_moves, 1.0) + uniform(header))):
            _sweep(graph, node, 0.0, 0.0)


@compiled_no_alloc
def draw_arm(graph: Graph, node: int, role: int) -> int:
    header, bandit = graph.header[0], graph.bandits[node, role]
    exploration = np.sqrt(bandit.arm_count / graph.nodes[node].visits)
    lot, per_regret = uniform(header), (1 - exploration) / _regrets(graph, bandit)
    for choice in range(bandit.arm_count - 1):
        lot -= per_regret * graph.arms[bandit.first_arm + choice].regret + exploration / bandit.arm_count
        if lot < 0:
            return choice
    return int(bandit.arm_count - 1)


@inlined_no_alloc
def _is_exact(graph: Graph, node: int) -> bool:
    """Whether the node has had a visit for each joint move, and all that it tried are proven."""
    leader = graph.bandits[node, graph.nodes[node].leader]
    for choice in range(leader.arm_count):
        edge = graph.arms[leader.first_arm + choice].edge
        while edge != NONE:
            if graph.nodes[graph.edges[edge].child].status != PROVEN:
                return False
            edge = graph.edges[edge].sibling
    return bool(graph.nodes[node].visits >= _joint_moves(graph, node))


@compiled_no_alloc
def solve(graph: Graph, node: int) -> bool:
    """Put a mix in the arms' shares, over the search's own figures. False if too little is known."""
    sweeps = min(_SWEEPS_TO_SOLVE, int(_EDGES_TO_SOLVE / _joint_moves(graph, node)))
    if sweeps < _FEWEST_SWEEPS or not (graph.nodes[node].mixing or _is_exact(graph, node)):
        return False
    _start(graph, node)
    for sweep in range(sweeps):
        # Later strategies are better, so the average weighs them by the square of their number.
        _sweep(graph, node, _CAUTION, 3 / (sweep + 3))
    return True


def root_strategy(graph: Graph, role: int) -> NDArray[np.float64]:
    """Each arm's share of the role's mix at a simultaneous root, or zeros. The search is left as it was."""
    root = int(graph.header[0]["root"])
    first, counts = graph.bandits[root]["first_arm"], graph.bandits[root]["arm_count"]
    arms = graph.arms[first[0] : first[-1] + counts[-1]].view(np.uint8)
    before, shares = arms.copy(), np.zeros(counts[role])
    if solve(graph, root):
        shares[:] = graph.arms["share"][first[role] : first[role] + counts[role]]
        arms[:] = before
    return shares
