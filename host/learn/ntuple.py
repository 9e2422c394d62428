"""An n-tuple network over the fluents, trained by TD(lambda).

Fluents are grouped into *cells*: sets of which at most one holds, such as the pieces on one square. Each
tuple of cells looks up a weight for each role, and the sum of those is the role's log-odds. A tuple has
cells that the rules' own gates read together, and their neighbours.
"""

import itertools
import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from host.learn.model import ABSENT, Values, is_player, next_state_values, places, play
from host.scoring import Scale
from propnet.batch.lockstep import Ply
from propnet.batch.moves import LegalMoves, spread
from propnet.batch.packed import PackedNet
from propnet.circuit.circuit import Circuit
from propnet.gdl.kif import normal_form
from propnet.support.bits import Flags, Numbers, Words, to_flags
from propnet.support.deadline import Deadline
from propnet.support.loops import compiled

Weights = NDArray[np.float32]
Entries = NDArray[np.uint32]

LARGEST_CELL = 64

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
    weights: bytes  # for each role, each tuple's table in turn
    errors: bytes  # for each weight, the sum of the squared errors that it has learned from


class NTupleNetwork:
    def __init__(self, packed: PackedNet, scale: Scale, layout: TupleLayout) -> None:
        self.packed, self.scale, self.layout, cells = packed, scale, layout, layout.cells
        sizes = layout.table_sizes()
        self.weights = np.zeros((packed.role_count, sum(sizes)), np.float32)
        self._errors = np.zeros(self.weights.shape, np.float32)
        columns = places(list(itertools.chain(*cells)), packed.fluents)
        owners, ranks = spread(np.array([len(cell) for cell in cells], np.int64))
        self._fluents = np.column_stack((columns, owners, ranks + 1))[columns != ABSENT]
        self._bases = np.array([len(cell) + 1 for cell in cells], np.int64)
        self._members = np.array(list(itertools.chain(*layout.tuples)), np.int64)
        self._bounds = np.cumsum([0, *map(len, layout.tuples)])
        self._starts = np.cumsum([0, *sizes])

    @classmethod
    def restored(cls, packed: PackedNet, scale: Scale, stored: StoredNetwork) -> "NTupleNetwork":
        """Raises ValueError for parts that do not fit together, which the compiled loops would not notice."""
        layout, weights = stored.layout, np.frombuffer(stored.weights, "<f4")
        errors = np.frombuffer(stored.errors, "<f4")
        if max(itertools.chain(*layout.tuples), default=-1) >= len(layout.cells):
            raise ValueError("a tuple reads a cell that is not there")
        if len(weights) != sum(layout.table_sizes()) * packed.role_count:
            raise ValueError("the tuples take another number of weights")
        if not (np.abs(weights) < 1e30).all():
            raise ValueError("a weight is not a number, or is too large")
        if len(errors) != len(weights) or not (errors >= 0).all():
            raise ValueError("each weight needs a sum of squared errors")
        network = cls(packed, scale, layout)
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
        return next_state_values(self, rows, choices, wanted, generator)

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


_LAMBDA = 0.8
# The first step of one weight, and of a state's log-odds, for an error of 1.
_WEIGHT_RATE, _STATE_RATE = 0.25, 24.0
_MOST_RANDOMNESS = 0.15
# As a share of a game's length. A search meets states that good play never reaches.
_LONGEST_OPENING = 0.5
# A round's games share the cost of each call, but do not learn from each other.
_FEWEST_GAMES, _MOST_GAMES, _MOVES_IN_A_STEP = 8, 256, 4096


