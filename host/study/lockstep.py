"""Many matches at once, a step at a time, on arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from host.search.goals import CUT_GOAL
from host.study.matches import Matches, Numbers, player_seats
from host.study.part import Part
from host.study.plan import PARTS
from propnet import Game
from propnet.cpu.bits import Words
from propnet.lint.positions import Positions, Sight

_PLAYOUTS_A_CALL = 1 << 15


@dataclass(frozen=True)
class Lockstep:
    """With `playouts`, a player tries each legal move in so many random games, and makes the best.

    Without, it moves at random.
    """

    game: Game
    playouts: int
    part: Part

    def play(self, count: int, trail: list[Words] | None = None) -> Matches:
        """`trail` gets, for each step, the states of the matches that were still going."""
        batch, seats = self.game.batch, player_seats(self.game)
        positions = Positions(batch)
        rows, going = positions.start.repeat(count, axis=0), np.arange(count)
        goals, finished = np.zeros((count, len(seats)), np.int64), np.zeros(count, np.bool_)
        lengths, branches, most = np.zeros(count, np.int64), [], 0.0
        for step in range(self.part.depth_limit + 1):
            self.part.mind_the_clock()
            sight = positions.look(rows)
            lengths[going] = step
            if (ended := ~sight.open).any():
                # This also raises the error for a state that the rules leave stuck.
                goals[going[ended]], finished[going[ended]] = batch.view(rows[ended]).goals[:, seats], True
                rows, going, sight = rows[~ended], going[~ended], Sight(*(each[~ended] for each in sight))
            if step == self.part.depth_limit or not len(going):
                break
            if trail is not None:
                trail.append(rows)
            joint_moves = sight.choices[:, seats].prod(axis=1, dtype=np.float64)
            branches.append(joint_moves.sum())
            most = max(most, float(joint_moves.max()))
            ranks = self.part.random.integers(sight.choices)
            for seat in seats if self.playouts else ():
                self._improve(ranks[:, seat], seat, rows, sight, positions)
            rows = batch.advance(rows, positions.moves(sight.legal, ranks))
        return Matches(goals, finished, lengths, np.array(branches), most, frozenset(positions.moves_seen()))

    def play_and_sample(self, count: int) -> tuple[Matches, Words]:
        """Also, for each match, a live state drawn from each of its `PARTS`."""
        trail: list[Words] = []
        matches, start = self.play(count, trail), self.game.batch.pack([self.game.initial_state])
        progress = (np.arange(PARTS) + self.part.random.random((count, PARTS))) / PARTS
        steps = (progress * matches.lengths[:, np.newaxis]).astype(np.int64)
        samples = np.tile(start, (count, PARTS, 1))
        for step, rows in enumerate(trail):
            going = np.flatnonzero(matches.lengths > step)
            places, parts = np.nonzero(steps[going] == step)
            samples[going[places], parts] = rows[places]
        return matches, samples

    def _improve(self, ranks: Numbers, seat: int, rows: Words, sight: Sight, positions: Positions) -> None:
        """Where `seat` has a choice, put the rank of its best move in `ranks`. It cannot see the others'."""
        choosing = np.flatnonzero(sight.choices[:, seat] > 1)
        if not len(choosing):
            return
        is_a_move = np.arange(sight.choices[:, seat].max()) < sight.choices[choosing, seat, np.newaxis]
        places, tried = np.nonzero(is_a_move)
        # If others move too, one draw of their moves would decide too much.
        draws = self.playouts if ((sight.choices[choosing] > 1).sum(axis=1) > 1).any() else 1
        origins, totals = choosing[places], np.zeros(len(places))
        for _ in range(draws):
            joint = self.part.random.integers(sight.choices[choosing])[places]
            joint[:, seat] = tried
            after = self.game.batch.advance(rows[origins], positions.moves(sight.legal[origins], joint))
            totals += self._goal_sums(after, self.playouts // draws, seat)
        values = np.full(is_a_move.shape, -np.inf)
        values[is_a_move] = totals + self.part.random.random(
            len(totals)
        )  # totals are whole, so this breaks ties
        ranks[choosing] = values.argmax(axis=1)

    def _goal_sums(self, rows: Words, count: int, seat: int) -> NDArray[np.int64]:
        totals, size = [], _PLAYOUTS_A_CALL // count
        for start in range(0, len(rows), size):
            self.part.mind_the_clock()
            sums = self.game.batch.playouts(
                rows[start : start + size],
                count,
                seed=self.part.seed(),
                depth_limit=self.part.depth_limit,
            )
            totals.append(sums.goal_sums[:, seat] + CUT_GOAL * sums.cut)
        return np.concatenate(totals)
