"""The server's own choice of move, for when the player has none: flat Monte Carlo, in plain Python."""

import threading
import time

from host.search.clock import Clock
from host.search.sampling import Sampler
from propnet import Error, State

_MOST_PLAYOUTS_A_MOVE = 100


class StandIn:
    """`best` may be read at any time, even while another thread is in `think`."""

    def __init__(self, sampler: Sampler, state: State, role: str, legal: tuple[str, ...]) -> None:
        self._sampler, self._state, self._seat = sampler, state, sampler.game.roles.index(role)
        self._goals: dict[str, list[float]] = {move: [] for move in sampler.random.sample(legal, len(legal))}

    @property
    def best(self) -> str:
        return max(self._goals, key=self._merit)

    def think(self, deadline: float, stop: threading.Event) -> None:
        clock = Clock(deadline - time.monotonic(), stop)
        for move in list(self._goals) * (_MOST_PLAYOUTS_A_MOVE if len(self._goals) > 1 else 0):
            if (goal := self._play_out(move, clock)) is None:
                break
            self._goals[move].append(goal)
        self._sampler.horizon.end_search(self._sampler.game)

    def _merit(self, move: str) -> float:
        goals = self._goals[move][:]
        return sum(goals) / len(goals) if goals else self._sampler.scale.middle

    def _play_out(self, first: str, clock: Clock) -> float | None:
        """None if the clock ran out."""
        sampler, game = self._sampler, self._sampler.game
        try:
            moves = [sampler.random.choice(game.legal_moves(self._state, role)) for role in game.roles]
            moves[self._seat] = first
            goals = sampler.mean_goals(game.next_state(self._state, moves), 1, clock)
        except Error:  # a fault of the rules on a line that the match may never take
            return sampler.scale.middle
        return None if goals is None else goals[self._seat]
