"""What a match demands of a player, and the ways in which a player fails."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from propnet import Error
from propnet.gdl.kif import normal_form

GRACE_SECONDS = 1.0  # a move that is this much past the play clock still counts, as in the reference manager


@dataclass(frozen=True)
class Clocks:
    """Seconds to get ready, and for each move."""

    start: float = 10.0
    play: float = 1.0


FaultKind = Literal["crash", "timeout", "illegal", "refusal", "connection"]


class PlayerError(Error):
    """A player broke off, overran its clock or broke the rules."""

    def __init__(self, kind: FaultKind, detail: str) -> None:
        super().__init__(kind, detail)
        self.kind, self.detail = kind, detail

    def __str__(self) -> str:
        return self.detail


def legal_move(legal: Iterable[str], role: str, answer: str) -> str:
    """A player's answer as the sheet spells it."""
    normal = normal_form(answer)
    for move in legal:
        if move.lower() == normal:
            return move
    raise PlayerError("illegal", f"{answer[:200]!r} is not a legal move for {role}")
