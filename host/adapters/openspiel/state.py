"""A position as an OpenSpiel state."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyspiel
from numpy.typing import ArrayLike

from host.adapters.turns import Position, Turns
from propnet import ArgumentError, IllegalMoveError, RuleError

_CHANCE, _SIMULTANEOUS, _TERMINAL = (
    int(each) for each in (pyspiel.PlayerId.CHANCE, pyspiel.PlayerId.SIMULTANEOUS, pyspiel.PlayerId.TERMINAL)
)


_ROUNDING = 5e-7  # rewards may be float32, and goals have up to six digits


class SpielState(pyspiel.State):  # type: ignore[misc]
    """OpenSpiel clones and serialises a state's `__dict__`, so what belongs to the game is kept in slots."""

    __slots__ = ("__dict__", "_is_simultaneous", "_is_zero_sum", "_turns")

    def __init__(self, game: pyspiel.Game, turns: Turns, *, simultaneous: bool, zero_sum: bool) -> None:
        super().__init__(game)
        self._turns, self._is_simultaneous, self._is_zero_sum = turns, simultaneous, zero_sum
        self.position: Position = turns.start

    def __str__(self) -> str:
        encoding = self._turns.encoding
        chosen = (
            f"{encoding.players[who]} chose {encoding.actions[what]}" for who, what in self.position.chosen
        )
        return "\n".join([self._turns.fluents(self.position), *chosen])

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.get_game(), self.serialize())

    def __deepcopy__(self, memo: object) -> pyspiel.State:
        return self.clone()

    def current_player(self) -> int:
        if self.position.waiting:
            return _SIMULTANEOUS if self._is_simultaneous else self.position.waiting[0]
        return _TERMINAL if self.position.is_over else _CHANCE

    def is_terminal(self) -> bool:
        return self.position.is_over

    def returns(self) -> list[float]:
        if self._is_zero_sum and self.position.terminated and not cancel(self.position.rewards):
            raise RuleError(
                f"{self._turns.encoding.game.name} is registered as zero-sum, but has ended with the returns "
                f"{self.position.rewards} in the state {self}; register it with zero_sum=False"
            )
        return list(self.position.rewards)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [(outcome, 1 / len(self.position.outcomes)) for outcome in self.position.outcomes]

    def _legal_actions(self, player: int) -> Sequence[int]:
        if player == _SIMULTANEOUS:
            return range(math.prod(map(len, self.position.legal)))
        return self.position.legal[player]

    def _apply_action(self, action: int) -> None:
        player = self.current_player()
        if player == _TERMINAL:
            raise IllegalMoveError(f"{self._turns.encoding.game.name}: the game is over")
        if player == _CHANCE:
            self.position = self._turns.after_outcome(self.position, action)
        else:
            actions = self._unflattened(action) if player == _SIMULTANEOUS else [action]
            self.position = self._turns.after_actions(self.position, actions)

    def _apply_actions(self, actions: list[int]) -> None:
        if self.current_player() != _SIMULTANEOUS or len(actions) != len(self.position.legal):
            raise ArgumentError("apply_actions takes one action for each player, at a simultaneous node")
        self.position = self._turns.after_actions(self.position, actions)

    def _action_to_string(self, player: int, action: int) -> str:
        encoding = self._turns.encoding
        if player == _SIMULTANEOUS:
            return " ".join(encoding.actions[each] for each in self._unflattened(action))
        terms = encoding.outcomes if player == _CHANCE else encoding.actions
        return terms[action] if 0 <= action < len(terms) else f"<no action {action}>"

    def _unflattened(self, joint: int) -> list[int]:
        """OpenSpiel numbers joint actions with a digit for each player, the first player's lowest."""
        if joint not in self._legal_actions(_SIMULTANEOUS):
            raise IllegalMoveError(f"{self._turns.encoding.game.name}: there is no joint action {joint} here")
        actions = []
        for legal in self.position.legal:
            joint, digit = divmod(joint, len(legal))
            actions.append(legal[digit])
        return actions


def _restore(game: pyspiel.Game, serialized: str) -> pyspiel.State:
    return game.deserialize_state(serialized)


def cancel(rewards: ArrayLike) -> bool:
    """Whether the players' rewards, along the last axis, all add up to zero."""
    return bool((np.abs(np.sum(rewards, axis=-1)) < _ROUNDING).all())