class TemporalDifferences:
    enough_games = None

    def __init__(
        self, network: NTupleNetwork, generator: np.random.Generator, games: int, depth_limit: int
    ) -> None:
        self._depth_limit = depth_limit
        self.model, self.games, self._generator = network, games, generator
        self._is_player, self._round = is_player(network.packed), _FEWEST_GAMES
        self._game_length = 0.0

    def learn(self, most_games: float, deadline: Deadline) -> None:
        """Play one round. Games that the deadline cuts short are worth what the network says."""
        count, generator = int(min(self._round, most_games)), self._generator
        # Most games are played nearly at their best, and a few wander far.
        randomness = np.where(self._is_player, _MOST_RANDOMNESS * generator.random((count, 1)) ** 2, 1)
        openings = np.rint(_LONGEST_OPENING * self._game_length * generator.random(count) ** 2)
        steps = []
        for step in play(self.model.packed, self.model, randomness, generator, self._depth_limit, openings):
            steps.append(step)
            if deadline.has_passed():
                break
        rows, targets = self._returns(steps)
        order = generator.permutation(len(rows))
        rate = min(_WEIGHT_RATE, _STATE_RATE / len(self.model.layout.tuples))
        self.model.fit(rows[order], targets[order], rate)
        self.games += count
        self._game_length = sum(len(ply.turn.games) for ply, _ in steps) / count
        breadth = np.concatenate([ply.turn.legal.counts.sum(axis=1) for ply, _ in steps]).mean()
        self._round = int(np.clip(_MOVES_IN_A_STEP / breadth, _FEWEST_GAMES, _MOST_GAMES))

    def _returns(self, steps: Sequence[tuple[Ply, Flags]]) -> tuple[Words, Values]:
        """States and their lambda-returns. Nothing is carried back past a player's random move."""
        ahead = np.full((len(steps[0][0].turn.games), len(self._is_player)), np.nan)
        rows, targets = [], []
        for (turn, after_rows, view), was_random in reversed(steps):
            after = np.where(view.terminal[:, None], view.goals, self.model.values(after_rows))
            later = ahead[turn.games]
            target = np.where(np.isnan(later), after, after + _LAMBDA * (later - after))
            in_earnest = np.count_nonzero(was_random & self._is_player, axis=1) == 0
            ahead[turn.games] = np.where(in_earnest[:, None], target, np.nan)
            rows.append(turn.rows[in_earnest])
            targets.append(target[in_earnest])
        return np.concatenate(rows), np.concatenate(targets)


StateSample = NDArray[np.uint8]  # for each of some states, whether each fluent holds

Pattern = tuple[int, ...]
_SAMPLED_GAMES, _SAMPLED_STATES = 256, 4096
_MOST_TURNS = 8
_LARGEST_PATTERN = 6
_FEWEST_TUPLES, _MOST_TUPLES = 32, 512
_LARGEST_TABLE, _MOST_WEIGHTS = 8192, 2**24

_MOST_ARGUMENTS_TRIED = 4


def find_cells(fluents: Sequence[str], sample: StateSample) -> list[list[int]]:
    """A cell's fluents differ only in some arguments. A cell that is never empty leaves its commonest out."""
    relations: dict[str, dict[int, list[str]]] = defaultdict(dict)
    for number, fluent in enumerate(fluents):
        name, *arguments = re.findall(r"[^ ()]+", fluent)
        relations[f"{name} {len(arguments)}"][number] = arguments
    cells = []
    for relation in relations.values():
        for group in _fewest_groups(relation, sample):
            held = sample[:, group]
            if held.any(axis=1).all():
                del group[held.sum(axis=0).argmax()]
            cells += [group[start : start + LARGEST_CELL] for start in range(0, len(group), LARGEST_CELL)]
    return cells


def contents(cell: Sequence[int], sample: StateSample) -> Numbers:
    """For each state: the place of the fluent that holds, counted from 1, or else 0."""
    found: Numbers = sample[:, cell] @ np.arange(1, len(cell) + 1)
    return found


def _fewest_groups(relation: dict[int, list[str]], sample: StateSample) -> list[list[int]]:
    arity = len(next(iter(relation.values())))
    groupings = []
    for is_free in itertools.product((False, True), repeat=min(arity, _MOST_ARGUMENTS_TRIED)):
        is_kept = [True] * (arity - len(is_free)) + [not each for each in is_free]
        groups = defaultdict(list)
        for number, arguments in relation.items():
            groups[tuple(itertools.compress(arguments, is_kept))].append(number)
        groupings.append(list(groups.values()))
    return next(
        groups
        for groups in sorted(groupings, key=len)
        if all(len(group) == 1 or sample[:, group].sum(axis=1).max() <= 1 for group in groups)
    )


