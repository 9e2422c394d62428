"""A player that trusts its weights, with no search."""

import numpy as np

from host.learn.choices import Choices
from host.learn.model import Model
from host.search.analysis import Analysis, MoveStatistics
from host.search.clock import Clock
from host.search.player import Decision
from host.search.timed_player import TimedPlayer
from propnet import Game, State


class LearnedPlayer(TimedPlayer):
    def __init__(self, game: Game, model: Model, *, seed: int | None = None) -> None:
        super().__init__(game, None, has_other_limit=True)
        self._model = model
        self._generator = np.random.default_rng(None if seed is None else seed % 2**64)
        self._ranked(game.initial_state, 0)  # so that no clock pays for loading the loops

    def _search(self, state: State, role: str, clock: Clock) -> Decision:
        moves = self._ranked(state, self._game.roles.index(role))
        return Decision(moves[0].move, Analysis({role: moves}, 0, clock.elapsed, len(moves), 0, depth=1))

    def _ranked(self, state: State, seat: int) -> tuple[MoveStatistics, ...]:
        batch = self._model.batch
        rows = batch.pack([state])
        choices = Choices(batch, batch.view(rows).legal)
        wanted = np.arange(len(self._game.roles))[np.newaxis] == seat
        values = self._model.move_values(rows, choices, wanted, self._generator).tolist()
        arms = choices.first[0, seat] + self._generator.permutation(choices.counts[0, seat])
        ranked = sorted(arms.tolist(), key=values.__getitem__, reverse=True)
        return tuple(MoveStatistics(batch.moves[choices.moves[arm]], 1, values[arm]) for arm in ranked)
