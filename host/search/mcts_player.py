"""A player that searches for each move."""

import time
from threading import Event

from host.search.budget import Budget
from host.search.mcts import Search
from host.search.player import Decision
from host.search.source import PlayoutSource
from propnet import Game, State


class MctsPlayer:
    """Plays the most visited move, and spends nothing on a forced one."""

    def __init__(
        self,
        game: Game,
        budget: Budget | None = None,
        source: PlayoutSource | None = None,
        *,
        seed: int | None = None,
    ) -> None:
        self._game = game
        self._budget = budget
        self._search = Search(game, source, seed=seed)

    def choose(self, state: State, role: str) -> Decision:
        return self._choose(state, role, self._budget or Budget(seconds=1))

    def choose_by(self, state: State, role: str, deadline: float, stop: Event) -> Decision:
        if self._budget and self._budget.seconds:
            deadline = min(deadline, time.monotonic() + self._budget.seconds)
        while True:
            seconds = min(max(deadline - time.monotonic(), 1e-6), 0.2)
            decision = self._choose(
                state, role, Budget(seconds=seconds, playouts=self._budget.playouts if self._budget else None)
            )
            if (
                seconds < 0.2
                or stop.is_set()
                or not decision.analysis
                or (self._budget and self._budget.playouts)
            ):
                return decision

    def ponder(self, state: State, role: str, stop: Event) -> None:
        while not stop.is_set():
            self._search.run(state, Budget(seconds=0.1))

    def _choose(self, state: State, role: str, budget: Budget) -> Decision:
        moves = self._game.legal_moves(state, role)
        if len(moves) == 1:
            return Decision(moves[0])
        analysis = self._search.run(state, budget)
        declared = next(name for name in self._game.roles if name.lower() == role.lower())
        return Decision(analysis.moves[declared][0].move, analysis)
