"""How much a search may spend."""

import math
from dataclasses import dataclass

from propnet import ArgumentError, Game, State

MEMORY_BYTES = 256 << 20
# Each step of the minimax family takes up to six of the thousand frames that Python allows.
MOST_DEPTH = 128
# How large a game is solved, unless the caller says otherwise. It may have this many joint moves a state.
MOST_STATES, MOST_SECONDS, STEPS_PER_STATE = 1_000_000, 120.0, 50


@dataclass(frozen=True, kw_only=True)
class Budget:
    """A limit for one move: in seconds, in playouts, or both, when the first one reached ends the search.

    With playouts alone, a seed fixes the search on any machine.

    >>> Budget(playouts=10_000)
    Budget(seconds=None, playouts=10000)
    """

    seconds: float | None = None
    playouts: int | None = None

    def __post_init__(self) -> None:
        if self.seconds is None and self.playouts is None:
            raise ArgumentError("a budget needs seconds or playouts")
        if self.seconds is not None and not 0 < self.seconds < math.inf:
            raise ArgumentError(f"seconds must be a positive number, not {self.seconds}")
        if self.playouts is not None and self.playouts < 1:
            raise ArgumentError(f"playouts must be at least 1, not {self.playouts}")


def state_bytes(game: Game, state: State) -> int:
    """Roughly what Python takes to hold the state."""
    return 1000 + 64 * len(game.fluents(state))
