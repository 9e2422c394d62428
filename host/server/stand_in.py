"""The server's own choice of move, for when the player has none: flat Monte Carlo, in plain Python."""

import random
import threading
import time

from host.search.goals import CUT_GOAL
from propnet import Error, Game, State

_MOST_PLAYOUTS_A_MOVE = 100
_DEPTH_LIMIT = 500


class StandIn:
    """`best` may be read at any time, even while another thread is in `think`."""

    def __init__(self, game: Game, state: State, role: str, legal: tuple[str, ...], seed: int) -> None:
        self._game, self._state, self._seat = game, state, game.roles.index(role)
        self._random = random.Random(seed)
        self._goals: dict[str, list[int]] = {move: [] for move in self._random.sample(legal, len(legal))}

    @property
    def best(self) -> str:
        return max(self._goals, key=self._merit)

    def think(self, deadline: float, stop: threading.Event) -> None:
        for _ in range(_MOST_PLAYOUTS_A_MOVE if len(self._goals) > 1 else 0):
            for move, goals in self._goals.items():
                if (goal := self._play_out(move, deadline, stop)) is None:
                    return
                goals.append(goal)

    def _merit(self, move: str) -> float:
        goals = self._goals[move][:]
        return sum(goals) / len(goals) if goals else CUT_GOAL

    def _play_out(self, first: str, deadline: float, stop: threading.Event) -> int | None:
        """Step by step, since one playout of a large game can outlast the clock. None if stopped."""
        game, state = self._game, self._state
        try:
            for depth in range(_DEPTH_LIMIT):
                if stop.is_set() or time.monotonic() >= deadline:
                    return None
                moves = [self._random.choice(game.legal_moves(state, role)) for role in game.roles]
                if depth == 0:
                    moves[self._seat] = first
                state = game.next_state(state, moves)
                if game.is_terminal(state):
                    return game.goals(state)[self._seat]
        except Error:  # a fault of the rules on a line that the match may never take
            pass
        return CUT_GOAL
