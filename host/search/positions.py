"""How the tree and the solver see a game: states as rows of words, and moves as numbers."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from host.search.footprint import state_bytes
from propnet import Game, State
from propnet.batch import Batch, View
from propnet.cpu.bits import Words, to_flags

_MOST_LOGIC_MOVES = 1 << 18


class Positions(Protocol):
    move_offsets: NDArray[np.int64]
    """As in `Graph`."""
    most_moves: int
    """In one state, for all roles together."""
    held_bytes: int
    """The memory behind the rows."""

    def pack(self, states: Sequence[State]) -> Words: ...

    def unpack(self, rows: Words) -> list[State]: ...

    def view(self, rows: Words) -> View: ...

    def advance(self, rows: Words, moves: NDArray[np.int64]) -> Words: ...

    def legal_moves(self, legal: Words) -> Iterator[list[Sequence[int]]]:
        """For each row of a view's `legal`, each role's moves."""

    def move_names(self, row: Words, role: int) -> Sequence[str]:
        """The text of each number that a role's move may have in a state."""

    def keep_only(self, rows: Words) -> None:
        """No other row that was handed out will come back."""


class NetPositions:
    """A propnet's rows hold the whole state."""

    held_bytes = 0

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.move_offsets, self.most_moves = batch.move_offsets, len(batch.moves)

    def pack(self, states: Sequence[State]) -> Words:
        return self._batch.pack(states)

    def unpack(self, rows: Words) -> list[State]:
        return self._batch.unpack(rows)

    def view(self, rows: Words) -> View:
        return self._batch.view(rows)

    def advance(self, rows: Words, moves: NDArray[np.int64]) -> Words:
        return self._batch.advance(rows, moves)

    def legal_moves(self, legal: Words) -> Iterator[list[Sequence[int]]]:
        offsets = self.move_offsets.tolist()
        for flags in to_flags(legal):
            moves = flags.nonzero()[0].tolist()
            ends = [bisect.bisect_left(moves, offset) for offset in offsets]
            yield [moves[first:end] for first, end in itertools.pairwise(ends)]

    def move_names(self, row: Words, role: int) -> Sequence[str]:
        return self._batch.moves

    def keep_only(self, rows: Words) -> None:
        pass


class LogicPositions:
    """Without a propnet, a row is a state's serial number, and a move is its place among the legal ones."""

    most_moves = _MOST_LOGIC_MOVES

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

    def view(self, rows: Words) -> View:
        game, shape = self._game, (len(rows), len(self._game.roles))
        view = View(np.zeros(len(rows), np.bool_), np.zeros(shape, np.uint64), np.zeros(shape, np.int64))
        for index, state in enumerate(self.unpack(rows)):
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

    def legal_moves(self, legal: Words) -> Iterator[list[Sequence[int]]]:
        return (list(map(range, counts)) for counts in legal.tolist())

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
