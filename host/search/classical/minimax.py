"""Minimax: every line to the horizon, with all other roles united against ours."""

from host.search.classical.lookahead import Lookahead
from propnet import State


class Minimax(Lookahead):
    """Roles that move at the same time as ours are taken to know its move."""

    def move_value(self, state: State, move: str, depth: int, to_beat: float = 0) -> float:
        joint_moves = self._joint_moves(state, move)
        return min([self._value(self._child(state, each), depth - 1) for each in joint_moves])

    def _value(self, state: State, depth: int) -> float:
        if (value := self._leaf_value(state, depth)) is not None:
            return value
        return max([self.move_value(state, move, depth) for move in self._own_moves(state)])
