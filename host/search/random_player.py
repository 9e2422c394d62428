"""A player that picks uniformly among its legal moves."""

import random

from host.search.player import Decision
from host.search.view import View
from propnet import Game, State


class RandomPlayer:
    def __init__(self, game: Game, *, seed: int | None = None) -> None:
        self._game = game
        self._random = random.Random(seed)

    def choose(self, state: State, role: str) -> Decision:
        return Decision(self._random.choice(self._game.legal_moves(state, role)))

    def choose_from(self, view: View) -> Decision:
        return Decision(self._random.choice(view.legal))
