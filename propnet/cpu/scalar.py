"""The classic software propnet, natively compiled: the baseline that the other engines are compared with."""

import numpy as np

from propnet.cpu import scalar_loops
from propnet.cpu.bits import Words
from propnet.cpu.engine import FaultyStateError, Job, PlayoutSums, play_in_blocks
from propnet.cpu.scalar_net import AFTER_MOVE, DOES, END, GOAL, LEGAL, STATE, ScalarNet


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
        scalar_loops.observe(self._net, self._charge(), states, outputs)
        return outputs

    def advance(self, states: Words, does: Words) -> Words:
        outputs = np.empty_like(states)
        scalar_loops.advance(self._net, self._charge(), np.concatenate((states, does), axis=1), outputs)
        return outputs

    def play_out(self, job: Job, threads: int) -> PlayoutSums:
        return play_in_blocks(self._play, job, threads, self.lanes, self.gates)

    def trace(self, job: Job, index: int) -> Words:
        # The same game again and again, cut one step later each time.
        net, state, states = self._net, job.states[index], []
        copies, seed, stop = self._copies(state), np.uint64(job.seed), np.zeros(1, np.uint64)
        for depth in range(job.depth_limit + 1):
            charge, sums = self._charge(), np.zeros(len(net.move_offsets) - 1, np.int64)
            _, cut, _ = scalar_loops.play(net, charge, copies, state, 1, depth, seed, index, stop, sums)
            zones = copies[depth % len(copies)]
            states.append(charge.values[zones[STATE] : zones[DOES]])
            if not cut:
                break
        return np.array(states)

    def _charge(self) -> scalar_loops.Charge:
        net = self._net
        return scalar_loops.Charge(net.false_inputs.copy(), net.values.copy(), np.zeros_like(net.values))

    def _copies(self, state: Words) -> Words:
        """The zones of the phases from that of `state` on, or of the whole net if it fits none."""
        net = self._net
        fitting = np.flatnonzero((state & net.constant == net.constant_values).all(axis=1))
        if len(net.zones) == 1 or not len(fitting):
            return net.zones[:1]
        return np.roll(net.zones[1:], -fitting[0], axis=0)

    def _play(self, job: Job, stream: int, stop: Words) -> PlayoutSums:
        charge, goal_sums = self._charge(), np.zeros((1, len(self._net.move_offsets) - 1), np.int64)
        copies = self._copies(job.states[0])
        steps, cut, faulty = scalar_loops.play(
            self._net,
            charge,
            copies,
            job.states[0],
            job.count,
            job.depth_limit,
            np.uint64(job.seed),
            stream,
            stop,
            goal_sums[0],
        )
        if faulty >= 0:
            raise FaultyStateError(charge.values[copies[faulty, STATE] : copies[faulty, DOES]])
        return PlayoutSums(job.count, goal_sums, np.array([cut]), steps)
