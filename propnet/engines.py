"""The engine that the user named, and the propnet behind it."""

import threading
from typing import TYPE_CHECKING

from propnet.build.build import Build, Progress
from propnet.reasoner import Reasoner, Tally
from propnet.state import State

if TYPE_CHECKING:
    from propnet.logic.engine import LogicEngine
    from propnet.net_reasoner import NetReasoner

# For each engine: the stages that its propnet waits for, and those that go on in the background.
STAGES = {
    "auto": (("rules", "steps"), ("phased", "native")),
    "jit": (("rules", "steps", "phased", "native"), ()),
    "interpreter": (("rules", "steps"), ("phased",)),
    "scalar": (("rules", "scalar"), ()),
    "logic": (("rules", "steps"), ("phased",)),
}


class Engines:
    """Makes each of a game's two reasoners when it is first needed, and says which one answers."""

    def __init__(self, name: str, build: Build, engine: str) -> None:
        self.name, self.build = name, build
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
        from propnet.net_reasoner import NetReasoner

        for stage in awaited:
            self.build.result(stage, progress)
        with self._net_lock:
            if self._net is None:
                self.warnings = self.build.result("rules")[1]
                self._net = NetReasoner(self.name, self.build, self._engine)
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
                self._logic = LogicEngine(self.name, with_goal_for_chance(sheet))
            return self._logic
