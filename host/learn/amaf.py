"""All moves as first: a move is worth the mean result of the playouts in which it was played, at any time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from host.scoring import Scale
from propnet.batch.moves import LegalMoves
from propnet.batch.packed import PackedNet
from propnet.cpu.runtime.steered import Steering, move_sums
from propnet.playouts import PlayoutSums
from propnet.support.bits import Numbers, Words

# A move starts with this many playouts of its state's own mean.
_PRIOR_PLAYOUTS = 16


@dataclass(frozen=True, kw_only=True)
class CountedSums(PlayoutSums):
    move_counts: Numbers  # for each state and each of the net's moves
    move_goal_sums: Numbers  # likewise, of the move's own role


def counted_playouts(packed: PackedNet, rows: Words, count: int, seed: int, depth_limit: int) -> CountedSums:
    steering = Steering(np.ones(len(packed.moves)), statistics=True, per_state=True)
    report, programs, steps = packed.steered(
        np.ascontiguousarray(rows), count, seed, depth_limit, 1, steering
    )
    counts, goal_sums = move_sums(report, programs, len(packed.moves))
    totals, cut = report.tallies[:, :-1] @ programs.points, report.tallies[:, -1]
    return CountedSums(count, totals, cut, steps, move_counts=counts, move_goal_sums=goal_sums)


def amaf_rewards(sums: CountedSums, legal: LegalMoves, scale: Scale) -> NDArray[np.float64]:
    """For each arm."""
    states, roles = legal.owners()
    goals = sums.move_goal_sums[states, legal.moves] + _PRIOR_PLAYOUTS * scale.mean_goals(sums)[states, roles]
    means: NDArray[np.float64] = goals / (sums.move_counts[states, legal.moves] + _PRIOR_PLAYOUTS)
    return scale.to_unit(means)
