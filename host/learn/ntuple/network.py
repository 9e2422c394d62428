"""The network: each tuple of cells looks up a weight for each role, and their sum is the role's log-odds."""

import itertools
import math
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from host.learn.model import ABSENT, Values, places
from host.scoring import Scale
from propnet.batch.moves import LegalMoves, digits, spread
from propnet.batch.states import Batch
from propnet.support.bits import Flags, Numbers, Words
from propnet.support.loops import compiled

Weights = NDArray[np.float32]
Entries = NDArray[np.uint32]

LARGEST_CELL = 64

MOST_REPLIES = 36
# Enough states to use each table many times while it is in the processor's cache.
_STATES_AT_ONCE = 2048
# An estimate stays short of a real win or loss.
_MOST_LOG_ODDS = 15
_MOST_PARTS, _LONGEST_TUPLE = 8192, 32


class TupleLayout(Struct, frozen=True):
    cells: Annotated[list[Annotated[list[str], Meta(max_length=LARGEST_CELL)]], Meta(max_length=_MOST_PARTS)]
    tuples: Annotated[
        list[Annotated[list[Annotated[int, Meta(ge=0)]], Meta(max_length=_LONGEST_TUPLE)]],
        Meta(min_length=1, max_length=_MOST_PARTS),
    ]

    def table_sizes(self) -> list[int]:
        return [math.prod(len(self.cells[cell]) + 1 for cell in each) for each in self.tuples]


class StoredNetwork(Struct, frozen=True, tag="ntuple", tag_field="method"):
    layout: TupleLayout
    weights: bytes
    """For each role, each tuple's table in turn."""
    errors: bytes
    """For each weight, the sum of the squared errors that it has learned from."""


class NTupleNetwork:
    def __init__(self, batch: Batch, scale: Scale, layout: TupleLayout) -> None:
        self.batch, self.scale, self.layout, cells = batch, scale, layout, layout.cells
        sizes = layout.table_sizes()
        self.weights = np.zeros((batch.role_count, sum(sizes)), np.float32)
        self._errors = np.zeros(self.weights.shape, np.float32)
        columns = places(list(itertools.chain(*cells)), batch.fluents)
        owners, ranks = spread(np.array([len(cell) for cell in cells], np.int64))
        self._fluents = np.column_stack((columns, owners, ranks + 1))[columns != ABSENT]
        self._bases = np.array([len(cell) + 1 for cell in cells], np.int64)
        self._members = np.array(list(itertools.chain(*layout.tuples)), np.int64)
        self._bounds = np.cumsum([0, *map(len, layout.tuples)])
        self._starts = np.cumsum([0, *sizes])

    @classmethod
    def restored(cls, batch: Batch, scale: Scale, stored: StoredNetwork) -> "NTupleNetwork":
        """Raises ValueError for parts that do not fit together, which the compiled loops would not notice."""
        layout, weights = stored.layout, np.frombuffer(stored.weights, "<f4")
        errors = np.frombuffer(stored.errors, "<f4")
        if max(itertools.chain(*layout.tuples), default=-1) >= len(layout.cells):
            raise ValueError("a tuple reads a cell that is not there")
        if len(weights) != sum(layout.table_sizes()) * batch.role_count:
            raise ValueError("the tuples take another number of weights")
        if not (np.abs(weights) < 1e30).all():
            raise ValueError("a weight is not a number, or is too large")
        if len(errors) != len(weights) or not (errors >= 0).all():
            raise ValueError("each weight needs a sum of squared errors")
        network = cls(batch, scale, layout)
        network._errors[:] = errors.reshape(network.weights.shape)
        network.weights[:] = weights.reshape(network.weights.shape)
        return network

    def stored(self) -> StoredNetwork:
        return StoredNetwork(
            self.layout, *(each.astype("<f4").tobytes() for each in (self.weights, self._errors))
        )

    def values(self, rows: Words) -> Values:
        sums = np.zeros((len(self.weights), len(rows)), np.float32)
        for start in range(0, len(rows), _STATES_AT_ONCE):
            _add_up(self.weights, self._entries(rows[start : start + _STATES_AT_ONCE]), sums, start)
        shares: Values = 1 / (1 + np.exp(-sums.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS), dtype=np.float64))
        return self.scale.from_unit(shares.T)

    def move_values(
        self, rows: Words, choices: LegalMoves, wanted: Flags, generator: np.random.Generator
    ) -> Values:
        """The mean worth of the next state over the other roles' moves, or over a sample of those."""
        states, roles = choices.owners()
        arms = np.flatnonzero((wanted & (choices.counts > 1))[states, roles])
        states, roles = states[arms], roles[arms]
        bases = choices.counts[states]
        bases[np.arange(len(arms)), roles] = 1
        replies = bases.prod(axis=1, dtype=np.float64)
        tries = np.minimum(replies, MOST_REPLIES).astype(np.int64)
        owners, numbers = spread(tries)
        states, roles, bases, every = states[owners], roles[owners], bases[owners], np.arange(len(owners))
        picks = digits(numbers, bases)
        if (sampled := (replies > MOST_REPLIES)[owners]).any():
            # All of a state's moves meet the same replies, so that luck does not decide between them.
            draws = generator.random((len(rows), MOST_REPLIES, bases.shape[1]))
            picks[sampled] = draws[states[sampled], numbers[sampled]] * bases[sampled]
        picks += choices.first[states]
        picks[every, roles] = arms[owners]
        after = self.batch.advance(rows[states], choices.moves[picks])
        view = self.batch.view(after)
        worth = np.where(view.terminal, view.goals[every, roles], self.values(after)[every, roles])
        values = np.full(len(choices.moves), self.scale.middle)
        values[arms] = np.bincount(owners, worth, len(arms)) / tries
        return values

    def fit(self, rows: Words, targets: Values, rate: float) -> None:
        """AdaGrad, state by state: rare patterns learn in a few large steps, while common ones settle."""
        for start in range(0, len(rows), _STATES_AT_ONCE):
            part = slice(start, start + _STATES_AT_ONCE)
            entries = np.ascontiguousarray(self._entries(rows[part]).T)
            _descend(self.weights, self._errors, entries, self.scale.to_unit(targets[part]), rate)

    def _entries(self, rows: Words) -> Entries:
        """For each tuple and state."""
        contents = np.zeros((len(self._bases), len(rows)), np.uint32)
        entries = np.zeros((len(self._starts) - 1, len(rows)), np.uint32)
        _read_cells(np.ascontiguousarray(rows.T), self._fluents, contents)
        _look_up(contents, self._bases, self._members, self._bounds, self._starts, entries)
        return entries


