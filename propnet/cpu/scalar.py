"""The classic software propnet: one state at a time, and only its changes are propagated.

It is natively compiled, and is the baseline that the other engines are compared with.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from propnet.cpu.engine import FaultyStateError, PlayoutJob, fill_with_seeds, play_in_blocks
from propnet.cpu.lower.scalar_net import (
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
from propnet.cpu.runtime.lanes import is_raised
from propnet.playouts import PlayoutSums
from propnet.support.bits import Words
from propnet.support.loops import compiled, inlined_no_alloc, lowest_bit, ones_in, precompile

_ONE = np.uint64(1)


class _NetState(NamedTuple):
    """What changes as a net runs. A gate is `stale` while its count and its value disagree."""

    false_inputs: NDArray[np.int32]
    values: Words
    stale: Words


class ScalarEngine:
    name = "scalar"
    lanes = 1

    def __init__(self, net: ScalarNet) -> None:
        self._net = net
        self.gates = len(net.wires) // len(net.zones)

    def observe(self, states: Words) -> Words:
        zones = self._net.zones[0].tolist()
        outputs = np.empty(
            (len(states), zones[AFTER_MOVE] - zones[LEGAL] + zones[END] - zones[GOAL] + 1), np.uint64
        )
        _observe(self._net, self._at_rest(), states, outputs)
        return outputs

    def advance(self, states: Words, does: Words) -> Words:
        outputs = np.empty_like(states)
        _advance(self._net, self._at_rest(), np.concatenate((states, does), axis=1), outputs)
        return outputs

    def prepare(self) -> None:
        net, words, sums = self._net, self._net.values, self._net.move_offsets
        precompile(_play_out, net, self._at_rest(), net.zones, words, 0, 0, _ONE, 0, words, sums)

    def play_out(self, job: PlayoutJob, threads: int) -> PlayoutSums:
        return play_in_blocks(self._play, job, threads, self.lanes, self.gates)

    def trace(self, job: PlayoutJob, index: int) -> Words:
        # The same game again and again, cut one step later each time.
        net, state, states = self._net, job.states[index], []
        copies, seed, stop = self._copies(state), np.uint64(job.seed), np.zeros(1, np.uint64)
        for depth in range(job.depth_limit + 1):
            live, sums = self._at_rest(), np.zeros(len(net.move_offsets) - 1, np.int64)
            _, cut, _ = _play_out(net, live, copies, state, 1, depth, seed, index, stop, sums)
            zones = copies[depth % len(copies)]
            states.append(live.values[zones[STATE] : zones[DOES]])
            if not cut:
                break
        return np.array(states)

    def _at_rest(self) -> _NetState:
        net = self._net
        return _NetState(net.false_inputs.copy(), net.values.copy(), np.zeros_like(net.values))

    def _copies(self, state: Words) -> Words:
        """The zones of the phases from that of `state` on, or of the whole net if it fits none."""
        net = self._net
        fitting = np.flatnonzero((state & net.constant == net.constant_values).all(axis=1))
        if len(net.zones) == 1 or not len(fitting):
            return net.zones[:1]
        return np.roll(net.zones[1:], -fitting[0], axis=0)

    def _play(self, job: PlayoutJob, stream: int, stop: Words) -> PlayoutSums:
        live, goal_sums = self._at_rest(), np.zeros((1, len(self._net.move_offsets) - 1), np.int64)
        state, seed = job.states[0], np.uint64(job.seed)
        copies = self._copies(state)
        steps, cut, faulty = _play_out(
            self._net, live, copies, state, job.count, job.depth_limit, seed, stream, stop, goal_sums[0]
        )
        if faulty >= 0:
            raise FaultyStateError(live.values[copies[faulty, STATE] : copies[faulty, DOES]])
        return PlayoutSums(job.count, goal_sums, np.array([cut]), steps)


@inlined_no_alloc
def _flip(net: ScalarNet, live: _NetState, word: np.uint64, bit: np.uint64) -> None:
    live.values[word] ^= _ONE << bit
    value = live.values[word] >> bit & _ONE
    gate = word << np.uint64(6) | bit
    for index in range(np.uint64(net.first_wire[gate]), np.uint64(net.first_wire[gate + _ONE])):
        wire = np.uint64(net.wires[index])
        fed = wire >> _ONE
        became_true = np.int64((wire ^ value) & _ONE)
        before = live.false_inputs[fed]
        live.false_inputs[fed] = before + 1 - 2 * became_true
        live.stale[fed >> np.uint64(6)] ^= np.uint64(before == became_true) << (fed & np.uint64(63))


@inlined_no_alloc
def settle(net: ScalarNet, live: _NetState, start: int, stop: int) -> None:
    for word in range(start, stop):
        while live.stale[word]:
            bit = np.uint64(lowest_bit(live.stale[word]))
            live.stale[word] ^= _ONE << bit
            _flip(net, live, np.uint64(word), bit)


@inlined_no_alloc
def set_inputs(net: ScalarNet, live: _NetState, start: int, stop: int, words: Words, offset: int) -> None:
    for word in range(start, stop):
        changed = live.values[word] ^ words[np.uint64(word - start) + np.uint64(offset)]
        while changed:
            _flip(net, live, np.uint64(word), np.uint64(lowest_bit(changed)))
            changed &= changed - _ONE


@compiled
def _observe(net: ScalarNet, live: _NetState, states: Words, outputs: Words) -> None:
    zones = net.zones[0]
    for index in range(len(states)):
        set_inputs(net, live, zones[STATE], zones[DOES], states[index], 0)
        settle(net, live, zones[BEFORE_MOVE], zones[END])
        place = 0
        for zone in (LEGAL, GOAL, TERMINAL):
            for word in range(zones[zone], zones[zone + 1]):
                outputs[index, place] = live.values[word]
                place += 1


@compiled
def _advance(net: ScalarNet, live: _NetState, inputs: Words, outputs: Words) -> None:
    zones = net.zones[0]
    for index in range(len(inputs)):
        set_inputs(net, live, zones[STATE], zones[BEFORE_MOVE], inputs[index], 0)
        settle(net, live, zones[BEFORE_MOVE], zones[AT_END])
        for word in range(zones[DOES]):
            outputs[index, word] = live.values[zones[NEXT] + word]


@compiled
def _play_out(
    net: ScalarNet,
    live: _NetState,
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
        set_inputs(net, live, copies[copy, STATE], copies[copy, DOES], state, 0)
        settle(net, live, copies[copy, BEFORE_MOVE], copies[copy, END])
    # Copying the start back is quicker than propagating a whole game's changes back.
    first_counts, first_values = live.false_inputs.copy(), live.values.copy()
    steps = cut = 0
    for _ in range(count):
        for copy in range(len(copies)):
            _restore(live, first_counts, first_values, copies[copy, STATE], copies[copy, END])
        depth = copy = 0
        while not live.values[copies[copy, TERMINAL]]:
            if is_raised(stop):
                return 0, 0, -1
            if not _random_moves(net, live.values, copies[copy, LEGAL], generator, does):
                return 0, 0, copy
            if depth == depth_limit:
                cut += 1
                break
            set_inputs(net, live, copies[copy, DOES], copies[copy, BEFORE_MOVE], does, 0)
            settle(net, live, copies[copy, AFTER_MOVE], copies[copy, AT_END])
            following, copy = copies[copy, NEXT], copy + 1 if copy + 1 < len(copies) else 0
            set_inputs(net, live, copies[copy, STATE], copies[copy, DOES], live.values, following)
            settle(net, live, copies[copy, BEFORE_MOVE], copies[copy, AFTER_MOVE])
            depth += 1
        steps += depth
        if live.values[copies[copy, TERMINAL]]:
            settle(net, live, copies[copy, AFTER_MOVE], copies[copy, END])
            if not _add_goals(net, live.values, copies[copy, GOAL], goals_held, goal_sums):
                return 0, 0, copy
    return steps, cut, -1


@inlined_no_alloc
def _restore(live: _NetState, counts: NDArray[np.int32], values: Words, start: int, stop: int) -> None:
    for gate in range(np.uint64(start) << np.uint64(6), np.uint64(stop) << np.uint64(6)):
        live.false_inputs[gate] = counts[gate]
    for word in range(start, stop):
        live.values[word], live.stale[word] = values[word], 0


@inlined_no_alloc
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


@inlined_no_alloc
def bits_between(words: Words, first: Any, word: int, start: int, stop: int) -> np.uint64:
    """One word of the bits that begin at the word `first`, without those before `start` or from `stop` on."""
    bits = words[np.uint64(first + word)]
    if word == start >> 6:
        bits &= ~np.uint64(0) << np.uint64(start & 63)
    if word == stop >> 6:
        bits &= (_ONE << np.uint64(stop & 63)) - _ONE
    return np.uint64(bits)


@inlined_no_alloc
def _random_move(values: Words, first: np.int64, start: int, stop: int, generator: Words) -> int:
    total = 0
    for word in range(start >> 6, (stop + 63) >> 6):
        total += ones_in(bits_between(values, first, word, start, stop))
    index = _below(np.uint64(total), _draw(generator)) if total > 1 else 0
    for word in range(start >> 6, (stop + 63) >> 6):
        legal = bits_between(values, first, word, start, stop)
        if index < ones_in(legal):
            for _ in range(index):
                legal &= legal - _ONE
            return int(64 * word + lowest_bit(legal))
        index -= ones_in(legal)
    return -1


@inlined_no_alloc
def _below(bound: np.uint64, fraction: np.uint64) -> int:
    """The high word of their product."""
    half = np.uint64(32)
    low = (fraction & np.uint64(0xFFFFFFFF)) * bound
    return int(np.int64((fraction >> half) * bound + (low >> half) >> half))


@inlined_no_alloc
def _draw(generator: Words) -> np.uint64:
    """SFC64."""
    b, c = generator[1], generator[2]
    output = generator[0] + b + generator[3]
    generator[0], generator[1] = b ^ b >> np.uint64(11), c + (c << np.uint64(3))
    generator[2] = (c << np.uint64(24) | c >> np.uint64(40)) + output
    generator[3] += _ONE
    return np.uint64(output)


@inlined_no_alloc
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
