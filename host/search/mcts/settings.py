"""All that can be tuned in a tree search, as one value."""

import math
from dataclasses import dataclass

from host.search.budget import MEMORY_BYTES
from propnet import ArgumentError
from propnet.playouts import DEPTH_LIMIT


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """Give one to `Search`. Rewards are scaled to run from 0 to 1, whatever the game's goals.

    >>> SearchSettings(exploration=1.0, memory=64 << 20).virtual_loss
    0.2
    """

    exploration: float = 0.5
    """UCB's constant, for leaves that get one playout each."""
    least_exploration_share: float = 0.5
    """A mean of many playouts varies less, so the constant shrinks with them, down to this share."""
    virtual_loss: float = 0.2
    """What a descent that is still out counts for, as a share of one that came back with nothing."""
    jitter: float = 0.5
    """Noise in UCB at simultaneous nodes. Without it, roles explore in step and meet few joint moves."""
    tree_share: float = 0.2
    """Against the clock, the share of the time for the tree's own work. Playouts get the rest."""
    overlapped_tree_share: float = 0.75
    """The same, when other threads or a board play out meanwhile."""
    memory: int = MEMORY_BYTES
    """The most bytes for the tree."""
    depth_limit: int = DEPTH_LIMIT
    """The most steps in a playout."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            may_be_zero = name in ("exploration", "least_exploration_share", "jitter", "memory")
            if not (0 <= value < math.inf and (value or may_be_zero)):
                wanted = "zero or more" if may_be_zero else "a positive number"
                raise ArgumentError(f"{name} must be {wanted}, not {value}")
