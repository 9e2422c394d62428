"""What `Game` asks of a reasoner, and which of a game's two reasoners answers."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from propnet.build.build import Build, Progress
from propnet.build.stages import NATIVE, NATIVE_STEPS, PHASED, RULES, SCALAR, STEPPER, STEPS, AnyStage
from propnet.playouts import Tally
from propnet.state import Origin, State

if TYPE_CHECKING:
    from propnet.batch.packed import PackedNet
    from propnet.engines.foresight import Foresight
    from propnet.engines.net import NetReasoner
    from propnet.logic.engine import LogicEngine


# For each engine: the stages that its propnet waits for, and those that go on in the background.
STAGES: dict[str, tuple[list[AnyStage], list[AnyStage]]] = {
    "auto": ([RULES, STEPPER], [STEPS, PHASED, NATIVE]),
    "jit": ([RULES, STEPPER, STEPS, PHASED, NATIVE], []),
    "interpreter": ([RULES, STEPPER], [STEPS, PHASED]),
    "scalar": ([RULES, STEPPER, SCALAR], []),
    "logic": ([RULES, STEPPER], [STEPS, PHASED]),
}


class Reasoner(Protocol):
    roles: tuple[str, ...]
    initial_state: State
    hides_information: bool

    @property
    def engine(self) -> str: ...

    def spelled(self, fluent: str) -> str | None:
        """The sheet's spelling of a fluent given in any, or None if no state can have it."""

    def is_terminal(self, state: State) -> bool: ...

    def legal(self, state: State, seat: int) -> tuple[str, ...]: ...

    def goals(self, state: State) -> Sequence[Sequence[str]]:
        """All the goals of each role, be there none or many."""

    def advance(self, state: State, moves: Sequence[str]) -> State:
        """The moves are legal; that is not checked."""

    def percepts(self, state: State, moves: Sequence[str]) -> tuple[frozenset[str], ...]:
        """What `sees` gives each role, in a game that hides information. The moves are legal."""


class Engines:
    """Makes each of a game's two reasoners when it is first needed, and says which one answers."""

    def __init__(self, name: str, build: Build, engine: str) -> None:
        self.name, self.build, self.origin = name, build, Origin()
        self.warnings: tuple[str, ...] = ()
        self._engine = engine
        self._net: NetReasoner | None = None
        self._logic: LogicEngine | None = None
        # Two locks, since play goes on in `logic` while another thread waits for the propnet.
        self._net_lock, self._logic_lock = threading.Lock(), threading.Lock()

    @property
    def notice(self) -> str | None:
        return None

    def open(self, progress: Progress | None) -> None:
        """Return when the game can be played."""
        if self._engine == "logic":
            self.logic(progress)
        else:
            self.net(progress)

    def now(self, state: State | None = None) -> Reasoner:
        return self.logic() if self._engine == "logic" else self.net()

    def prepare(self) -> None:
        if self._engine != "logic":
            self.net().packed.engine.prepare()

    def for_batches(self) -> "PackedNet":
        """Start on the machine code for arrays of states. `jit` waits for it."""
        packed = self.net().packed
        if self._engine in ("auto", "jit"):
            self.build.start(NATIVE_STEPS)
        if self._engine == "jit":
            self.build.result(NATIVE_STEPS)
        return packed

    def foresight(self) -> "Foresight":
        from propnet.engines.foresight import Foresight

        return Foresight(self.build, self.net().packed, is_wanted=self._engine in ("auto", "jit"))

    def play_out(self, state: State, count: int, seed: int, depth_limit: int, threads: int) -> Tally:
        if self._engine == "logic":
            return self.logic().play_out(state, count, seed, depth_limit, give_way=lambda: False)
        return self.net().play_out(state, count, seed, depth_limit, threads)

    def net(self, progress: Progress | None = None) -> "NetReasoner":
        if self._net is not None:
            return self._net
        awaited, background = STAGES[self._engine]
        self.build.start(*awaited, *background)
        # This brings in numba, which takes as long as a small game's build: do both at once.
        from propnet.cpu.stepper import load_loops
        from propnet.engines.net import NetReasoner

        load_loops()
        for stage in awaited:
            self.build.result(stage, progress)
        with self._net_lock:
            if self._net is None:
                self.warnings = self.build.result(RULES).warnings
                self._net = NetReasoner(self.name, self.build, self._engine, self.origin)
            return self._net

    def logic(self, progress: Progress | None = None) -> "LogicEngine":
        if self._logic is not None:
            return self._logic
        from propnet.gdl.goals import with_goal_for_chance
        from propnet.gdl.reading import read
        from propnet.logic.engine import LogicEngine

        if progress:
            progress("compiling the rules")
        with self._logic_lock:
            if self._logic is None:
                sheet, self.warnings = read(self.build.source)
                self._logic = LogicEngine(self.name, with_goal_for_chance(sheet), self.origin)
            return self._logic
