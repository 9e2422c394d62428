"""The best way through a puzzle that is known, whoever found it."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from host.scoring import Scale
from host.search.analysis import Analysis
from propnet import Game, State


class BestLine:
    """The best way through a single-player game that has been seen."""

    def __init__(self, game: Game) -> None:
        self._game, self._scale = game, Scale.of(game)
        self.goal = self._scale.low  # a line must be worth more than this to be of interest
        self._next: dict[State, State] = {}

    @property
    def is_perfect(self) -> bool:
        return self.goal == self._scale.high

    def offer(self, states: Sequence[State]) -> None:
        """Consider a game that runs from the search's root to its end."""
        if (goal := self._game.goals(states[-1])[0]) > self.goal:
            # A state that comes twice keeps its last successor, which cuts the loop out.
            self.goal, self._next = goal, dict(itertools.pairwise(states))

    def move_root(self, state: State) -> None:
        if state not in self._next:
            self.goal, self._next = self._scale.low, {}

    def put_first(self, analysis: Analysis, state: State) -> Analysis:
        """Rank the line's next move first, with the line's goal, unless a better one is proven."""
        ((role, moves),) = analysis.moves.items()
        if state not in self._next or (moves[0].proven and round(moves[0].mean_goal or 0) > self.goal):
            return analysis
        chosen = next(
            each for each in moves if self._game.next_state(state, [each.move]) == self._next[state]
        )
        first = replace(chosen, mean_goal=float(self.goal), proven=chosen.proven or self.is_perfect)
        ranked = (first, *(each for each in moves if each is not chosen))
        return replace(analysis, moves={role: ranked}, solved=analysis.solved or self.is_perfect)
