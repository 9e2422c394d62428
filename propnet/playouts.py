"""What random playouts come to, and when they are cut."""

from __future__ import annotations

import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from propnet.errors import whole_number

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from propnet.state import State


# The steps after which a playout is cut, unless the game is known to need more; and those of a whole match.
PLAYOUT_STEPS, DEPTH_LIMIT = 500, 10_000
MOST_PLAYOUTS, MOST_THREADS = 10**12, 1024


def checked_seed(seed: int | None) -> int:
    """Any whole number will do. None asks for a new one."""
    return secrets.randbits(64) if seed is None else whole_number("seed", seed, -math.inf, math.inf) % 2**64


class Tally(NamedTuple):
    """Sums over some playouts. Those that are cut add steps, but no goals."""

    played: int
    goal_sums: tuple[int, ...]
    cut: int
    steps: int


@dataclass(frozen=True)
class PlayoutSums:
    """`count` playouts from each of some states. Those that are cut add steps, but no goals."""

    count: int
    goal_sums: NDArray[Any]  # for each state and role; whole numbers, unless a model has estimated some
    cut: NDArray[np.int64]  # for each state
    steps: int
    games: Sequence[Sequence[State]] = ()  # each one's states, from a source that keeps them


@dataclass(frozen=True)
class Playouts:
    """The outcome of `Game.playouts`. The goals are means over the playouts not cut: NaN if all were."""

    count: int
    mean_goals: tuple[float, ...]
    mean_length: float
    cut: int
