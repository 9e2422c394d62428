"""What one role knows of a match that hides information."""

from dataclasses import dataclass

Turn = tuple[str, frozenset[str]]


@dataclass(frozen=True)
class View:
    role: str
    history: tuple[Turn, ...]
    """For each step so far: the role's own move, and its percepts."""
    legal: tuple[str, ...]
    """The role's legal moves now. GDL-II's rules must let it work these out, so they tell it nothing new."""
    deadline: float | None = None
    """When the move is due, on `time.monotonic`, in a match with clocks."""
