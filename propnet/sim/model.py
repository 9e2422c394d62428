"""What a core must answer, worked out by the CPU's engine.

It shares no circuit with the core. All that it takes from the ring is which random bit each playout meets.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from propnet.batch.states import Batch
from propnet.circuit.circuit import FALSE
from propnet.circuit.passes.phases import in_phase
from propnet.circuit.picker import fraction_bits
from propnet.hdl import wire
from propnet.hdl.design import Ring
from propnet.hdl.gateware.generator import Dither, SoftwareGenerator
from propnet.hdl.messages import Codec, Job, Totals, as_row
from propnet.support.bits import Words, to_members


@dataclass(frozen=True)
class Tap:
    """A random bit: its place in the generator's output, and its cycle, counted from the turn's first."""

    place: int
    cycle: int


@dataclass(frozen=True)
class Picker:
    """The random numbers of one role in one phase."""

    fraction: list[Tap]
    dither_terms: list[list[Tap]]


def pickers_of(ring: Ring, phase: int) -> list[Picker]:
    """One for each role."""
    rules, turn = ring.blueprint.rules, ring.turns[phase]
    legal = in_phase(rules, ring.phases[phase]).circuit.outputs["legal"]
    taps = map(
        Tap, ring.fractions[phase], (turn.born[bit >> 1] for bit in turn.cover.circuit.inputs["random"])
    )
    pickers = []
    for role, places in enumerate(ring.dithers[phase]):
        moves = sum(legal[move] != FALSE for move in rules.vocabulary.moves_of(role))
        terms = [[Tap(place, -age) for place in places] for age in Dither.AGES]
        pickers.append(Picker(list(itertools.islice(taps, fraction_bits(moves))), terms))
    return pickers


class CoreModel:
    def __init__(self, batch: Batch, ring: Ring) -> None:
        self._batch, self._ring = batch, ring
        self._codec = Codec(ring.blueprint, len(ring.phases))
        self._pickers = [pickers_of(ring, phase) for phase in range(len(ring.phases))]

    def play(self, job: Job) -> Totals:
        """Raises `RuleError` where the hardware reports a fault."""
        batch, ring = self._batch, self._ring
        generator = SoftwareGenerator(ring.random_bits, job.seed % 2**wire.SEED_BITS)
        start, entry = as_row(job.state, len(batch.fluents)), self._codec.phase_of(job.state)
        states = np.tile(start, (ring.stages, 1))
        depths = np.zeros(ring.stages, np.int64)
        live = np.zeros(ring.stages, np.bool_)
        sums = np.zeros(len(ring.blueprint.vocabulary.roles), np.int64)
        unstarted, cut, steps = job.count, 0, 0
        # The cycle in which the first of the stages enters the phase. The others follow one by one.
        phase, cycle = entry, ring.settling - 1
        while unstarted or live.any():
            if phase == entry:
                starting = np.flatnonzero(~live)[:unstarted]
                states[starting], depths[starting], live[starting] = start, 0, True
                unstarted -= len(starting)
            slots = np.flatnonzero(live)
            view = batch.view(states[slots])
            sums += view.goals.sum(axis=0)
            goes_on = ~view.terminal & (depths[slots] < job.depth_limit)
            cut += int((~view.terminal & ~goes_on).sum())
            live[slots], slots = goes_on, slots[goes_on]
            if len(slots):
                legal = zip(slots.tolist(), view.legal[goes_on], strict=True)
                moves = [self._choose(row, phase, generator, cycle + slot) for slot, row in legal]
                states[slots] = batch.advance(states[slots], np.array(moves))
                depths[slots] += 1
                steps += len(slots)
            phase, cycle = (phase + 1) % len(ring.turns), cycle + ring.turns[phase].stages
        return Totals(tuple(sums.tolist()), cut, steps)

    def _choose(self, legal: Words, phase: int, generator: SoftwareGenerator, cycle: int) -> list[int]:
        """Each role's random bits are a fraction of the way along its legal moves, and a dither."""

        def number(taps: list[Tap]) -> int:
            return sum((generator[cycle + tap.cycle] >> tap.place & 1) << n for n, tap in enumerate(taps))

        members, joint = to_members(legal), []
        for role, picker in enumerate(self._pickers[phase]):
            own = self._ring.blueprint.vocabulary.moves_of(role)
            moves = [move for move in members if move in own]
            way = number(picker.fraction) * len(moves) + sum(map(number, picker.dither_terms))
            joint.append(moves[(way >> len(picker.fraction)) % len(moves)])
        return joint
