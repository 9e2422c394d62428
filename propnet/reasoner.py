"""What `Game` asks of an engine, one state at a time. Terms are text, as the sheet spells them."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from propnet.state import State

# The steps after which a playout is cut, unless the game is known to need more; and those of a whole match.
PLAYOUT_STEPS, DEPTH_LIMIT = 500, 10_000


class Tally(NamedTuple):
    """Sums over some playouts. Those that are cut add steps, but no goals."""

    played: int
    goal_sums: tuple[int, ...]
    cut: int
    steps: int


class Reasoner(Protocol):
    roles: tuple[str, ...]
    initial_state: State
    hides_information: bool

    @property
    def engine(self) -> str: ...

    def spelled(self, fluent: str) -> str | None:
        """The sheet's spelling of a fluent given in any, or None if no state can have it."""

    def is_terminal(self, state: State) -> bool: ...

    def legal(self, state: State, seat: int) -> tuple[str, ...]: ...

    def goals(self, state: State) -> Sequence[Sequence[str]]:
        """All the goals of each role, be there none or many."""

    def advance(self, state: State, moves: Sequence[str]) -> State:
        """The moves are legal; that is not checked."""

    def percepts(self, state: State, moves: Sequence[str]) -> tuple[frozenset[str], ...]:
        """What `sees` gives each role, in a game that hides information. The moves are legal."""
