"""What a player's process is told, and what it answers. Each order gets one reply, in turn.

Orders are pickled. Replies are lines of JSON, since a player's code is not trusted to send a pickle.
Times are on `time.monotonic`, which all processes of a machine share.
"""

from dataclasses import dataclass
from typing import TypeAlias

import msgspec

from host.players.conduct import FaultKind
from host.players.specs import GameSpec, PlayerSpec
from host.search.player import View
from propnet.state import State

MOST_REPLY_BYTES = 2**20


@dataclass(frozen=True)
class Prepare:
    """Import any code of the user's that the player names."""

    spec: PlayerSpec
    folder: str | None = None
    """Where to look for that code last."""


@dataclass(frozen=True)
class WarmUp:
    """Import and compile what any game needs, which takes seconds that no clock should pay for."""

    engine: str


@dataclass(frozen=True)
class Load:
    sheet: GameSpec


@dataclass(frozen=True)
class Begin:
    seed: int | None
    depth_limit: int
    needs_its_board: bool = True
    """If not, a board that cannot play this game leaves it to the CPU."""


@dataclass(frozen=True)
class Choose:
    state: State
    role: str
    deadline: float


@dataclass(frozen=True)
class ChooseFrom:
    """`Choose`, in a game that hides information: the state never reaches the player's process."""

    view: View


@dataclass(frozen=True)
class Ponder:
    """Think until the next order."""

    state: State
    role: str


@dataclass(frozen=True)
class End:
    """Let go of the game and the player."""


Order: TypeAlias = Prepare | WarmUp | Load | Begin | Choose | ChooseFrom | Ponder | End


class Done(msgspec.Struct, tag=True):
    move: str


class Failed(msgspec.Struct, tag=True):
    kind: FaultKind
    detail: str


class Note(msgspec.Struct, tag=True):
    """Something for the log, which answers no order."""

    text: str
