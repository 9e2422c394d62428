"""Best play for one step, given the value of each joint move."""

import itertools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

Number = int | Fraction


Value = tuple[Number, ...]  # each role's expected goal


def optimal_mixes(
    payoffs: Sequence[Sequence[Number]], watch: Callable[[], None] = lambda: None
) -> tuple[list[Number], list[Number]]:
    """Solve a zero-sum matrix game in fractions, which the libraries' floating point cannot give.

    Return the chance of each row, for who wants the most, and of each column, for who wants the least.
    `watch` is called often, and may raise to end the work.
    """
    rows, columns = range(len(payoffs)), range(len(payoffs[0]))
    safest_row = max(rows, key=lambda row: min(payoffs[row]))
    safest_column = min(columns, key=lambda column: max(each[column] for each in payoffs))
    if min(payoffs[safest_row]) == max(each[safest_column] for each in payoffs):
        return [int(row == safest_row) for row in rows], [int(column == safest_column) for column in columns]

    # The simplex method on: maximise sum(y), given A y <= 1, where A is the payoffs made positive and whole.
    # The table is kept whole over one divisor, as Edmonds showed, since fractions spend their time on gcds.
    lowest = min(map(min, payoffs))
    unit = math.lcm(*(payoff.denominator for row in payoffs for payoff in row))
    table = [[*(int((payoff - lowest) * unit) + 1 for payoff in row), 1] for row in payoffs]
    table.append([*(-1 for _ in columns), 0])
    basic, free, divisor, is_stalled = [len(columns) + row for row in rows], list(columns), 1, False

    def steepness(column: int) -> int:
        watch()
        return (table[-1][column] ** 2 << 64) // sum(line[column] ** 2 for line in table)

    while improving := [column for column in columns if table[-1][column] < 0]:
        # The steepest edge takes few steps, and Bland's rule keeps it from cycling where it gains nothing.
        entering = min(improving, key=free.__getitem__) if is_stalled else max(improving, key=steepness)
        gain, _, leaving = min(
            (Fraction(table[row][-1], table[row][entering]), basic[row], row)
            for row in rows
            if table[row][entering] > 0
        )
        pivot_row, pivot, is_stalled = table[leaving], table[leaving][entering], not gain
        for number, line in enumerate(table):
            if number != leaving:
                watch()
                factor = line[entering]
                line[:] = [(a * pivot - factor * b) // divisor for a, b in zip(line, pivot_row, strict=True)]
                line[entering] = -factor
        pivot_row[entering], divisor = divisor, pivot
        basic[leaving], free[entering] = free[entering], basic[leaving]
    weights = {variable: table[row][-1] for row, variable in enumerate(basic) if variable in columns}
    weights |= {
        variable: table[-1][column] for column, variable in enumerate(free) if variable not in columns
    }
    chances: list[Number] = [
        Fraction(weights.get(each, 0), table[-1][-1]) for each in range(len(columns) + len(rows))
    ]
    return chances[len(columns) :], chances[: len(columns)]


class Equilibrium(NamedTuple):
    value: Value
    mixes: dict[int, list[Number]]  # for each role that has a choice, the chance that it plays each move
    outcomes: Sequence[Value]  # for each joint move of those roles


def best_play(
    counts: Sequence[int], values: Sequence[Value], chance: int | None, watch: Callable[[], None]
) -> Equilibrium | None:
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
        return Equilibrium(_mean(best), {role: [share if rank == top else 0 for rank in ranks]}, values)
    if len({tuple(value[role] for role in players) for value in values}) == 1:
        return Equilibrium(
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
    return Equilibrium(mean, {one: rows, other: columns}, values)


def _averaged(counts: Sequence[int], values: Sequence[Value], chance: int) -> list[Value]:
    groups: dict[tuple[int, ...], list[Value]] = {}
    for joint_move, value in zip(itertools.product(*map(range, counts)), values, strict=True):
        groups.setdefault(joint_move[:chance] + joint_move[chance + 1 :], []).append(value)
    return list(map(_mean, groups.values()))


def _mean(values: Sequence[Value]) -> Value:
    if all(value == values[0] for value in values):
        return values[0]
    return tuple(Fraction(sum(goals), len(values)) for goals in zip(*values, strict=True))
