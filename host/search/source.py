"""Where search gets its playouts: leaves in, goal sums out, asynchronously."""

from __future__ import annotations

from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from propnet.batch import PlayoutSums


@dataclass(frozen=True)
class BatchShape:
    """The load under which a source works best. A young tree or a small budget sends less."""

    leaves: int
    playouts_per_leaf: int
    in_flight: int


class PlayoutSource(Protocol):
    """Anything that plays random games out from given states."""

    @property
    def shape(self) -> BatchShape:
        """Read before each batch, so it may change in mid-search."""

    def submit(
        self, rows: NDArray[np.uint64], count: int, seed: int, depth_limit: int
    ) -> Future[PlayoutSums]:
        """Start `count` playouts from each row, a live state as `game.batch.pack` gives it.

        Futures may finish in any order. Search cancels those that it no longer wants, so call
        `set_running_or_notify_cancel` before setting a result.
        """
