"""What a player knows, in the form of OpenSpiel's `PyObserver`."""

import itertools
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from host.adapters.turns import PastStep, Position, Turns


class _State(Protocol):
    position: Position


class Observer:
    """The fluents; or, where information is hidden, the player's own percepts and moves."""

    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self.tensor = np.zeros(len(turns.encoding.features), np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, state: _State, player: int) -> None:
        self.tensor[:] = self._turns.observation(state.position, player)

    def string_from(self, state: _State, player: int) -> str:
        flags = self._turns.observation(state.position, player)
        return " ".join(itertools.compress(self._turns.encoding.features, flags))


class Recaller:
    """The information state: all that the player has been told, a line or row for each step.

    Only a game that hides information has the tensor. In the others, the observation is the whole state.
    """

    def __init__(self, turns: Turns) -> None:
        self._encoding = encoding = turns.encoding
        self.tensor: NDArray[np.float32] | None = None
        self.dict: dict[str, NDArray[np.float32]] = {}
        if encoding.hidden:
            players, self._width = len(encoding.players), len(encoding.percepts) + len(encoding.actions)
            self.tensor = np.zeros(players + turns.max_steps * self._width, np.float32)
            self.dict = {
                "player": self.tensor[:players],
                "steps": self.tensor[players:].reshape(-1, self._width),
            }

    def set_from(self, state: _State, player: int) -> None:
        if self.tensor is None:
            return
        self.tensor[:] = 0
        self.dict["player"][player] = 1
        steps, position = self.dict["steps"], state.position
        for row, step in zip(steps, position.past, strict=False):
            row[:] = step.memories[player, : self._width]
        for action in _own_choice(position, player):
            steps[len(position.past), len(self._encoding.percepts) + action] = 1

    def string_from(self, state: _State, player: int) -> str:
        told = (self._told(step, player) for step in state.position.past)
        chosen = (f"chose {self._encoding.actions[each]}" for each in _own_choice(state.position, player))
        return "\n".join([self._encoding.players[player], *told, *chosen])

    def _told(self, step: PastStep, player: int) -> str:
        encoding = self._encoding
        if not encoding.hidden:
            return " ".join(encoding.batch.moves[move] for move in step.moves)
        percepts = itertools.compress(encoding.percepts, step.memories[player])
        return " ".join([encoding.batch.moves[step.moves[encoding.seats[player]]], "sees", *percepts])


def _own_choice(position: Position, player: int) -> list[int]:
    """The action, if any, that the player has chosen for a step that has not happened yet."""
    return [action for chooser, action in position.chosen if chooser == player]
