"""Many games at once, a step at a time, with moves that the caller chooses."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from propnet.batch.moves import LegalMoves
from propnet.batch.packed import BatchView, PackedNet
from propnet.support.bits import Numbers, Words


class Turn(NamedTuple):
    """The games that are still going after `depth` steps."""

    depth: int
    games: Numbers  # their places among those that started
    rows: Words
    legal: LegalMoves


class Ply(NamedTuple):
    turn: Turn
    after: Words
    view: BatchView  # of `after`


Policy = Callable[[Turn], Numbers]  # gives a legal move for each game and role


def lockstep(packed: PackedNet, rows: Words, policy: Policy, depth_limit: int) -> Iterator[Ply]:
    """Play a game from each row, until all have ended or have had `depth_limit` steps."""
    games, view = np.arange(len(rows)), packed.view(rows)
    for depth in range(depth_limit):
        if not len(live := np.flatnonzero(~view.terminal)):
            return
        games, legal = games[live], packed.legal_moves(view.legal.take(live, axis=0))
        turn = Turn(depth, games, rows.take(live, axis=0), legal)
        rows = packed.advance(turn.rows, policy(turn))
        yield Ply(turn, rows, view := packed.view(rows))
