"""The engines that run a propnet, one state at a time."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from propnet.batch.states import Batch, Observation
from propnet.build.build import Build
from propnet.build.stages import GENERAL, NATIVE, PHASED, RULES, SCALAR, STEPS, Grounded
from propnet.circuit.pipeline import PASSES, Pass
from propnet.circuit.rules import Rules
from propnet.cpu.codegen.machine_code import LoadedCode, generate
from propnet.cpu.codegen.target import Target
from propnet.cpu.engine import Engine
from propnet.cpu.lower.playout import playout_programs
from propnet.cpu.lower.steps import step_programs
from propnet.cpu.runtime.sliced import SlicedEngine
from propnet.cpu.scalar import ScalarEngine
from propnet.gdl.kif import normal_form
from propnet.playouts import Tally
from propnet.state import State
from propnet.support.bits import Words, to_members


class NetReasoner:
    """A `Reasoner`. Making one waits for the stages that single steps need."""

    def __init__(self, name: str, build: Build, engine: str) -> None:
        rules = build.result(RULES).rules
        self.batch = Batch(name, rules, _scalar(build) if engine == "scalar" else _sliced(build))
        vocabulary = rules.vocabulary
        self.roles: tuple[str, ...] = vocabulary.roles
        self.initial_state = vocabulary.initial_state
        self.hides_information = rules.perception is not None
        self._moves = [
            {vocabulary.moves[move]: move for move in vocabulary.moves_of(seat)}
            for seat in range(len(self.roles))
        ]
        self._fluents: frozenset[str] = frozenset(vocabulary.fluents)
        self._spellings = {fluent.lower(): fluent for fluent in self._fluents}
        self._look = functools.lru_cache(256)(functools.partial(_look, self.batch))

    @property
    def engine(self) -> str:
        return self.batch.engine.name

    def can_hold(self, state: State) -> bool:
        return state._fluents <= self._fluents and not self.lacks_a_permanent_fluent(state)

    def lacks_a_permanent_fluent(self, state: State) -> bool:
        return not self.batch.rules.vocabulary.permanent <= state._fluents

    def spelled(self, fluent: str) -> str | None:
        return self._spellings.get(normal_form(fluent))

    def is_terminal(self, state: State) -> bool:
        return self._look(state)[1].terminal

    def legal(self, state: State, seat: int) -> tuple[str, ...]:
        return self._look(state)[1].legal[seat]

    def goals(self, state: State) -> Sequence[Sequence[str]]:
        return self._look(state)[1].goals

    def advance(self, state: State, moves: Sequence[str]) -> State:
        return self.batch.unpack(self.batch.advance(self._look(state)[0], self._numbered(moves)))[0]

    def percepts(self, state: State, moves: Sequence[str]) -> tuple[frozenset[str], ...]:
        words = self.batch.perceive(self._look(state)[0], self._numbered(moves))[0]
        seen = [self.batch.percepts[number] for number in to_members(words)]
        return tuple(frozenset(term for by, term in seen if by == seat) for seat in range(len(self.roles)))

    def play_out(self, state: State, count: int, seed: int, depth_limit: int, threads: int) -> Tally:
        rows = self.batch.pack([state])
        sums = self.batch.playouts(rows, count, seed=seed, threads=threads, depth_limit=depth_limit)
        return Tally(count, tuple(sums.goal_sums[0].tolist()), int(sums.cut[0]), sums.steps)

    def _numbered(self, moves: Sequence[str]) -> NDArray[np.int64]:
        return np.array([[numbers[move] for numbers, move in zip(self._moves, moves, strict=True)]])


def compile_batch(
    name: str,
    rules: Rules,
    passes: Sequence[Pass] = PASSES,
    *,
    scheduled: bool = True,
    ternary: bool = True,
    generic: bool = False,
) -> Batch:
    """A JIT with other passes, or without a technique, to measure them. It is built here, and not cached."""
    target = Target.of_this_machine()
    ternary = ternary and target.is_ternary and not generic
    phased = playout_programs(rules, passes, ternary=ternary, scheduled=scheduled)
    code = LoadedCode(generate(phased.programs, target, generic=generic))
    general = functools.partial(GENERAL.make, Grounded(rules, ()))
    return Batch(name, rules, SlicedEngine(step_programs(rules), lambda: phased, general, lambda: code))


def _look(batch: Batch, state: State) -> tuple[Words, Observation]:
    rows = batch.pack([state])
    return rows, batch.observe(rows[0])


def _scalar(build: Build) -> Engine:
    return ScalarEngine(build.result(SCALAR))


def _sliced(build: Build) -> Engine:
    loaded = functools.cache(lambda: LoadedCode(build.result(NATIVE)))
    return SlicedEngine(
        build.result(STEPS),
        phased=lambda: build.result(PHASED),
        general=lambda: build.result(GENERAL),
        native=lambda: loaded() if build.if_ready(NATIVE) else None,
    )
