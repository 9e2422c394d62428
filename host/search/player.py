"""What a match asks of a player, and what the built-in players have in common."""

from __future__ import annotations

import random
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from threading import Event
from typing import Protocol, runtime_checkable

from host.search.analysis import Analysis
from propnet import ArgumentError, Game, State
from propnet.gdl.kif import normal_form
from propnet.support.deadline import Deadline

_DEFAULT_SECONDS = 1.0
_LEAST_SECONDS, _MOST_SECONDS = 1e-9, 1e9
# To wind a search up and rank the moves.
_RESERVE_SECONDS = 0.002

Experience = tuple[str, frozenset[str]]


@dataclass(frozen=True)
class View:
    role: str
    history: tuple[Experience, ...]
    """For each step so far: the role's own move, and its percepts."""
    legal: tuple[str, ...]
    """The role's legal moves now. GDL-II's rules must let it work these out, so they tell it nothing new."""
    deadline: float | None = None
    """When the move is due, on `time.monotonic`, in a match with clocks."""


@dataclass(frozen=True)
class Decision:
    move: str
    analysis: Analysis | None = None
    """The search behind the move, if there was one."""


class Player(Protocol):
    def choose(self, state: State, role: str) -> Decision:
        """Pick a legal move. A match asks every role at every step, even when its move is forced."""


@runtime_checkable
class Perceiver(Protocol):
    """A player that can take a seat in a game that hides information."""

    def choose_from(self, view: View) -> Decision:
        """Pick one of `view.legal`."""


@runtime_checkable
class Thinker(Player, Protocol):
    """A player that can keep to a clock. One thread at a time may call it."""

    def choose_by(self, state: State, role: str, deadline: float, stop: Event) -> Decision:
        """Pick a legal move by `deadline`, on `time.monotonic`, or soon after `stop` is set.

        The limits that the player was made with apply too.
        """

    def ponder(self, state: State, role: str, stop: Event) -> None:
        """Think about a live state, to the profit of later choices, and return when `stop` is set."""


class TimedPlayer(ABC):
    """A `Thinker`. With no `seconds` and no other limit, `choose` takes a second."""

    def __init__(self, game: Game, seconds: float | None, *, has_other_limit: bool) -> None:
        self._game, self._seconds, self._has_other_limit = game, seconds, has_other_limit

    @property
    def _usual_seconds(self) -> float | None:
        return self._seconds or (None if self._has_other_limit else _DEFAULT_SECONDS)

    def choose(self, state: State, role: str) -> Decision:
        return self._choose(state, role, Deadline(self._usual_seconds))

    def choose_by(self, state: State, role: str, deadline: float, stop: Event) -> Decision:
        seconds = max(deadline - time.monotonic() - _RESERVE_SECONDS, _LEAST_SECONDS)
        return self._choose(state, role, Deadline(min(seconds, self._seconds or _MOST_SECONDS), stop))

    def ponder(self, state: State, role: str, stop: Event) -> None:
        """Only a player that keeps what it learns has a use for the time."""
        return

    @abstractmethod
    def _search(self, state: State, role: str, deadline: Deadline) -> Decision:
        """Choose among several moves. `role` is spelt as in the sheet."""

    def _choose(self, state: State, role: str, deadline: Deadline) -> Decision:
        game = self._game
        moves = game.legal_moves(state, role)
        if len(moves) == 1:
            return Decision(moves[0])
        if game.is_terminal(state):
            raise ArgumentError("the game is over in this state, so there is nothing to search")
        declared = next(name for name in game.roles if normal_form(name) == normal_form(role))
        return self._search(state, declared, deadline)


class RandomPlayer:
    def __init__(self, game: Game, *, seed: int | None = None) -> None:
        self._game = game
        self._random = random.Random(seed)

    def choose(self, state: State, role: str) -> Decision:
        return Decision(self._random.choice(self._game.legal_moves(state, role)))

    def choose_from(self, view: View) -> Decision:
        return Decision(self._random.choice(view.legal))
