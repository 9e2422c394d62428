"""Playouts from the game's own engine."""

import functools
import os
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from host.search.source import BatchShape
from propnet import ArgumentError, Game
from propnet.batch import PlayoutSums

# Several rounds of lanes at a time spread the cost of the calls from Python.
_ROUNDS_OF_LANES = 4
_FEWEST_LEAVES = 32
# Below this, handing a batch to a thread and back costs a noticeable share of it.
_QUICK_BATCH_SECONDS = 0.01


class Workers:
    """Threads that play out. A fork has none of its parent's, so it gets new ones."""

    def __init__(self, threads: int) -> None:
        self._pool = functools.cache(
            lambda process: ThreadPoolExecutor(threads, thread_name_prefix="playouts")
        )

    def submit(self, work: Callable[..., PlayoutSums], *arguments: object) -> Future[PlayoutSums]:
        return self._pool(os.getpid()).submit(work, *arguments)


class CpuSource:
    """A `PlayoutSource` that plays out on `threads` threads, which end when it is collected."""

    def __init__(self, game: Game, *, threads: int = 1) -> None:
        if threads < 1:
            raise ArgumentError(f"threads must be at least 1, not {threads}")
        self._game = game
        self._workers = Workers(threads)
        self._single_threaded = threads == 1
        self._quick_at_depth = -1  # the last batch's depth limit, if it was quick
        # A spare batch keeps the workers busy while the tree is walked.
        self._in_flight = 1 if threads == 1 else threads + 1

    @property
    def shape(self) -> BatchShape:
        return BatchShape(max(_ROUNDS_OF_LANES * self._game.batch.lanes, _FEWEST_LEAVES), 1, self._in_flight)

    def submit(
        self, rows: NDArray[np.uint64], count: int, seed: int, depth_limit: int
    ) -> Future[PlayoutSums]:
        if not (self._single_threaded and depth_limit <= self._quick_at_depth):
            # On a worker, a slow batch cannot hold the search past its deadline or a Ctrl-C.
            return self._workers.submit(self._play_out, rows, count, seed, depth_limit)
        future: Future[PlayoutSums] = Future()
        try:
            future.set_result(self._play_out(rows, count, seed, depth_limit))
        except Exception as error:
            future.set_exception(error)
        return future

    def _play_out(self, rows: NDArray[np.uint64], count: int, seed: int, depth_limit: int) -> PlayoutSums:
        started = time.perf_counter()
        sums = self._game.batch.playouts(rows, count, seed=seed, depth_limit=depth_limit)
        self._quick_at_depth = depth_limit if time.perf_counter() - started < _QUICK_BATCH_SECONDS else -1
        return sums
