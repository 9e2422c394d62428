"""A puzzle as the ways of planning see it: states as rows, moves as numbers, and the line to beat."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from host.search.puzzle.line import BestLine
from propnet import Game, State
from propnet.circuit.latches import Structure
from propnet.support.bits import Flags, Numbers, Words, flags_of, to_members, words_for

_MOST_STEPS_FOLLOWED = 16


class Outlook(NamedTuple):
    """Of some states. One where the rules are at fault is not live, and has no goal."""

    live: Flags
    legal: Words
    goals: NDArray[np.float64]  # minus infinity unless the game is over


@dataclass
class Task:
    game: Game
    line: BestLine
    structure: Structure
    depth_limit: int
    root: State

    def __post_init__(self) -> None:
        self.packed = self.game.packed
        self.circuit = self.packed.rules.circuit
        self.gates = self.circuit.size
        scores = [goal.score for goal in self.packed.rules.vocabulary.goals]
        self.scores = np.array([-np.inf if score is None else score for score in scores], np.float64)
        self.start = self.packed.pack([self.root])
        self.played: list[int] = []  # from the start to the root

    @property
    def root_row(self) -> Words:
        return self.packed.pack([self.root])

    def look(self, rows: Words) -> Outlook:
        words, legal_words = self.packed.engine.observe(rows), words_for(len(self.packed.moves))
        is_over, legal = words[:, -1] != 0, words[:, :legal_words]
        goals = np.full(len(rows), -np.inf)
        if is_over.any():
            held = flags_of(words[is_over, legal_words:-1], len(self.scores))
            scores = np.where(held, self.scores, -np.inf).max(axis=1, initial=-np.inf)
            goals[is_over] = np.where(held.sum(axis=1) == 1, scores, -np.inf)
        return Outlook(~is_over & legal.any(axis=1), legal, goals)

    def children(self, row: Words, moves: Numbers) -> Words:
        """Of one state, whether or not the moves are legal."""
        return self.packed.advance(row.repeat(len(moves), axis=0), moves[:, np.newaxis])

    def offer(self, moves: Iterable[int]) -> None:
        """A plan from the root."""
        self.line.offer_moves(self.root, map(self.packed.moves.__getitem__, moves))

    def follow(self, state: State) -> bool:
        """Make the state the root, if one move leads there, and then only forced ones. Say whether."""
        rows, target = self.root_row, self.packed.pack([state])
        firsts = np.array(to_members(self.look(rows).legal[0]), np.int64)
        rows, paths = self.children(rows, firsts), firsts[:, np.newaxis]
        while len(rows) and paths.shape[1] <= _MOST_STEPS_FOLLOWED:
            if (arrived := (rows == target).all(axis=1)).any():
                self.root = state
                self.played += paths[arrived.argmax()].tolist()
                return True
            outlook = self.look(rows)
            forced = outlook.live & (np.bitwise_count(outlook.legal).sum(axis=1) == 1)
            moves = self.packed.legal_moves(outlook.legal[forced]).moves[:, np.newaxis]
            rows, paths = self.packed.advance(rows[forced], moves), np.hstack((paths[forced], moves))
        return False
