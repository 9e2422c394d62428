"""How hard a check looks."""

from dataclasses import dataclass

from propnet.build.budget import Budget
from propnet.reasoner import DEPTH_LIMIT, PLAYOUT_STEPS


@dataclass(frozen=True)
class Settings:
    playouts: int = 1_000_000
    depth_limit: int = PLAYOUT_STEPS
    longer_limit: int | None = DEPTH_LIMIT  # for a second try, if the only fault is that games were cut
    seed: int = 0
    seconds: float = 60  # for the random games
    engine: str = "auto"
    # An author is waiting, and `logic` can stand in: so less time than `load` allows.
    budget: Budget = Budget(seconds=60)  # noqa: RUF009
