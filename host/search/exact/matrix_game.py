"""The value of a zero-sum matrix game, in fractions, which the libraries' floating point cannot give."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

Number = int | Fraction


def optimal_mixes(
    payoffs: Sequence[Sequence[Number]], watch: Callable[[], None] = lambda: None
) -> tuple[list[Number], list[Number]]:
    """The chance of each row, for who wants the most, and of each column, for who wants the least.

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
