"""The results of a sheet's stages, as they come."""

import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from propnet import cache
from propnet.build.budget import Budget
from propnet.build.run import Run
from propnet.build.stages import STAGES, Made, cache_key
from propnet.gdl.source import Source

Progress = Callable[[str], None]


class Build:
    """A stage must be started together with, or after, those that it needs.

    Work under way is stopped when the build is collected, and when the program ends.
    """

    def __init__(self, source: Source, budget: Budget) -> None:
        self.source, self._budget = source, budget
        self._results: dict[str, Future[Any]] = {}
        self._runs: list[Run] = []
        self._lock = threading.Lock()
        self._orphaned: list[str] = []  # stages that were under way when this process was forked
        weakref.finalize(self, _stop, self._runs)
        _BUILDS.add(self)

    @property
    def cpu_seconds(self) -> float:
        return sum(run.cpu_seconds for run in self._runs)

    def start(self, *stages: str) -> None:
        """Take what the cache has, and make the rest in the background."""
        with self._lock:
            missing = {}
            stages, self._orphaned = (*self._orphaned, *stages), []
            for stage in stages:
                if stage not in self._results:
                    key = cache_key(self.source, stage)
                    value = cache.fetch(key) if STAGES[stage].cached else None
                    if value is None:
                        missing[stage] = key
                    else:
                        self._results[stage] = Future()
                        self._results[stage].set_result(value)
            if missing:
                made: Made = {stage: self.if_ready(stage) for stage in ("rules", "phased")}
                self._runs.append(Run({"source": self.source, **made}, missing, self._budget))
                self._results |= self._runs[-1].results

    def result(self, stage: str, progress: Progress | None = None) -> Any:
        self.start(stage)
        if progress and not self._results[stage].done():
            progress(STAGES[stage].description)
        return self._results[stage].result()

    def has_ended(self, stage: str, *, within: float = 0) -> bool:
        """Whether a started stage has a result, or has failed."""
        result = self._started(stage)
        return result is not None and bool(wait([result], within).done if within else result.done())

    def if_ready(self, stage: str) -> Any | None:
        result = self._started(stage)
        return result.result() if result and result.done() and not result.exception() else None

    def stop(self) -> None:
        _stop(self._runs)

    def _started(self, stage: str) -> Future[Any] | None:
        if self._orphaned:
            self.start()
        return self._results.get(stage)

    def _forked(self) -> None:
        """A fork has no thread to finish what was under way, or to release the lock."""
        self._lock = threading.Lock()
        self._orphaned += [stage for stage, result in self._results.items() if not result.done()]
        self._results = {stage: result for stage, result in self._results.items() if result.done()}


_BUILDS: weakref.WeakSet[Build] = weakref.WeakSet()


def _after_fork() -> None:
    for build in _BUILDS:
        build._forked()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _stop(runs: list[Run]) -> None:
    for run in runs:
        run.stop()
