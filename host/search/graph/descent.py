"""The way down: from the root to a batch of leaves."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from host.search.graph.arms import UNTRIED, arm_of, rescore
from host.search.graph.compiling import compiled
from host.search.graph.records import CHANCY, CONTESTED, LEAF, NONE, OPEN, PLAIN, Graph, Indices, Records
from propnet.cpu.compiled import uncounted
from propnet.cpu.lanes import lowest_bit, ones_in

_CONTESTED_JITTER = 0.5
_VISITS_PER_COMPANION, _FEWEST_PARTIES = 256, 16


@uncounted
def _uniform(header: Any) -> float:
    """Step a 64-bit congruential generator, and return its top bits as a number in [0, 1)."""
    header.random = header.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(header.random >> np.uint64(40)) / (1 << 24)


@uncounted
def _add_arm(graph: Graph, first: int, move: int) -> None:
    """The arms end up in random order, so that no move is favoured."""
    header = graph.header[0]
    arm = graph.arms[header.arms]
    arm.link = arm.length = NONE
    arm.pending = arm.visits = 0
    arm.value, arm.doubt, arm.reward = UNTRIED, 0.0, 0.0
    header.arms += 1
    swapped = graph.arms[first + int(_uniform(header) * (header.arms - first))]
    arm.move = swapped.move
    swapped.move = move


@uncounted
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
    graph.seats[node, role].first_arm = first
    graph.seats[node, role].arm_count = graph.header[0].arms - first


@compiled
def expand(graph: Graph, node: int) -> None:
    """Give a leaf one arm for each legal move, if there is room."""
    header, record = graph.header[0], graph.nodes[node]
    moves = 0
    for word in range(graph.legal.shape[1]):
        moves += int(
            ones_in(graph.legal[node, word]) if len(graph.move_offsets) else np.int64(graph.legal[node, word])
        )
    if header.arms + moves > len(graph.arms):
        header.starved = True
        return
    choosers = widest = 0
    record.kind = PLAIN
    for role in range(graph.seats.shape[1]):
        _add_arms(graph, node, role)
        count = graph.seats[node, role].arm_count
        if role != header.chance:
            choosers += count > 1
            if count > widest:
                record.leader, widest = role, count
        elif count > 1:
            record.kind = CHANCY
    if choosers > 1:
        record.kind = CONTESTED
    record.status, record.unsettled = OPEN, widest


@uncounted
def _best_arm(graph: Graph, seat: Any, scale: float, jitter: bool) -> int:
    best = 0
    best_score = np.float32(-math.inf)
    for choice in range(seat.arm_count):
        arm = graph.arms[seat.first_arm + choice]
        bonus = scale * arm.doubt
        if jitter:
            # Without it, roles that move at once explore in lockstep and meet few of each other's moves.
            bonus *= np.float32(1.0 + _CONTESTED_JITTER * (_uniform(graph.header[0]) - 0.5))
        score = arm.value + bonus
        if score > best_score:
            best, best_score = choice, score
    return best


@uncounted
def _find_twin(graph: Graph, candidate: int, spare: int) -> int:
    """Return the link, among `candidate` and its siblings, that has the same joint move as `spare`."""
    while candidate != NONE:
        differences = 0
        for role in range(graph.shares.shape[1]):
            differences += graph.shares[candidate, role].choice != graph.shares[spare, role].choice
        if differences == 0:
            break
        candidate = graph.links[candidate].sibling
    return candidate


@uncounted
def _follow(graph: Graph, node: int, scale: float, descents: int) -> int:
    """Choose a joint move, put virtual losses on it, and return its link, which may be new."""
    header, record = graph.header[0], graph.nodes[node]
    # The joint move is built in the first free link, which is kept only if the move is new.
    spare = header.links
    graph.links[spare].parent = node
    for role in range(graph.seats.shape[1]):
        seat, share = graph.seats[node, role], graph.shares[spare, role]
        if seat.arm_count == 1:
            share.choice = 0
        elif role == header.chance:
            share.choice = int(_uniform(header) * seat.arm_count)
        else:
            share.choice = _best_arm(graph, seat, scale, record.kind == CONTESTED)
        share.value = 0
        arm = graph.arms[seat.first_arm + share.choice]
        arm.pending += descents
        if seat.arm_count > 1:
            rescore(arm)
    hook = arm_of(graph, spare, record.leader)
    link = int(hook.link) if record.kind == PLAIN else _find_twin(graph, hook.link, spare)
    if link == NONE:
        link, new = spare, graph.links[spare]
        header.links += 1
        new.visits, new.child, new.sibling, new.step = 0, NONE, hook.link, 0
        hook.link = link
    return link


@compiled
def descend(
    graph: Graph, exploration: float, bold_exploration: float, descents: int, trail: Records, ends: Indices
) -> int:
    """Walk down from the open root, and return the length of the trail. `ends` gets each descent's last link.

    Descents go together until they part, and each adds one link at most. Where the trail is full, they end.
    """
    steps = ended = 0
    node, step = graph.header[0].root, 0
    while True:
        if node != NONE:
            graph.nodes[node].visits += descents
            if graph.nodes[node].status == LEAF:
                expand(graph, node)
        if node != NONE and graph.nodes[node].status == OPEN and steps + descents <= len(trail):
            record = graph.nodes[node]
            scale = np.float32(exploration if record.kind == PLAIN else bold_exploration)
            scale *= np.sqrt(np.log(np.float32(record.visits + 1)))
            # Where a node has had many visits, a few more hardly change its choice.
            party = 1 + min(record.visits // _VISITS_PER_COMPANION, descents // _FEWEST_PARTIES) * (
                record.kind == PLAIN
            )
            while descents:
                party = min(party, descents)
                link = _follow(graph, node, scale, party)
                place = int(graph.links[link].step)
                if place >= steps or trail[place].link != link:
                    graph.links[link].step = place = steps
                    trail[place].link, trail[place].descents = link, 0
                    steps += 1
                trail[place].descents += party
                descents -= party
        for _ in range(descents):
            ends[ended] = trail[step - 1].link
            ended += 1
        if step == steps:
            return steps
        node, descents = int(graph.links[trail[step].link].child), int(trail[step].descents)
        step += 1


@compiled
def joint_moves(graph: Graph, first_link: int, moves: NDArray[np.int64]) -> None:
    """Fill `moves` with the joint moves of the links from `first_link` on."""
    for index in range(len(moves)):
        for role in range(moves.shape[1]):
            moves[index, role] = arm_of(graph, first_link + index, role).move
