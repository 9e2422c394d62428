"""What is kept of many matches, however they were played."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from host.search.chance import chance_seat
from propnet import Game

Numbers = NDArray[np.int64]
Flags = NDArray[np.bool_]


def player_seats(game: Game) -> list[int]:
    return [seat for seat in range(len(game.roles)) if seat != chance_seat(game)]


@dataclass(frozen=True)
class Matches:
    goals: Numbers
    """For each match and player; zero in an unfinished match."""
    finished: Flags
    lengths: Numbers
    branches: NDArray[np.float64]
    """For each step, the players' joint moves, summed over the matches that got so far."""
    most_branches: float
    offered: frozenset[tuple[str, str]]
    """Each role and move that was ever legal."""

    def __len__(self) -> int:
        return len(self.lengths)

    @staticmethod
    def joined(parts: Sequence[Matches]) -> Matches:
        branches = np.zeros(max(len(part.branches) for part in parts))
        for part in parts:
            branches[: len(part.branches)] += part.branches
        return Matches(
            np.concatenate([part.goals for part in parts]),
            np.concatenate([part.finished for part in parts]),
            np.concatenate([part.lengths for part in parts]),
            branches,
            max(part.most_branches for part in parts),
            frozenset().union(*(part.offered for part in parts)),
        )
