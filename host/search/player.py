"""What a match asks of a player."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from host.search.analysis import Analysis

if TYPE_CHECKING:
    from threading import Event

    from host.search.view import View
    from propnet import State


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
