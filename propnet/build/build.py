"""The results of a sheet's stages, as they come from the cache or from a child process."""

import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from propnet.build.child import BuildBudget, Child
from propnet.build.stages import AnyStage, Made, Stage, make
from propnet.errors import Error, LimitError
from propnet.gdl.source import Source
from propnet.support import cache

Progress = Callable[[str], None]


class Build:
    """Work under way is stopped when the build is collected, and when the program ends."""

    def __init__(self, source: Source, budget: BuildBudget) -> None:
        self.source, self._budget = source, budget
        self._results: dict[AnyStage, Future[Any]] = {}
        self._children: list[Child[Any]] = []
        self._lock = threading.Lock()
        self._orphaned: list[AnyStage] = []  # those that were under way when this process was forked
        weakref.finalize(self, _stop, self._children)
        _BUILDS.add(self)

    @property
    def cpu_seconds(self) -> float:
        return sum(child.cpu_seconds for child in self._children)

    @property
    def is_busy(self) -> bool:
        return not all(result.done() for result in self._results.values())

    def start(self, *stages: AnyStage) -> None:
        """Take what the cache has, and make the rest in the background, in this order."""
        with self._lock:
            keys = {}
            stages, self._orphaned = (*self._orphaned, *stages), []
            for stage in stages:
                if stage not in self._results:
                    key = stage.cache_key(self.source)
                    if stage.cached and (value := cache.fetch(key)) is not None:
                        self._results[stage] = Future()
                        self._results[stage].set_result(value)
                    else:
                        keys[stage] = key
            if keys:
                self._make(keys)

    def result(self, stage: Stage[Any, Made], progress: Progress | None = None) -> Made:
        self.start(stage)
        result: Future[Made] = self._results[stage]
        if progress and not result.done():
            progress(stage.description)
        return result.result()

    def has_ended(self, stage: AnyStage, *, within: float = 0) -> bool:
        """Whether a started stage has a result, or has failed."""
        result = self._started(stage)
        return result is not None and bool(wait([result], within).done if within else result.done())

    def if_ready(self, stage: Stage[Any, Made]) -> Made | None:
        result = self._started(stage)
        return result.result() if result and result.done() and not result.exception() else None

    def stop(self) -> None:
        _stop(self._children)

    def _make(self, keys: dict[AnyStage, str]) -> None:
        needs = {stage.need: self.if_ready(stage.need) for stage in keys if stage.need}
        ready = {need: value for need, value in needs.items() if value is not None}
        name, results = self.source.name, {stage: Future[Any]() for stage in keys}
        child = Child(self._budget, f"{name}: {next(iter(keys)).description}", make, self.source, ready, keys)
        self._children.append(child)
        self._results |= results
        threading.Thread(target=_collect, args=(child, name, results), name="build", daemon=True).start()

    def _started(self, stage: Stage[Any, Made]) -> Future[Made] | None:
        if self._orphaned:
            self.start()
        return self._results.get(stage)

    def _forked(self) -> None:
        """A fork has no thread to finish what was under way, or to release the lock."""
        self._lock = threading.Lock()
        self._orphaned += [stage for stage, result in self._results.items() if not result.done()]
        self._results = {stage: result for stage, result in self._results.items() if result.done()}


def _collect(child: Child[Any], name: str, results: dict[AnyStage, Future[Any]]) -> None:
    """A failure is the result of all the stages that are not yet made."""
    waiting = list(results)
    try:
        for value in child:
            stage = waiting.pop(0)
            child.begin(f"{name}: {(waiting or [stage])[0].description}")
            results[stage].set_result(value)
    except Exception as error:
        # By now the process is gone, so whoever is told has its memory back.
        failure = LimitError("the result does not fit in memory") if isinstance(error, MemoryError) else error
        if waiting and isinstance(failure, Error) and not str(failure).startswith(name):
            failure = type(failure)(f"{name}: while {waiting[0].description}, {failure}")
        for stage in waiting:
            results[stage].set_exception(failure)


def _stop(children: list[Child[Any]]) -> None:
    for child in children:
        child.stop()


_BUILDS: weakref.WeakSet[Build] = weakref.WeakSet()


def _after_fork() -> None:
    for build in _BUILDS:
        build._forked()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
