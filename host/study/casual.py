"""Casual play in many matches at once: try each legal move in a few random games, and make the best."""

import numpy as np
from numpy.typing import NDArray

from host.roles import player_seats
from host.scoring import Scale
from host.study.matches import Part
from host.study.plan import CASUAL_PLAYOUTS
from propnet import Game
from propnet.batch.lockstep import Turn
from propnet.support.bits import Numbers, Words

_PLAYOUTS_A_CALL = 1 << 15


def try_each_move(game: Game, part: Part, turn: Turn, ranks: Numbers) -> None:
    """An `Improver`."""
    for seat in player_seats(game):
        if not len(choosing := np.flatnonzero(turn.legal.counts[:, seat] > 1)):
            continue
        choices = turn.legal.counts[choosing]
        is_a_move = np.arange(choices[:, seat].max()) < choices[:, seat, np.newaxis]
        places, tried = np.nonzero(is_a_move)
        # If others move too, one draw of their moves would decide too much.
        draws = CASUAL_PLAYOUTS if ((choices > 1).sum(axis=1) > 1).any() else 1
        origins, totals = choosing[places], np.zeros(len(places))
        for _ in range(draws):
            joint = part.random.integers(choices)[places]
            joint[:, seat] = tried
            after = game.batch.advance(turn.rows[origins], turn.legal.pick(joint, origins))
            totals += _goal_sums(game, after, CASUAL_PLAYOUTS // draws, part)[:, seat]
        values = np.full(is_a_move.shape, -np.inf)
        # Twice a total is whole, so the noise only breaks ties.
        values[is_a_move] = 2 * totals + part.random.random(len(totals))
        ranks[choosing, seat] = values.argmax(axis=1)


def _goal_sums(game: Game, rows: Words, count: int, part: Part) -> NDArray[np.float64]:
    totals, size = [], _PLAYOUTS_A_CALL // count
    for start in range(0, len(rows), size):
        part.deadline.check()
        some = rows[start : start + size]
        sums = game.batch.playouts(some, count, seed=part.seed(), depth_limit=part.depth_limit)
        totals.append(sums.goal_sums + Scale.of(game).middle * sums.cut[:, np.newaxis])
    return np.concatenate(totals)
