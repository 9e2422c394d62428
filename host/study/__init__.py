"""What a game's designer wants to know of it, measured by playing it. The stable face is `propnet study`."""

from dataclasses import dataclass

SECONDS_PER_EFFORT = 90.0
FEWEST_PLAYOUTS, MOST_PLAYOUTS = 64, 1 << 20


@dataclass(frozen=True, kw_only=True)
class StudySettings:
    effort: float = 1.0  # scales the number of matches
    playouts: int | None = None  # What a skilled player spends on a move. By default, what the effort allows.
    seconds: float = SECONDS_PER_EFFORT  # The time for each game. It changes no result unless it runs out.
    depth_limit: int | None = None  # by default, what the game needs
    seed: int = 0
