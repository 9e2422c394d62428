"""Alpha-beta: minimax's value, without the lines that cannot change it."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from host.search.classical.lookahead import Lookahead
from propnet import State

JointMove = tuple[str, ...]


class _Entry(NamedTuple):
    depth: int
    low: float
    high: float
    guessed: bool
    """Whether the bounds rest on the horizon. If not, they hold for any greater depth too."""
    best: JointMove | None
    """Our best move and its best answer, to be tried first next time."""

    def answers(self, depth: int, alpha: float, beta: float) -> bool:
        applies = self.depth == depth or (self.depth < depth and not self.guessed)
        return applies and (self.low == self.high or self.low >= beta or self.high <= alpha)


class AlphaBeta(Lookahead):
    """A value at or beyond an edge of the window from `alpha` to `beta` is only a bound."""

    @functools.cached_property
    def _table(self) -> dict[State, _Entry]:
        return {}

    def move_value(self, state: State, move: str, depth: int, to_beat: float) -> float | None:
        if to_beat == self.scale.high:
            return None
        value, _ = self._answer(state, move, depth, to_beat, self.scale.high, None)
        return value if value > to_beat or value == self.scale.low else None

    def _value(self, state: State, depth: int, alpha: float, beta: float) -> float:
        known = self._table.get(state)
        if known and known.answers(depth, alpha, beta):
            self.guesses += known.guessed
            return known.high if known.high <= alpha else known.low
        guesses, best = self.guesses, None
        if (value := self._leaf_value(state, depth)) is not None:
            low = high = value
        else:
            value, hint = -math.inf, known.best if known else None
            for move in sorted(self._own_moves(state), key=lambda each: not hint or each != hint[self._seat]):
                worth, answer = self._answer(state, move, depth, max(alpha, value), beta, hint)
                if worth > value:
                    value, best = worth, answer
                if value >= beta:
                    break
            low = value if value > alpha else self.scale.low
            high = value if value < beta else self.scale.high
        if len(self._table) >= self._table_room:
            self._table.clear()
        self._table[state] = _Entry(depth, low, high, self.guesses > guesses, best)
        return value

    def _answer(
        self, state: State, move: str, depth: int, alpha: float, beta: float, hint: JointMove | None
    ) -> tuple[float, JointMove]:
        """The worst that the other roles can do to `move`."""
        value = math.inf
        worst: JointMove = ()
        for joint_move in self._answers(state, move, hint):
            worth = self._value(self._child(state, joint_move), depth - 1, alpha, min(beta, value))
            if worth < value:
                value, worst = worth, joint_move
            if value <= max(alpha, self.scale.low):
                break
        return value, worst

    def _answers(self, state: State, move: str, hint: JointMove | None) -> Iterator[JointMove]:
        if hint is None:
            return self._joint_moves(state, move)
        first = (*hint[: self._seat], move, *hint[self._seat + 1 :])
        return itertools.chain([first], (each for each in self._joint_moves(state, move) if each != first))
