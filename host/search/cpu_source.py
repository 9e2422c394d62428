"""Playouts from the game's own engine."""

import time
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


class CpuSource:
    """A `PlayoutSource` that plays out on `threads` threads, which end when it is collected."""

    def __init__(self, game: Game, *, threads: int = 1) -> None:
        if threads < 1:
            raise ArgumentError(f"threads must be at least 1, not {threads}")
        self._game = game
        self._workers = ThreadPoolExecutor(threads, thread_name_prefix="playouts")
        self._single_threaded = threads == 1
        self._last_batch_was_quick = False
        # A spare batch keeps the workers busy while the tree is walked.
        self._in_flight = 1 if threads == 1 else threads + 1

    @property
    def shape(self) -> BatchShape:
        return BatchShape(max(_ROUNDS_OF_LANES * self._game.batch.lanes, _FEWEST_LEAVES), 1, self._in_flight)

    def submit(self, rows: NDArray[np.uint64], count: int, seed: int) -> Future[PlayoutSums]:
        if not (self._single_threaded and self._last_batch_was_quick):
            # On a worker, a slow batch cannot hold the search past its deadline or a Ctrl-C.
            return self._workers.submit(self._play_out, rows, count, seed)
        future: Future[PlayoutSums] = Future()
        try:
            future.set_result(self._play_out(rows, count, seed))
        except Exception as error:
            future.set_exception(error)
        return future

    def _play_out(self, rows: NDArray[np.uint64], count: int, seed: int) -> PlayoutSums:
        started = time.thread_time()
        sums = self._game.batch.playouts(rows, count, seed=seed)
        self._last_batch_was_quick = time.thread_time() - started < _QUICK_BATCH_SECONDS
        return sums
