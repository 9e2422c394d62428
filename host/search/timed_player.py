"""What the searching players have in common: their limits, and forced moves."""

import time
from abc import ABC, abstractmethod
from threading import Event

from host.search.clock import Clock
from host.search.player import Decision
from propnet import ArgumentError, Game, State
from propnet.gdl.kif import normal_form

_DEFAULT_SECONDS = 1.0
_LEAST_SECONDS, _MOST_SECONDS = 1e-9, 1e9
# To wind a search up and rank the moves.
_RESERVE_SECONDS = 0.002


class TimedPlayer(ABC):
    """A `Thinker`. With no `seconds` and no other limit, `choose` takes a second."""

    def __init__(self, game: Game, seconds: float | None, *, has_other_limit: bool) -> None:
        self._game, self._seconds, self._has_other_limit = game, seconds, has_other_limit

    @property
    def _usual_seconds(self) -> float | None:
        return self._seconds or (None if self._has_other_limit else _DEFAULT_SECONDS)

    def choose(self, state: State, role: str) -> Decision:
        return self._choose(state, role, Clock(self._usual_seconds))

    def choose_by(self, state: State, role: str, deadline: float, stop: Event) -> Decision:
        seconds = max(deadline - time.monotonic() - _RESERVE_SECONDS, _LEAST_SECONDS)
        return self._choose(state, role, Clock(min(seconds, self._seconds or _MOST_SECONDS), stop))

    def ponder(self, state: State, role: str, stop: Event) -> None:
        """Only a player that keeps what it learns has a use for the time."""
        return

    @abstractmethod
    def _search(self, state: State, role: str, clock: Clock) -> Decision:
        """Choose among several moves. `role` is spelt as in the sheet."""

    def _choose(self, state: State, role: str, clock: Clock) -> Decision:
        game = self._game
        moves = game.legal_moves(state, role)
        if len(moves) == 1:
            return Decision(moves[0])
        if game.is_terminal(state):
            raise ArgumentError("the game is over in this state, so there is nothing to search")
        declared = next(name for name in game.roles if normal_form(name) == normal_form(role))
        return self._search(state, declared, clock)
