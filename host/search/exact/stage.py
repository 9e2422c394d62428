"""Best play for one step, given the value of each joint move."""

import itertools
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from host.search.exact.matrix_game import Number, optimal_mixes

Value = tuple[Number, ...]
"""Each role's expected goal."""


class Play(NamedTuple):
    value: Value
    mixes: dict[int, list[Number]]
    """For each role that has a choice, the chance that it plays each move."""
    outcomes: Sequence[Value]
    """For each joint move of those roles."""


def best_play(
    counts: Sequence[int], values: Sequence[Value], chance: int | None, watch: Callable[[], None]
) -> Play | None:
    """`counts` has each role's number of moves. None if roles that choose at once leave no single value."""
    if chance is not None and counts[chance] > 1:
        values = _averaged(counts, values, chance)
    players = [role for role in range(len(counts)) if role != chance]
    choosers = [role for role in players if counts[role] > 1]
    if len(choosers) == 1:
        (role,) = choosers
        ranks = [(value[role], -sum(value[other] for other in players)) for value in values]
        top = max(ranks)
        best = [value for value, rank in zip(values, ranks, strict=True) if rank == top]
        share = Fraction(1, len(best))
        return Play(_mean(best), {role: [share if rank == top else 0 for rank in ranks]}, values)
    if len({tuple(value[role] for role in players) for value in values}) == 1:
        return Play(
            _mean(values), {role: [Fraction(1, counts[role])] * counts[role] for role in choosers}, values
        )
    if len(choosers) > 2:
        return None
    one, other = choosers
    bystanders = [role for role in players if role not in choosers]
    if len({(value[one] + value[other], *(value[role] for role in bystanders)) for value in values}) > 1:
        return None
    width = counts[other]
    rows, columns = optimal_mixes(
        [[v[one] for v in values[at : at + width]] for at in range(0, len(values), width)], watch
    )
    played = [
        (a * b, value)
        for (a, b), value in zip(itertools.product(rows, columns), values, strict=True)
        if a and b
    ]
    mean = tuple(sum(weight * value[role] for weight, value in played) for role in range(len(counts)))
    return Play(mean, {one: rows, other: columns}, values)


def _averaged(counts: Sequence[int], values: Sequence[Value], chance: int) -> list[Value]:
    groups: dict[tuple[int, ...], list[Value]] = {}
    for joint_move, value in zip(itertools.product(*map(range, counts)), values, strict=True):
        groups.setdefault(joint_move[:chance] + joint_move[chance + 1 :], []).append(value)
    return list(map(_mean, groups.values()))


def _mean(values: Sequence[Value]) -> Value:
    if all(value == values[0] for value in values):
        return values[0]
    return tuple(Fraction(sum(goals), len(values)) for goals in zip(*values, strict=True))