# The states are in the innermost loops, which therefore become vector code.


@compiled
def _read_cells(words: Words, fluents: Numbers, contents: Entries) -> None:
    """If two fluents of a cell hold after all, the later one counts."""
    for index in range(len(fluents)):
        column, rank = fluents[index, 0], np.uint32(fluents[index, 2])
        word, mask, cell = (
            words[column >> 6],
            np.uint64(1) << np.uint64(column & 63),
            contents[fluents[index, 1]],
        )
        for state in range(len(word)):
            cell[state] = rank if word[state] & mask else cell[state]


@compiled
def _look_up(
    contents: Entries, bases: Numbers, members: Numbers, bounds: Numbers, starts: Numbers, entries: Entries
) -> None:
    for index in range(len(entries)):
        found = entries[index]
        for member in range(bounds[index], bounds[index + 1]):
            cell, base = contents[members[member]], np.uint32(bases[members[member]])
            for state in range(len(found)):
                found[state] = found[state] * base + cell[state]
        start = np.uint32(starts[index])
        for state in range(len(found)):
            found[state] += start


@compiled
def _add_up(weights: Weights, entries: Entries, sums: Weights, start: int) -> None:
    for role in range(len(weights)):
        own, totals = weights[role], sums[role, start:]
        for index in range(len(entries)):
            found = entries[index]
            for state in range(len(found)):
                totals[state] += own[found[state]]


@compiled
def _descend(weights: Weights, errors: Weights, entries: Entries, targets: Values, rate: float) -> None:
    for role in range(len(weights)):
        own, squares = weights[role], errors[role]
        for state in range(len(entries)):
            total = np.float32(0)
            for index in range(entries.shape[1]):
                total += own[entries[state, index]]
            error = np.float32(targets[state, role] - 1 / (1 + math.exp(-total)))
            step = np.float32(rate * error)
            for index in range(entries.shape[1]):
                entry = entries[state, index]
                squares[entry] += error * error
                own[entry] += step / np.sqrt(squares[entry] + np.float32(1))
