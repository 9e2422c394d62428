"""Playouts that stop after a few steps, and take the weights' word for the rest."""

from concurrent.futures import Future

import numpy as np

from host.learn.choices import Choices
from host.learn.model import Model
from host.learn.self_play import start
from host.search.cpu_source import Workers
from host.search.source import BatchShape
from propnet.batch import PlayoutSums
from propnet.cpu.bits import Words

_LEAVES, _GAMES_AT_ONCE = 512, 4096


class CutSource:
    """A `PlayoutSource`. A playout that is cut adds its estimate to the goals, and is not counted as cut."""

    def __init__(self, model: Model, cut: int, *, threads: int = 1) -> None:
        self._model, self._cut = model, cut
        self._workers = Workers(threads)
        self.shape = BatchShape(_LEAVES, 1, 1 if threads == 1 else threads + 1)
        self._play_out(start(model.batch), 1, 0)  # so that no clock pays for loading the loops

    def submit(self, rows: Words, count: int, seed: int, depth_limit: int) -> Future[PlayoutSums]:
        return self._workers.submit(self._play_out, rows, count, seed)

    def _play_out(self, leaves: Words, count: int, seed: int) -> PlayoutSums:
        batch, generator = self._model.batch, np.random.default_rng(seed)
        sums, steps, total = np.zeros((len(leaves), len(batch.move_offsets) - 1)), 0, len(leaves) * count
        for first in range(0, total, _GAMES_AT_ONCE):
            origins = np.arange(first, min(first + _GAMES_AT_ONCE, total)) // count
            rows = leaves[origins]
            legal = batch.view(rows).legal
            for _ in range(self._cut):
                rows = batch.advance(rows, Choices(batch, legal).at_random(generator))
                view, steps = batch.view(rows), steps + len(rows)
                np.add.at(sums, origins[view.terminal], view.goals[view.terminal])
                live = np.flatnonzero(~view.terminal)
                origins, rows, legal = origins[live], rows.take(live, axis=0), view.legal.take(live, axis=0)
                if not len(rows):
                    break
            for role, values in enumerate(self._model.values(rows).T):
                sums[:, role] += np.bincount(origins, values, len(leaves))
        return PlayoutSums(count, sums, np.zeros(len(leaves), np.int64), steps)
