"""Every state that play can reach, and the steps between them."""

import itertools
import math
from array import array
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from host.search.positions import Positions
from propnet import State
from propnet.cpu.bits import Words


class StateSpace:
    """States are numbered as they are found, from 0."""

    def __init__(self, positions: Positions, start: State, batch: int) -> None:
        self._positions, self._batch = positions, batch
        self._rows = [positions.pack([start])[0].tobytes()]
        self._numbers = {self._rows[0]: 0}
        self._children = array("i")
        self._first_child = [0]
        self._shapes: dict[tuple[int, ...], tuple[int, ...]] = {}
        self.move_counts: list[tuple[int, ...]] = []
        """For each state and role."""
        self.goals: dict[int, tuple[int, ...]] = {}
        """For each terminal state."""

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def steps(self) -> int:
        """The joint moves that are known, whether or not they have been made yet."""
        return self._first_child[-1]

    def explore(self, watch: Callable[[], None]) -> None:
        """`watch` is called often, and may raise to end the work."""
        while (first := len(self.move_counts)) < len(self):
            rows = self._words(self._rows[first : first + self._batch])
            view, live = self._positions.view(rows), []
            for index, moves in enumerate(self._positions.legal_moves(view.legal)):
                counts = tuple(map(len, moves))
                if view.terminal[index]:
                    self.goals[first + index], counts = tuple(view.goals[index].tolist()), (0,)
                else:
                    live.append((index, moves))
                self.move_counts.append(self._shapes.setdefault(counts, counts))
                self._first_child.append(self.steps + math.prod(counts))
            watch()
            steps = ((index, *joint) for index, moves in live for joint in itertools.product(*moves))
            while some := list(itertools.islice(steps, self._batch)):
                table = np.array(some, np.int64)
                self._children.extend(self._number(self._positions.advance(rows[table[:, 0]], table[:, 1:])))
                watch()

    def children(self, number: int) -> Sequence[int]:
        """One for each joint move, with the last role's move changing fastest."""
        return self._children[self._first_child[number] : self._first_child[number + 1]]

    def state(self, number: int) -> State:
        return self._positions.unpack(self._words([self._rows[number]]))[0]

    def moves(self, number: int) -> list[list[str]]:
        """Each role's, in the order of `children`."""
        positions, rows = self._positions, self._words([self._rows[number]])
        (moves,) = positions.legal_moves(positions.view(rows).legal)
        return [[positions.move_names(rows[0], role)[move] for move in own] for role, own in enumerate(moves)]

    def _number(self, rows: Words) -> Iterator[int]:
        data, size = rows.tobytes(), rows[0].nbytes
        for start in range(0, len(data), size):
            row = data[start : start + size]
            number = self._numbers.setdefault(row, len(self._rows))
            if number == len(self._rows):
                self._rows.append(row)
            yield number

    def _words(self, rows: list[bytes]) -> Words:
        return np.frombuffer(bytearray().join(rows), np.uint64).reshape(len(rows), -1)
