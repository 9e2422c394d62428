"""The time that a match allows."""

from dataclasses import dataclass

GRACE_SECONDS = 1.0
"""A move that is this much past the play clock still counts, as in the reference manager."""


@dataclass(frozen=True)
class Clocks:
    """Seconds to get ready, and for each move."""

    start: float = 10.0
    play: float = 1.0
