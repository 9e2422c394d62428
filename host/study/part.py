"""What each part of a study is handed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from host.search.clock import Clock


class OutOfTimeError(Exception):
    """Ends the matches under way. None of them is kept, since the finished ones are the short ones."""


@dataclass(frozen=True)
class Part:
    depth_limit: int
    random: np.random.Generator
    """Its own, so that a part that is cut short changes no other."""
    clock: Clock
    progress: Callable[[float], None]
    """Takes the share of the part that is done."""

    def mind_the_clock(self) -> None:
        if self.clock.has_run_out():
            raise OutOfTimeError

    def seed(self) -> int:
        return int(self.random.integers(2**63))
