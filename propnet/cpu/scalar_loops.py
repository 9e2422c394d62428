"""The scalar propnet's loops: one state, and only its changes are propagated."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from propnet.cpu.bits import Words
from propnet.cpu.compiled import compiled, uncounted
from propnet.cpu.lanes import is_raised, lowest_bit, ones_in
from propnet.cpu.scalar_net import (
    AFTER_MOVE,
    AT_END,
    BEFORE_MOVE,
    DOES,
    END,
    GOAL,
    LEGAL,
    NEXT,
    NO_SCORE,
    STATE,
    TERMINAL,
    ScalarNet,
)
from propnet.cpu.seeds import fill_with_seeds

_ONE = np.uint64(1)


class Charge(NamedTuple):
    """What changes as a net runs. A gate is `stale` while its count and its value disagree."""

    false_inputs: NDArray[np.int32]
    values: Words
    stale: Words


@uncounted
def _flip(net: ScalarNet, charge: Charge, word: np.uint64, bit: np.uint64) -> None:
    charge.values[word] ^= _ONE << bit
    value = charge.values[word] >> bit & _ONE
    gate = word << np.uint64(6) | bit
    for index in range(np.uint64(net.first_wire[gate]), np.uint64(net.first_wire[gate + _ONE])):
        wire = np.uint64(net.wires[index])
        fed = wire >> _ONE
        became_true = np.int64((wire ^ value) & _ONE)
        before = charge.false_inputs[fed]
        charge.false_inputs[fed] = before + 1 - 2 * became_true
        charge.stale[fed >> np.uint64(6)] ^= np.uint64(before == became_true) << (fed & np.uint64(63))


@uncounted
def _settle(net: ScalarNet, charge: Charge, start: int, stop: int) -> None:
    for word in range(start, stop):
        while charge.stale[word]:
            bit = np.uint64(lowest_bit(charge.stale[word]))
            charge.stale[word] ^= _ONE << bit
            _flip(net, charge, np.uint64(word), bit)


@uncounted
def _set_inputs(net: ScalarNet, charge: Charge, start: int, stop: int, words: Words, offset: int) -> None:
    for word in range(start, stop):
        changed = charge.values[word] ^ words[np.uint64(word - start) + np.uint64(offset)]
        while changed:
            _flip(net, charge, np.uint64(word), np.uint64(lowest_bit(changed)))
            changed &= changed - _ONE


@compiled
def observe(net: ScalarNet, charge: Charge, states: Words, outputs: Words) -> None:
    zones = net.zones[0]
    for index in range(len(states)):
        _set_inputs(net, charge, zones[STATE], zones[DOES], states[index], 0)
        _settle(net, charge, zones[BEFORE_MOVE], zones[END])
        place = 0
        for zone in (LEGAL, GOAL, TERMINAL):
            for word in range(zones[zone], zones[zone + 1]):
                outputs[index, place] = charge.values[word]
                place += 1


@compiled
def advance(net: ScalarNet, charge: Charge, inputs: Words, outputs: Words) -> None:
    zones = net.zones[0]
    for index in range(len(inputs)):
        _set_inputs(net, charge, zones[STATE], zones[BEFORE_MOVE], inputs[index], 0)
        _settle(net, charge, zones[BEFORE_MOVE], zones[AT_END])
        for word in range(zones[DOES]):
            outputs[index, word] = charge.values[zones[NEXT] + word]


@compiled
def play(
    net: ScalarNet,
    charge: Charge,
    copies: NDArray[np.uint64],
    state: Words,
    count: int,
    depth_limit: int,
    seed: np.uint64,
    stream: int,
    stop: Words,
    goal_sums: NDArray[np.int64],
) -> tuple[int, int, int]:
    """Play through the zones of `copies`, round and round.

    Return the steps made, the games cut, and the copy that was left in a faulty state, or -1.
    """
    generator = np.empty(4, np.uint64)
    fill_with_seeds(generator, seed, stream)
    does = np.zeros(np.int64(copies[0, BEFORE_MOVE] - copies[0, DOES]), np.uint64)
    goals_held = np.zeros(len(goal_sums), np.int64)
    for copy in range(len(copies)):
        _set_inputs(net, charge, copies[copy, STATE], copies[copy, DOES], state, 0)
        _settle(net, charge, copies[copy, BEFORE_MOVE], copies[copy, END])
    # Copying the start back is quicker than propagating a whole game's changes back.
    first_counts, first_values = charge.false_inputs.copy(), charge.values.copy()
    steps = cut = 0
    for _ in range(count):
        for copy in range(len(copies)):
            _restore(charge, first_counts, first_values, copies[copy, STATE], copies[copy, END])
        depth = copy = 0
        while not charge.values[copies[copy, TERMINAL]]:
            if is_raised(stop):
                return 0, 0, -1
            if not _random_moves(net, charge.values, copies[copy, LEGAL], generator, does):
                return 0, 0, copy
            if depth == depth_limit:
                cut += 1
                break
            _set_inputs(net, charge, copies[copy, DOES], copies[copy, BEFORE_MOVE], does, 0)
            _settle(net, charge, copies[copy, AFTER_MOVE], copies[copy, AT_END])
            following, copy = copies[copy, NEXT], copy + 1 if copy + 1 < len(copies) else 0
            _set_inputs(net, charge, copies[copy, STATE], copies[copy, DOES], charge.values, following)
            _settle(net, charge, copies[copy, BEFORE_MOVE], copies[copy, AFTER_MOVE])
            depth += 1
        steps += depth
        if charge.values[copies[copy, TERMINAL]]:
            _settle(net, charge, copies[copy, AFTER_MOVE], copies[copy, END])
            if not _add_goals(net, charge.values, copies[copy, GOAL], goals_held, goal_sums):
                return 0, 0, copy
    return steps, cut, -1


@uncounted
def _restore(charge: Charge, counts: NDArray[np.int32], values: Words, start: int, stop: int) -> None:
    for gate in range(np.uint64(start) << np.uint64(6), np.uint64(stop) << np.uint64(6)):
        charge.false_inputs[gate] = counts[gate]
    for word in range(start, stop):
        charge.values[word], charge.stale[word] = values[word], 0


@uncounted
def _random_moves(net: ScalarNet, values: Words, legal: int, generator: Words, does: Words) -> bool:
    """Return whether each role has a move."""
    for word in range(len(does)):
        does[word] = 0
    for role in range(len(net.move_offsets) - 1):
        move = _random_move(
            values, np.int64(legal), net.move_offsets[role], net.move_offsets[role + 1], generator
        )
        if move < 0:
            return False
        does[move >> 6] |= _ONE << np.uint64(move & 63)
    return True


@uncounted
def _legal_word(values: Words, first: np.int64, word: int, start: int, stop: int) -> np.uint64:
    legal = values[np.uint64(first + word)]
    if word == start >> 6:
        legal &= ~np.uint64(0) << np.uint64(start & 63)
    if word == stop >> 6:
        legal &= (_ONE << np.uint64(stop & 63)) - _ONE
    return np.uint64(legal)


@uncounted
def _random_move(values: Words, first: np.int64, start: int, stop: int, generator: Words) -> int:
    total = 0
    for word in range(start >> 6, (stop + 63) >> 6):
        total += ones_in(_legal_word(values, first, word, start, stop))
    index = _below(np.uint64(total), _draw(generator)) if total > 1 else 0
    for word in range(start >> 6, (stop + 63) >> 6):
        legal = _legal_word(values, first, word, start, stop)
        if index < ones_in(legal):
            for _ in range(index):
                legal &= legal - _ONE
            return int(64 * word + lowest_bit(legal))
        index -= ones_in(legal)
    return -1


@uncounted
def _below(bound: np.uint64, fraction: np.uint64) -> int:
    """The high word of their product."""
    half = np.uint64(32)
    low = (fraction & np.uint64(0xFFFFFFFF)) * bound
    return int(np.int64((fraction >> half) * bound + (low >> half) >> half))


@uncounted
def _draw(generator: Words) -> np.uint64:
    """SFC64."""
    b, c = generator[1], generator[2]
    output = generator[0] + b + generator[3]
    generator[0], generator[1] = b ^ b >> np.uint64(11), c + (c << np.uint64(3))
    generator[2] = (c << np.uint64(24) | c >> np.uint64(40)) + output
    generator[3] += _ONE
    return np.uint64(output)


@uncounted
def _add_goals(
    net: ScalarNet, values: Words, first: int, held: NDArray[np.int64], sums: NDArray[np.int64]
) -> bool:
    """Return whether each role has exactly one score."""
    for role in range(len(held)):
        held[role] = 0
    for word in range((len(net.goal_roles) + 63) >> 6):
        goals = values[np.int64(first) + word]
        while goals:
            goal = 64 * word + lowest_bit(goals)
            if net.goal_scores[goal] == NO_SCORE:
                return False
            held[net.goal_roles[goal]] += 1
            sums[net.goal_roles[goal]] += net.goal_scores[goal]
            goals &= goals - _ONE
    for role in range(len(held)):  # noqa: SIM110 (numba compiles no generator)
        if held[role] != 1:
            return False
    return True
