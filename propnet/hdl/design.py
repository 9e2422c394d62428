"""What an accelerator is made from. It needs no Amaranth, so the driver and the model share it."""

import hashlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from propnet.circuit.circuit import Circuit
from propnet.circuit.optimise import finished, simplified
from propnet.circuit.phases import NO_PHASES, Phase, find_phases
from propnet.circuit.playout import build_playout
from propnet.circuit.rules import Rules
from propnet.hdl import wire
from propnet.hdl.luts import cover
from propnet.hdl.schedule import Schedule, schedule
from propnet.hdl.turn import plan_turn

DEFAULT_LEVELS = 3
# Nothing samples a bit of the serial line more coarsely than this.
LEAST_DIVISOR = 4

_QUEUED_JOBS = 64
_QUEUED_STEPS = 2
# Enough for the seed to spread over a generator's state.
_LEAST_SETTLING = 32
# The registers between a turn's outputs and the totals.
_TALLY_CYCLES = 8


class Blueprint:
    """A game's rules as the hardware sees them. Each part is worked out when it is first asked for."""

    def __init__(self, name: str, rules: Rules) -> None:
        self.name, self.rules, self.vocabulary = name, rules, rules.vocabulary
        self.step, self.play = wire.step_exchange(rules.vocabulary), wire.play_exchange(rules.vocabulary)

    @cached_property
    def phases(self) -> list[Phase]:
        """The cycle of turns, if there is one."""
        phases = find_phases(self.rules)
        return phases if len(phases) > 1 else NO_PHASES

    @cached_property
    def fingerprint(self) -> int:
        """It covers all that a driver and a board must agree on: the rules, and how things are numbered."""
        circuit = self.rules.circuit
        ports = [
            [(port, list(bits)) for port, bits in side.items()] for side in (circuit.inputs, circuit.outputs)
        ]
        # A set's order differs from one process to the next.
        names = vars(self.vocabulary) | {"permanent": sorted(self.vocabulary.permanent)}
        described = repr((names, circuit.gates, ports, self.phases))
        return int.from_bytes(hashlib.sha256(described.encode()).digest()[:8], "little")

    @cached_property
    def net(self) -> Circuit:
        """`state` and `does` give `legal`, `next`, `terminal` and `goal`, if each role plays one move."""
        return finished(simplified(self.rules).circuit)


class Ring:
    """The plan of one core: a pipeline for each phase of the turn, joined in a loop.

    Every stage holds a playout of its own, so the ring makes one step a cycle for each phase.
    """

    def __init__(self, blueprint: Blueprint, *, levels: int = DEFAULT_LEVELS, phased: bool = True) -> None:
        self.blueprint, self.levels = blueprint, levels
        self.phases = blueprint.phases if phased else NO_PHASES
        playout = build_playout(blueprint.rules, self.phases)
        self.turns = [plan_turn(playout, n, blueprint.vocabulary, levels) for n in range(len(self.phases))]
        self.stages = sum(each.stages for each in self.turns)
        # The generator's bits go to each turn's fractions, and then to the dithers, which the turns share.
        places = itertools.count()
        self.fractions = [_take(places, len(each.cover.circuit.inputs["random"])) for each in self.turns]
        terms: dict[tuple[int, int], tuple[int, ...]] = {}
        self.dithers: list[list[tuple[int, ...]]] = []  # for each phase and role, the places of its terms
        for widths in playout.dithers:
            keys = [(width, widths[:role].count(width)) for role, width in enumerate(widths)]
            terms |= {key: _take(places, max(key[0] - 2, 0)) for key in keys if key not in terms}
            self.dithers.append([terms[key] for key in keys])
        self.random_bits = next(places)
        # After this many cycles without a playout, the pipelines are empty and the totals are final.
        self.settling = max(_LEAST_SETTLING, *(each.stages + _TALLY_CYCLES for each in self.turns))

    @cached_property
    def stepper(self) -> Schedule:
        """The net that answers single steps, at the same logic depth."""
        return schedule(cover(self.blueprint.net), self.levels, steady=("state", "does"))


def _take(places: Iterator[int], count: int) -> tuple[int, ...]:
    return tuple(itertools.islice(places, count))


@dataclass(frozen=True)
class Design:
    """A whole accelerator. A bit of its serial line lasts `divisor` cycles.

    `clock` is the frequency in hertz that it reports. Zero says that it is simulated.
    """

    ring: Ring
    cores: int = 1
    clock: int = 0
    divisor: int = LEAST_DIVISOR

    @property
    def blueprint(self) -> Blueprint:
        return self.ring.blueprint

    @property
    def description(self) -> str:
        """Designs with one description are the same hardware."""
        blueprint, ring = self.blueprint, self.ring
        shape = ring.levels, len(ring.phases), self.cores, self.clock, self.divisor
        return repr((blueprint.name, blueprint.fingerprint, *shape))

    @property
    def queue(self) -> int:
        """The size of the job queue in bytes, of which one stays empty."""
        play, step = self.blueprint.play, self.blueprint.step
        jobs = _QUEUED_JOBS + self.cores
        return 1 << max(jobs * play.request_bytes, _QUEUED_STEPS * step.request_bytes).bit_length()
