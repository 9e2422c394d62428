"""The table: what each role expects from each of its moves, in each state."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from host.learn.choices import Choices, Numbers
from host.learn.model import ABSENT, Flags, Values, places
from host.learn.tabular.space import Space
from host.scoring import Scale
from propnet.batch import Batch
from propnet.cpu.bits import Words, to_flags, words_for
from propnet.gdl.kif import normal_form

_Terms = Annotated[list[str], Meta(max_length=2**21)]


class StoredTable(Struct, frozen=True, tag="q", tag_field="method"):
    fluents: _Terms
    moves: _Terms
    """Each as `ROLE MOVE`."""
    states: bytes
    """In rising order, each with a bit for each of `fluents`, padded to whole words."""
    arms: bytes
    """In rising order, each as its state's number times the number of `moves`, plus its move's number."""
    values: bytes
    """For each arm."""


class Table:
    """A state or a move that the table lacks is worth the middle of the scale."""

    def __init__(self, batch: Batch, scale: Scale, stored: StoredTable) -> None:
        """Raises ValueError for parts that do not fit together."""
        self.batch, self.scale, self._stored = batch, scale, stored
        self._states = np.frombuffer(stored.states, f"V{8 * words_for(len(stored.fluents))}")
        self._arms, self._values = np.frombuffer(stored.arms, "<i8"), np.frombuffer(stored.values, "<f4")
        if not 0 < len(self._arms) == len(self._values):
            raise ValueError("the moves take another number of values")
        if not 0 <= self._arms.min() <= self._arms.max() < len(self._states) * len(stored.moves):
            raise ValueError("a move belongs to no state")
        if not np.isfinite(self._values).all():
            raise ValueError("a value is not a number")
        self._columns, self._moves = (
            places(stored.fluents, batch.fluents),
            places(_moves(batch), stored.moves),
        )
        states, moves = np.divmod(self._arms, len(stored.moves))
        roles = places([move.partition(" ")[0] for move in stored.moves], batch.rules.vocabulary.roles)
        self._best = np.full((len(self._states) + 1, len(batch.move_offsets) - 1), float(scale.low))
        self._values = self._values.clip(*scale)  # version 1 kept 50 for an untried move, whatever the goals
        np.maximum.at(self._best, (states, roles[moves]), self._values)
        self._best[ABSENT] = scale.middle

    @classmethod
    def of(cls, batch: Batch, scale: Scale, space: Space, values: Values) -> "Table":
        order = _keys(space.rows).argsort()
        arms = order.argsort()[space.choices.owners()[0]] * len(batch.moves) + space.choices.moves
        stored = StoredTable(
            [normal_form(fluent) for fluent in batch.fluents],
            _moves(batch),
            space.rows[order].tobytes(),
            np.sort(arms).astype("<i8").tobytes(),
            values[arms.argsort()].astype("<f4").tobytes(),
        )
        return cls(batch, scale, stored)

    def __len__(self) -> int:
        return len(self._states)

    def stored(self) -> StoredTable:
        return self._stored

    def values(self, rows: Words) -> Values:
        return self._best[self._find(rows)]

    def move_values(
        self, rows: Words, choices: Choices, wanted: Flags, generator: np.random.Generator
    ) -> Values:
        states, moves = self._find(rows)[choices.owners()[0]], self._moves[choices.moves]
        arms = _search(self._arms, states * len(self._stored.moves) + moves)
        is_absent = (arms == ABSENT) | (moves == ABSENT)
        return np.where(is_absent, self.scale.middle, self._values[arms].astype(np.float64))

    def _find(self, rows: Words) -> Numbers:
        flags = np.zeros((len(rows), 8 * self._states.itemsize), np.uint8)
        flags[:, : len(self._columns)] = to_flags(rows)[:, self._columns] & (self._columns != ABSENT)
        return _search(self._states, _keys(np.packbits(flags, axis=1, bitorder="little")))


def _moves(batch: Batch) -> list[str]:
    vocabulary = batch.rules.vocabulary
    return [
        normal_form(f"{role} {batch.moves[move]}")
        for seat, role in enumerate(vocabulary.roles)
        for move in vocabulary.moves_of(seat)
    ]


def _keys(rows: NDArray[Any]) -> NDArray[np.void]:
    return rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()


def _search(among: NDArray[Any], wanted: NDArray[Any]) -> Numbers:
    found = np.searchsorted(among, wanted).clip(max=len(among) - 1)
    return np.where(among[found] == wanted, found, ABSENT)
