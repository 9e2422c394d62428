"""Fluents, grouped into *cells*: sets of which at most one holds, such as the pieces on one square."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from host.learn.choices import Numbers

Sample = NDArray[np.uint8]
"""For each of some states, whether each fluent holds."""

LARGEST_CELL = 64
_MOST_ARGUMENTS_TRIED = 4


def find_cells(fluents: Sequence[str], sample: Sample) -> list[list[int]]:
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


def contents(cell: Sequence[int], sample: Sample) -> Numbers:
    """For each state: the place of the fluent that holds, counted from 1, or else 0."""
    found: Numbers = sample[:, cell] @ np.arange(1, len(cell) + 1)
    return found


def _fewest_groups(relation: dict[int, list[str]], sample: Sample) -> list[list[int]]:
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
