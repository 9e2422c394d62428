"""One child process that makes some stages, held to a budget."""

import threading
import time
from concurrent.futures import Future
from typing import Any

from propnet.build.budget import Budget
from propnet.build.stages import STAGES, Made
from propnet.child import Child
from propnet.errors import Error, LimitError


class Run:
    """`keys` has the cache key of each stage to make. A failure is the result of all stages not yet made."""

    def __init__(self, made: Made, keys: dict[str, str], budget: Budget) -> None:
        self.results: dict[str, Future[Any]] = {stage: Future() for stage in keys}
        self._name, self._budget = made["source"].name, budget
        self._stage, self._since = next(iter(keys)), time.monotonic()
        self._overrun: LimitError | None = None
        self._child = Child("propnet.build.stages:make", made, keys)
        for job in (self._collect, self._watch):
            threading.Thread(target=job, name="propnet build", daemon=True).start()

    @property
    def cpu_seconds(self) -> float:
        return self._child.cpu_seconds

    def stop(self) -> None:
        self._child.stop()

    def _collect(self) -> None:
        waiting = list(self.results)
        try:
            for stage, value in self._child:
                waiting.remove(stage)
                self._stage, self._since = (waiting or [stage])[0], time.monotonic()
                self.results[stage].set_result(value)
        except Exception as error:
            # By now the process is gone, so whoever is told has its memory back.
            failure = self._overrun or self._placed(error)
            for stage in waiting:
                self.results[stage].set_exception(failure)

    def _placed(self, error: Exception) -> Exception:
        if isinstance(error, MemoryError):
            error = LimitError("the result does not fit in memory")
        if isinstance(error, Error) and not str(error).startswith(self._name):
            return type(error)(f"{self._name}: while {STAGES[self._stage].description}, {error}")
        return error

    def _watch(self) -> None:
        if passed := self._child.watch(
            lambda size: self._budget.passed(time.monotonic() - self._since, size)
        ):
            self._overrun = LimitError(f"{self._name}: {STAGES[self._stage].description} passed {passed}")
            self.stop()
