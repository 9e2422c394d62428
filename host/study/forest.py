"""Skilled play in many matches at once: decoupled UCT with proofs, in a small tree for each decision.

The `mcts` player fills the engine's lanes from one large tree. At the budgets that hundreds of matches allow,
it leaves most of them empty. Here each lane has a tree of its own, and all grow by a node at a time.
"""

import numpy as np
from numpy.typing import NDArray

from host.scoring import Scale
from host.search.chance import chance_seat
from host.study import forest_loops as loops
from host.study.lockstep import Turn
from host.study.matches import Numbers, player_seats
from host.study.part import Part
from host.study.plan import PLAYOUTS_A_LEAF
from propnet import Game
from propnet.cpu.bits import Words, to_flags

_MOST_NODES = 1 << 20


def search(game: Game, budgets: Numbers, part: Part, turn: Turn) -> None:
    """A policy. `budgets` has the playouts a move for each match and player; with 0 it stays random."""
    seats = np.array(player_seats(game))
    due = np.where(turn.sight.choices[:, seats] > 1, budgets[turn.matches], 0)
    for playouts in np.unique(due[due > 0]).tolist():
        places, players = np.nonzero(due == playouts)
        leaves = playouts // PLAYOUTS_A_LEAF
        most = max(_MOST_NODES // leaves, 1)
        for start in range(0, len(places), most):
            some, roles = places[start : start + most], seats[players[start : start + most]]
            turn.ranks[some, roles] = _Forest(game, turn.rows[some], leaves, part).best_ranks(roles)


class _Forest:
    def __init__(self, game: Game, roots: Words, leaves: int, part: Part) -> None:
        self._batch, self._trees, self._leaves, self._part = game.batch, len(roots), leaves, part
        self._scale = Scale.of(game)
        size, chance = len(roots) * (leaves + 1) + 1, chance_seat(game)
        self._arrays = loops.Arrays(
            np.zeros(size, loops.NODE),
            np.zeros((size, len(game.roles)), loops.SEAT),
            np.zeros(size, loops.ARM),
            loops.NONE if chance is None else chance,
        )
        self._states = np.empty((size, roots.shape[1]), np.uint64)
        self._nodes = self._arms = 0
        self._arrays.nodes["parent"][: len(roots)] = loops.NONE
        self._attach(roots)

    def best_ranks(self, roles: Numbers) -> Numbers:
        for _ in range(self._leaves):
            self._part.mind_the_clock()
            nodes, seats, arms, _ = self._arrays
            new = slice(self._nodes, loops.descend(self._arrays, self._trees, self._nodes, self._part.seed()))
            if new.start < new.stop:
                moves = arms["move"][seats["arm_in"][new]].astype(np.int64)
                self._attach(self._batch.advance(self._states[nodes["parent"][new]], moves))
            elif nodes["proven"][: self._trees].all():
                break
        ranks = np.zeros(self._trees, np.int64)
        loops.choose(self._arrays, roles, ranks, self._part.seed())
        return ranks

    def _attach(self, rows: Words) -> None:
        batch, view = self._batch, self._batch.view(rows)
        legal = to_flags(view.legal)[:, : len(batch.moves)]
        counts = np.add.reduceat(legal, batch.move_offsets[:-1], axis=1, dtype=np.int64)
        moves = np.flatnonzero(legal.view(np.bool_)) % len(batch.moves)
        if self._arms + len(moves) > len(self._arrays.arms):
            arms = np.zeros(4 * (self._arms + len(moves)), loops.ARM)
            arms.view(np.uint8)[: self._arrays.arms.nbytes] = self._arrays.arms.view(np.uint8)
            self._arrays = self._arrays._replace(arms=arms)
        goals = self._mean_goals(rows)
        loops.attach(self._arrays, self._nodes, self._arms, view.terminal, goals, moves, counts)
        self._states[self._nodes : self._nodes + len(rows)] = rows
        self._nodes, self._arms = self._nodes + len(rows), self._arms + len(moves)

    def _mean_goals(self, rows: Words) -> NDArray[np.float64]:
        part = self._part
        sums = self._batch.playouts(rows, PLAYOUTS_A_LEAF, seed=part.seed(), depth_limit=part.depth_limit)
        means = (sums.goal_sums + self._scale.middle * sums.cut[:, np.newaxis]) / PLAYOUTS_A_LEAF
        rewards: NDArray[np.float64] = self._scale.to_unit(means)
        return rewards
