"""The way down: UCB selection from the root to a batch of leaves, with virtual losses."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from host.search.mcts.graph import (
    CHANCE,
    DECISION,
    LEAF,
    NONE,
    OPEN,
    SIMULTANEOUS,
    UNTRIED,
    Graph,
    Indices,
    Records,
    arm_of,
    rescore,
    uniform,
)
from host.search.mcts.mixing import draw_arm, learn
from propnet.support.loops import compiled_no_alloc, inlined_no_alloc, lowest_bit, ones_in

_VISITS_PER_GROUPED_DESCENT, _FEWEST_GROUPS = 256, 16


@inlined_no_alloc
def _add_arm(graph: Graph, first: int, move: int) -> None:
    """The arms end up in random order, so that no move is favoured, unless first guesses will rank them."""
    header = graph.header[0]
    arm = graph.arms[header.arms]
    arm.edge = arm.length = NONE
    arm.virtual_losses = arm.visits = 0
    arm.value, arm.ucb_width, arm.reward = UNTRIED, 0.0, 0.0
    header.arms += 1
    arm.move = move
    if not header.looks_ahead:
        swapped = graph.arms[first + int(uniform(header) * (header.arms - first))]
        arm.move = swapped.move
        swapped.move = move


@inlined_no_alloc
def _add_arms(graph: Graph, node: int, role: int) -> None:
    first = graph.header[0].arms
    if len(graph.move_offsets) == 0:
        for move in range(np.int64(graph.legal[node, role])):
            _add_arm(graph, first, move)
    else:
        move = int(graph.move_offsets[role])
        while move < graph.move_offsets[role + 1]:
            rest_of_word = graph.legal[node, move >> 6] >> np.uint64(move & 63)
            if rest_of_word & np.uint64(1):
                _add_arm(graph, first, move)
                move += 1
            else:
                move = int(move + lowest_bit(rest_of_word)) if rest_of_word else (move | 63) + 1
    graph.bandits[node, role].first_arm = first
    graph.bandits[node, role].arm_count = graph.header[0].arms - first


@compiled_no_alloc
def expand(graph: Graph, node: int) -> None:
    """Give a leaf one arm for each legal move, if there is room."""
    header, record = graph.header[0], graph.nodes[node]
    moves = 0
    for word in range(graph.legal.shape[1]):
        moves += int(
            ones_in(graph.legal[node, word]) if len(graph.move_offsets) else np.int64(graph.legal[node, word])
        )
    if header.arms + moves > len(graph.arms):
        header.out_of_arms = True
        return
    choosers = widest = 0
    record.kind = DECISION
    for role in range(graph.bandits.shape[1]):
        _add_arms(graph, node, role)
        count = graph.bandits[node, role].arm_count
        if role != header.chance:
            choosers += count > 1
            if count > widest:
                record.leader, widest = role, count
        elif count > 1:
            record.kind = CHANCE
    if choosers > 1:
        record.kind = SIMULTANEOUS
    record.status, record.unsettled = OPEN, widest


@compiled_no_alloc
def set_priors(graph: Graph, nodes: Indices, priors: NDArray[np.float64]) -> None:
    """Expand the nodes that are leaves. `priors` has a row for each node, and a column for each move."""
    for index in range(len(nodes)):
        if graph.nodes[nodes[index]].status == LEAF:
            expand(graph, nodes[index])
        for role in range(graph.bandits.shape[1]):
            bandit = graph.bandits[nodes[index], role]
            for choice in range(bandit.arm_count):
                arm = graph.arms[bandit.first_arm + choice]
                arm.prior = priors[index, arm.move]
                if not graph.nodes[nodes[index]].mixing:
                    rescore(graph, arm)


@inlined_no_alloc
def _best_arm(graph: Graph, bandit: Any, scale: float, jitter: bool, untried: np.float32) -> int:
    best = 0
    best_score = np.float32(-math.inf)
    for choice in range(bandit.arm_count):
        arm = graph.arms[bandit.first_arm + choice]
        bonus = scale * arm.ucb_width
        if jitter:
            bonus *= np.float32(1.0 + graph.header[0].jitter * (uniform(graph.header[0]) - 0.5))
        score = (untried if arm.value == UNTRIED else arm.value) + bonus
        if score > best_score:
            best, best_score = choice, score
    return best


@inlined_no_alloc
def _find_edge(graph: Graph, candidate: int, spare: int) -> int:
    """Return the edge, among `candidate` and its siblings, that has the same joint move as `spare`."""
    while candidate != NONE:
        differences = 0
        for role in range(graph.edge_arms.shape[1]):
            differences += graph.edge_arms[candidate, role].choice != graph.edge_arms[spare, role].choice
        if differences == 0:
            break
        candidate = graph.edges[candidate].sibling
    return candidate


@inlined_no_alloc
def _follow(graph: Graph, node: int, scale: float, descents: int) -> int:
    """Choose a joint move, put virtual losses on it, and return its edge, which may be new."""
    header, record = graph.header[0], graph.nodes[node]
    # The joint move is built in the first free edge, which is kept only if the move is new.
    spare = header.edges
    graph.edges[spare].parent = node
    for role in range(graph.bandits.shape[1]):
        bandit, edge_arm = graph.bandits[node, role], graph.edge_arms[spare, role]
        if bandit.arm_count == 1:
            edge_arm.choice = 0
        elif role == header.chance:
            edge_arm.choice = int(uniform(header) * bandit.arm_count)
        elif record.mixing:
            edge_arm.choice = draw_arm(graph, node, role)
        else:
            untried = np.float32(UNTRIED)
            if header.guided:
                mean = bandit.total / record.weight if record.weight > 0.5 else 0.5
                untried = np.float32(mean) - header.first_play_reduction
            edge_arm.choice = _best_arm(graph, bandit, scale, record.kind == SIMULTANEOUS, untried)
        edge_arm.value = 0
        arm = graph.arms[bandit.first_arm + edge_arm.choice]
        arm.virtual_losses += descents
        if bandit.arm_count > 1 and not record.mixing:
            rescore(graph, arm)
    leading_arm = arm_of(graph, spare, record.leader)
    edge = int(leading_arm.edge) if record.kind == DECISION else _find_edge(graph, leading_arm.edge, spare)
    if edge == NONE:
        edge, new = spare, graph.edges[spare]
        header.edges += 1
        new.visits, new.child, new.sibling, new.step = 0, NONE, leading_arm.edge, 0
        leading_arm.edge = edge
    return edge


@compiled_no_alloc
def descend(
    graph: Graph, exploration: float, single_exploration: float, descents: int, trail: Records, ends: Indices
) -> int:
    """Walk down from the open root, and return the length of the trail. `ends` gets each descent's last edge.

    `single_exploration` is for the nodes whose values vary as much as single playouts do.
    Descents go together until they part, and each adds one edge at most. Where the trail is full, they end.
    """
    steps = ended = 0
    node, step = graph.header[0].root, 0
    while True:
        if node != NONE:
            graph.nodes[node].visits += descents
            if graph.nodes[node].status == LEAF and not graph.header[0].guided:
                expand(graph, node)
        if node != NONE and graph.nodes[node].status == OPEN and steps + descents <= len(trail):
            record = graph.nodes[node]
            scale = np.float32(exploration if record.kind == DECISION else single_exploration)
            visits = np.float32(record.visits + 1)
            scale *= np.sqrt(visits if graph.header[0].guided else np.log(visits))
            # Where a node has had many visits, a few more hardly change its choice, so they go as a group.
            group = 1 + min(record.visits // _VISITS_PER_GROUPED_DESCENT, descents // _FEWEST_GROUPS) * (
                record.kind == DECISION
            )
            if record.kind == SIMULTANEOUS:
                learn(graph, node, descents)
            while descents:
                group = min(group, descents)
                edge = _follow(graph, node, scale, group)
                place = int(graph.edges[edge].step)
                if place >= steps or trail[place].edge != edge:
                    graph.edges[edge].step = place = steps
                    trail[place].edge, trail[place].descents = edge, 0
                    steps += 1
                trail[place].descents += group
                descents -= group
        for _ in range(descents):
            ends[ended] = trail[step - 1].edge
            ended += 1
        if step == steps:
            return steps
        node, descents = int(graph.edges[trail[step].edge].child), int(trail[step].descents)
        step += 1


@compiled_no_alloc
def joint_moves(graph: Graph, first_edge: int, moves: NDArray[np.int64]) -> None:
    """Fill `moves` with the joint moves of the edges from `first_edge` on."""
    for index in range(len(moves)):
        for role in range(moves.shape[1]):
            moves[index, role] = arm_of(graph, first_edge + index, role).move
