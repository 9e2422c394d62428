"""The walk over a game's states, breadth first, that the solver, Q-learning and the checks share."""

import math
from array import array
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np

from propnet.batch.moves import LegalMoves
from propnet.batch.packed import BatchView
from propnet.state import State
from propnet.support.bits import Flags, Numbers, Words

# More joint moves than any walk will make, and few enough that their sum cannot overflow.
_COUNTLESS = 2.0**40


class Positions(Protocol):
    """A game with its states as rows of words, and its moves as numbers."""

    move_offsets: Numbers
    """Where each role's bits start in a row of `legal`. If empty, a row has each role's count of moves."""
    most_moves: int  # in one state, for all roles together
    held_bytes: int  # the memory behind the rows

    @property
    def lanes(self) -> int:
        """How many states cost no more than one."""

    def pack(self, states: Sequence[State]) -> Words: ...

    def unpack(self, rows: Words) -> list[State]: ...

    def view(self, rows: Words) -> BatchView: ...

    def advance(self, rows: Words, moves: Numbers) -> Words: ...

    def legal_moves(self, legal: Words) -> LegalMoves:
        """Of a view's `legal`."""

    def move_names(self, row: Words, role: int) -> Sequence[str]:
        """The text of each number that a role's move may have in a state."""

    def keep_only(self, rows: Words) -> None:
        """No other row that was handed out will come back."""


class StateSpace:
    """States are numbered from 0 as they are found, and steps as `LegalMoves.joint` orders them."""

    def __init__(self, positions: Positions, start: Words, at_once: int = 4096) -> None:
        self._positions, self._at_once = positions, at_once
        self._rows = [start.tobytes()]
        self._numbers = {self._rows[0]: 0}
        self.targets = array("i")  # for each step that has been made
        self.first_steps = array("q", [0])  # for each state that has been expanded, and one more

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def expanded(self) -> int:
        return len(self.first_steps) - 1

    @property
    def steps(self) -> int:
        """The joint moves that are known, whether or not they have been made yet."""
        return self.first_steps[-1]

    def rows(self, first: int = 0, end: int | None = None) -> Words:
        return np.frombuffer(bytearray().join(self._rows[first:end]), np.uint64).reshape(
            -1, len(self._rows[0]) // 8
        )

    def children(self, number: int) -> Sequence[int]:
        return self.targets[self.first_steps[number] : self.first_steps[number + 1]]

    def explore(self, watch: Callable[[], None]) -> Iterator[tuple[BatchView, LegalMoves]]:
        """Expand every state, and yield what each batch of them is like. `watch` may raise to end that."""
        while len(rows := self.rows(self.expanded, self.expanded + self._at_once)):
            view = self._positions.view(rows)
            legal = self._positions.legal_moves(view.legal)
            self.expand(rows, legal, ~view.terminal, watch=watch)
            yield view, legal

    def expand(
        self,
        rows: Words,
        legal: LegalMoves,
        live: Flags,
        most_steps: float = math.inf,
        watch: Callable[[], None] = lambda: None,
    ) -> None:
        """Make each joint move of the next states to expand, until `most_steps` have been made in all."""
        with np.errstate(over="ignore"):
            joint_moves = np.where(live, legal.counts.prod(axis=1, dtype=np.float64), 0)
        bounds = np.append(self.steps, joint_moves.clip(max=_COUNTLESS).astype(np.int64)).cumsum()
        self.first_steps.extend(bounds[1:].tolist())
        watch()
        last = int(min(self.steps, most_steps))
        for first in range(len(self.targets), last, self._at_once):
            steps = np.arange(first, min(first + self._at_once, last))
            origins = np.searchsorted(bounds, steps, side="right") - 1
            after = self._positions.advance(rows[origins], legal.joint(origins, steps - bounds[origins]))
            for row in after.view(f"V{len(self._rows[0])}").ravel().tolist():
                self.targets.append(number := self._numbers.setdefault(row, len(self._rows)))
                if number == len(self._rows):
                    self._rows.append(row)
            watch()
