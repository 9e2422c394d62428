"""When some work must end."""

import math
import time
from threading import Event


class OutOfTimeError(Exception):
    """Unwinds work whose deadline has passed. Whoever set the deadline catches it."""


class Deadline:
    """Passes after `seconds`, if they are given, or when `stop` is set."""

    def __init__(self, seconds: float | None, stop: Event | None = None) -> None:
        self._started = time.perf_counter()
        self.seconds, self.stop = seconds, stop
        self._end = math.inf if seconds is None else self._started + seconds

    @property
    def is_limited(self) -> bool:
        """If not, nothing may depend on the time, so that a seed fixes the result."""
        return self.seconds is not None

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._started

    @property
    def left(self) -> float:
        if self.stop is not None and self.stop.is_set():
            return 0.0
        return self._end - time.perf_counter()

    def has_passed(self) -> bool:
        return self.left <= 0

    def check(self) -> None:
        # Searches call this at every node, so it calls no other method.
        if time.perf_counter() >= self._end or (self.stop is not None and self.stop.is_set()):
            raise OutOfTimeError
