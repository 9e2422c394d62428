"""The size of a batch when the search runs against the clock, from what batches have cost."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

# The tree's share of the time. It can have more when the source works meanwhile.
_SHARE_TAKING_TURNS, _SHARE_OVERLAPPED = 0.2, 0.75
_MOST_LEAVES = _MOST_PER_LEAF = 1024
# One batch moves the number by at most this factor, so that a pause of the process cannot throw it.
_LARGEST_STEP = 1.5


class Pace:
    """Balances the tree's work against the playouts', whose cost depends on game, position and engine."""

    def __init__(self, *, overlapped: bool) -> None:
        self._share = _SHARE_OVERLAPPED if overlapped else _SHARE_TAKING_TURNS
        # Where tree and source take turns, processor time is not thrown by a busy machine.
        # But on Windows it ticks only every 15.6 ms, which is longer than most batches.
        self._clock = time.perf_counter if overlapped or sys.platform == "win32" else time.process_time
        self._per_leaf = 1.0
        self._seconds_per_leaf = 0.0
        self.resume()

    @property
    def playouts_per_leaf(self) -> int:
        return round(self._per_leaf)

    def leaves_within(self, seconds: float, wanted: int) -> int:
        """As many of those wanted as should take half of the time."""
        affordable = seconds / 2 / self._seconds_per_leaf if self._seconds_per_leaf else math.inf
        return int(max(min(wanted, affordable, _MOST_LEAVES), 1))

    def resume(self) -> None:
        """Call after time that went on neither tree nor playouts."""
        self._since, self._tree_seconds = self._clock(), 0.0

    @contextmanager
    def tree_work(self) -> Iterator[None]:
        started = self._clock()
        yield
        self._tree_seconds += self._clock() - started

    def adjust(self, leaves: int, seconds: float) -> None:
        """Call when a batch has come back."""
        self._seconds_per_leaf = seconds / leaves
        now = self._clock()
        if now > self._since:
            excess = self._tree_seconds / (now - self._since) / self._share
            step = min(max(excess, 1 / _LARGEST_STEP), _LARGEST_STEP)
            self._per_leaf = min(max(self._per_leaf * step, 1), _MOST_PER_LEAF)
            self._since, self._tree_seconds = now, 0.0
