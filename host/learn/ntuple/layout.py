"""Which fluents each tuple reads.

Fluents are grouped into *cells*: sets of which at most one holds, such as the pieces on one square. A tuple
has cells that the rules' own gates read together, and their neighbours.
"""

import itertools
import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from host.learn.ntuple.network import LARGEST_CELL, TupleLayout
from host.learn.self_play import play
from propnet.batch.states import Batch
from propnet.circuit.circuit import Circuit
from propnet.gdl.kif import normal_form
from propnet.support.bits import Numbers, to_flags

StateSample = NDArray[np.uint8]
"""For each of some states, whether each fluent holds."""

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


def choose_layout(batch: Batch, generator: np.random.Generator, depth_limit: int) -> TupleLayout:
    sample, movers = _random_states(batch, generator, depth_limit)
    cells = find_cells(batch.fluents, sample)
    sizes, turn = [len(cell) + 1 for cell in cells], _turn(cells, sample, movers)
    others = {fluent: number for number, cell in enumerate(cells) if number not in turn for fluent in cell}
    count = min(max(2 * len(cells), _FEWEST_TUPLES), _MOST_TUPLES)
    copies = count * batch.role_count * math.prod(sizes[cell] for cell in turn)
    grower = _Grower(
        _patterns(batch.rules.circuit, others),
        sizes,
        min(_LARGEST_TABLE, _MOST_WEIGHTS // copies),
        random.Random(int(generator.integers(2**63))),
    )
    tuples = grower.tuples(count)
    # A cell's own small table learns what a piece is worth long before the large ones can.
    tuples += [(cell,) for cell in sorted({*itertools.chain(*tuples)})] or [()]
    used = {cell: number for number, cell in enumerate(sorted({*turn, *itertools.chain(*tuples)}))}
    return TupleLayout(
        [[normal_form(batch.fluents[fluent]) for fluent in cells[cell]] for cell in used],
        [[used[cell] for cell in (*turn, *each)] for each in tuples],
    )


def _random_states(
    batch: Batch, generator: np.random.Generator, depth_limit: int
) -> tuple[StateSample, Numbers]:
    """Some states of random play, and for each a number that stands for the roles that have a choice."""
    steps = list(play(batch, None, np.ones((_SAMPLED_GAMES, batch.role_count)), generator, depth_limit))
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
