"""Playouts from a board, for search."""

import functools
import random
import threading
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np
from numpy.typing import NDArray

from host.board.connection import Connection
from host.search.source import BatchShape, PlayoutSource
from propnet import ArgumentError
from propnet.hdl import wire
from propnet.hdl.messages import Job, Totals, as_number
from propnet.playouts import PlayoutSums

# The board's queue is shared among this many batches, so that it never runs dry while one is credited.
_BATCHES_IN_FLIGHT = 4
_FIRST_GUESS_OF_LENGTH = 20.0
_WEIGHT_OF_A_BATCH = 0.25


class BoardSource:
    """A `PlayoutSource`. If the board is lost, `spare` takes over, and `warn` is told so once.

    `spare` also gets any batch in which the board meets a fault in the rules, since it can name the state.
    """

    def __init__(self, board: Connection, spare: PlayoutSource, warn: Callable[[str], None]) -> None:
        self._board, self._spare, self._warn = board, spare, warn
        self._mean_length = _FIRST_GUESS_OF_LENGTH
        self._lost = False
        self._lock = threading.Lock()

    @property
    def shape(self) -> BatchShape:
        if self._lost:
            return self._spare.shape
        leaves = self._board.jobs_in_flight // _BATCHES_IN_FLIGHT
        return BatchShape(leaves, self._board.playouts_per_job(self._mean_length), _BATCHES_IN_FLIGHT + 1)

    def submit(
        self, rows: NDArray[np.uint64], count: int, seed: int, depth_limit: int
    ) -> Future[PlayoutSums]:
        def on_the_spare() -> Future[PlayoutSums]:
            return self._spare.submit(kept, count, seed, depth_limit)

        kept = rows.copy()
        if self._lost or not (count and len(rows)):
            return on_the_spare()
        parts, seeds = -(-count // wire.MOST_PLAYOUTS), random.Random(seed)
        jobs = [
            Job(state, (count + part) // parts, seeds.getrandbits(wire.SEED_BITS), depth_limit)
            for state in map(as_number, rows)
            for part in range(parts)
        ]
        try:
            played = self._board.play(jobs)
        except ArgumentError:  # a state that no play leads to, or more steps than a core can count
            return on_the_spare()
        future: Future[PlayoutSums] = Future()
        future.add_done_callback(lambda _: played.cancel())
        played.add_done_callback(functools.partial(self._finish, future, len(rows), count, on_the_spare))
        return future

    def _finish(
        self,
        future: Future[PlayoutSums],
        states: int,
        count: int,
        on_the_spare: Callable[[], Future[PlayoutSums]],
        played: Future[list[Totals]],
    ) -> None:
        if played.cancelled() or not future.set_running_or_notify_cancel():
            return
        if error := played.exception():
            self._lose(error)
        elif not any(totals.fault for totals in played.result()):
            future.set_result(self._summed(played.result(), states, count))
            return
        on_the_spare().add_done_callback(functools.partial(_pass_on, future))

    def _summed(self, results: list[Totals], states: int, count: int) -> PlayoutSums:
        table = np.array([(each.steps, each.cut, *each.goal_sums) for each in results], np.int64)
        table = table.reshape(states, -1, table.shape[1]).sum(axis=1)
        steps = int(table[:, 0].sum())
        self._mean_length += _WEIGHT_OF_A_BATCH * (steps / (states * count) - self._mean_length)
        return PlayoutSums(count, table[:, 2:], table[:, 1], steps)

    def _lose(self, error: BaseException) -> None:
        with self._lock:
            is_news, self._lost = not self._lost, True
        if is_news:
            self._warn(f"{error}. The search carries on with the CPU.")


def _pass_on(future: Future[PlayoutSums], finished: Future[PlayoutSums]) -> None:
    if error := finished.exception():
        future.set_exception(error)
    else:
        future.set_result(finished.result())