def choose_layout(packed: PackedNet, generator: np.random.Generator, depth_limit: int) -> TupleLayout:
    sample, movers = _random_states(packed, generator, depth_limit)
    cells = find_cells(packed.fluents, sample)
    sizes, turn = [len(cell) + 1 for cell in cells], _turn(cells, sample, movers)
    others = {fluent: number for number, cell in enumerate(cells) if number not in turn for fluent in cell}
    count = min(max(2 * len(cells), _FEWEST_TUPLES), _MOST_TUPLES)
    copies = count * packed.role_count * math.prod(sizes[cell] for cell in turn)
    grower = _Grower(
        _patterns(packed.rules.circuit, others),
        sizes,
        min(_LARGEST_TABLE, _MOST_WEIGHTS // copies),
        random.Random(int(generator.integers(2**63))),
    )
    tuples = grower.tuples(count)
    # A cell's own small table learns what a piece is worth long before the large ones can.
    tuples += [(cell,) for cell in sorted({*itertools.chain(*tuples)})] or [()]
    used = {cell: number for number, cell in enumerate(sorted({*turn, *itertools.chain(*tuples)}))}
    return TupleLayout(
        [[normal_form(packed.fluents[fluent]) for fluent in cells[cell]] for cell in used],
        [[used[cell] for cell in (*turn, *each)] for each in tuples],
    )


def _random_states(
    packed: PackedNet, generator: np.random.Generator, depth_limit: int
) -> tuple[StateSample, Numbers]:
    """Some states of random play, and for each a number that stands for the roles that have a choice."""
    steps = list(play(packed, None, np.ones((_SAMPLED_GAMES, packed.role_count)), generator, depth_limit))
    rows = np.concatenate([ply.turn.rows for ply, _ in steps])
    has_choice = np.concatenate([was_random for _, was_random in steps])
    kept = generator.permutation(len(rows))[:_SAMPLED_STATES]
    return to_flags(rows[kept]), np.unique(has_choice[kept], axis=0, return_inverse=True)[1].ravel()


def _turn(cells: Sequence[Sequence[int]], sample: StateSample, movers: Numbers) -> Pattern:
    """The cell that tells who moves, if any. Every tuple reads it, as any pattern's worth depends on it."""

    def mistakes(known: Numbers) -> int:
        table = np.zeros((_MOST_TURNS, movers.max() + 1), np.int64)
        np.add.at(table, (known, movers), 1)
        return int(len(movers) - table.max(axis=1).sum())

    made: dict[Pattern, float] = {(): mistakes(np.zeros_like(movers)) / 2}
    for number, cell in enumerate(cells):
        if len(cell) < _MOST_TURNS:
            made[number,] = mistakes(contents(cell, sample))
    return min(made, key=made.__getitem__)


def _patterns(circuit: Circuit, cell_of: dict[int, int]) -> list[Pattern]:
    """The small sets of cells that some gate depends on, and each cell alone."""
    supports: list[frozenset[int] | None] = [frozenset()] * len(circuit.gates)
    for fluent, literal in enumerate(circuit.inputs["state"]):
        if fluent in cell_of:
            supports[literal >> 1] = frozenset([cell_of[fluent]])
    for node, (_, literals) in enumerate(circuit.gates):
        if literals:
            parts = [part for literal in literals if (part := supports[literal >> 1]) is not None]
            whole = frozenset().union(*parts)
            supports[node] = whole if len(parts) == len(literals) and len(whole) <= _LARGEST_PATTERN else None
    return sorted(tuple(sorted(support)) for support in set(supports) if support)


class _Grower:
    """Adds neighbours to patterns, for as long as a tuple's table has no more than `room` entries."""

    def __init__(
        self, patterns: list[Pattern], sizes: Sequence[int], room: int, choices: random.Random
    ) -> None:
        self._patterns, self._sizes, self._room, self._random = patterns, sizes, room, choices
        self._cells = [pattern[0] for pattern in patterns if len(pattern) == 1]
        self._neighbours: dict[int, Counter[int]] = defaultdict(Counter)
        for pattern in patterns:
            for cell, other in itertools.permutations(pattern, 2):
                self._neighbours[cell][other] += 1

    def tuples(self, count: int) -> list[Pattern]:
        """First from patterns with a cell that no tuple has yet, then from any that none holds whole."""
        seeds = self._random.sample(self._patterns, len(self._patterns))
        found: list[Pattern] = []
        holders: dict[int, set[int]] = defaultdict(set)
        for may_overlap, seed in itertools.product((False, True), seeds):
            if len(found) == count:
                break
            held = [holders[cell] for cell in seed]
            if not all(held) or (may_overlap and not set.intersection(*held)):
                found.append(self._grown(seed))
                for cell in found[-1]:
                    holders[cell].add(len(found))
        return found

    def _grown(self, seed: Pattern) -> Pattern:
        members: list[int] = []
        room, pull = self._room, Counter[int]()

        def free(cells: Sequence[int]) -> list[int]:
            return [cell for cell in cells if cell not in members and self._sizes[cell] <= room]

        while candidates := free(seed) or free(list(pull)) or free(self._cells):
            (cell,) = self._random.choices(candidates, [pull[each] ** 2 or 1 for each in candidates])
            members.append(cell)
            room //= self._sizes[cell]
            pull += self._neighbours[cell]
        return tuple(sorted(members))
