"""Expectiminimax: minimax in which the role named `random` moves by chance."""

import functools
import itertools
from statistics import fmean

from host.search.chance import chance_role
from host.search.classical.minimax import Minimax
from propnet import State


class Expectiminimax(Minimax):
    """Chance moves last, so that no role knows its move. Values are kept, as outcomes often coincide."""

    @functools.cached_property
    def _table(self) -> dict[State, tuple[float, int, bool]]:
        """Each state's value, the depth that it was searched to, and whether it rests on the horizon."""
        return {}

    def move_value(self, state: State, move: str, depth: int, to_beat: float = 0) -> float:
        chance = chance_role(self._game)
        if chance is None or chance == self._role:
            return super().move_value(state, move, depth)
        choices, seat = self._choices(state, move), self._game.roles.index(chance)
        outcomes, means = choices.pop(seat), []
        for players in itertools.product(*choices):
            values = []
            for outcome in outcomes:
                child = self._child(state, (*players[:seat], outcome, *players[seat:]))
                values.append(self._value(child, depth - 1))
            means.append(fmean(values))
        return min(means)

    def _value(self, state: State, depth: int) -> float:
        if known := self._table.get(state):
            value, searched, guessed = known
            if searched == depth or (searched < depth and not guessed):
                self.guesses += guessed
                return value
        guesses = self.guesses
        value = super()._value(state, depth)
        if len(self._table) >= self._table_room:
            self._table.clear()
        self._table[state] = value, depth, self.guesses > guesses
        return value
