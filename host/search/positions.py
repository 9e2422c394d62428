"""A game without a propnet, in the form that the tree and the solver take."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from host.search.budget import state_bytes
from propnet import Game, State
from propnet.batch.moves import LegalMoves, spread
from propnet.batch.packed import BatchView
from propnet.support.bits import Words

_MOST_LOGIC_MOVES = 1 << 18


class LogicPositions:
    """A `Positions`. A row is a state's serial number, and a move is its place among the legal ones."""

    most_moves, lanes = _MOST_LOGIC_MOVES, 1

    def __init__(self, game: Game) -> None:
        self._game = game
        self.move_offsets = np.zeros(0, np.int64)
        self.held_bytes = self._issued = 0
        self._numbers: dict[State, int] = {}
        self._states: dict[int, State] = {}

    def pack(self, states: Sequence[State]) -> Words:
        for state in states:
            if state not in self._numbers:
                self._hold(self._issued, state)
                self._issued += 1
        return np.array([self._numbers[state] for state in states], np.uint64).reshape(-1, 1)

    def unpack(self, rows: Words) -> list[State]:
        return [self._states[number] for number in rows[:, 0].tolist()]

    def view(self, rows: Words) -> BatchView:
        return self.view_of(self.unpack(rows))

    def view_of(self, states: Sequence[State]) -> BatchView:
        game, shape = self._game, (len(states), len(self._game.roles))
        view = BatchView(
            np.zeros(len(states), np.bool_), np.zeros(shape, np.uint64), np.zeros(shape, np.int64)
        )
        for index, state in enumerate(states):
            if game.is_terminal(state):
                view.terminal[index], view.goals[index] = True, game.goals(state)
            else:
                view.legal[index] = [len(game.legal_moves(state, role)) for role in game.roles]
        return view

    def advance(self, rows: Words, moves: NDArray[np.int64]) -> Words:
        joint_moves = [
            [self.move_names(row, role)[move] for role, move in enumerate(joint_move)]
            for row, joint_move in zip(rows, moves.tolist(), strict=True)
        ]
        return self.pack(list(map(self._game.next_state, self.unpack(rows), joint_moves)))

    def legal_moves(self, legal: Words) -> LegalMoves:
        counts = legal.astype(np.int64)
        return LegalMoves(spread(counts.ravel())[1], counts)

    def move_names(self, row: Words, role: int) -> Sequence[str]:
        return self._game.legal_moves(self._states[int(row[0])], self._game.roles[role])

    def keep_only(self, rows: Words) -> None:
        kept = {number: self._states[number] for number in rows[:, 0].tolist()}
        self._numbers, self._states, self.held_bytes = {}, {}, 0
        for number, state in kept.items():
            self._hold(number, state)

    def _hold(self, number: int, state: State) -> None:
        self._numbers[state], self._states[number] = number, state
        self.held_bytes += state_bytes(self._game, state)
