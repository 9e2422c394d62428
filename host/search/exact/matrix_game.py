"""The value of a zero-sum matrix game, in fractions, which the libraries' floating point cannot give."""

from collections.abc import Sequence
from fractions import Fraction

Number = int | Fraction


def optimal_mixes(payoffs: Sequence[Sequence[Number]]) -> tuple[list[Number], list[Number]]:
    """The chance of each row, for who wants the most, and of each column, for who wants the least.

    Payoffs are zero or more.
    """
    rows, columns = range(len(payoffs)), range(len(payoffs[0]))
    safest_row = max(rows, key=lambda row: min(payoffs[row]))
    safest_column = min(columns, key=lambda column: max(each[column] for each in payoffs))
    if min(payoffs[safest_row]) == max(each[safest_column] for each in payoffs):
        return [int(row == safest_row) for row in rows], [int(column == safest_column) for column in columns]

    # The simplex method on: maximise sum(y), given (payoffs + 1) y <= 1. Bland's rule keeps it from cycling.
    table: list[list[Number]] = [
        [*(payoff + 1 for payoff in payoffs[row]), *(int(row == other) for other in rows), 1] for row in rows
    ]
    table.append([*(-1 for _ in columns), *(0 for _ in rows), 0])
    basis = [len(columns) + row for row in rows]
    while (entering := next((place for place, cost in enumerate(table[-1]) if cost < 0), None)) is not None:
        *_, leaving = min(
            (Fraction(table[row][-1], table[row][entering]), basis[row], row)
            for row in rows
            if table[row][entering] > 0
        )
        pivot: list[Number] = [Fraction(each, table[leaving][entering]) for each in table[leaving]]
        table = [
            [a - line[entering] * b if b else a for a, b in zip(line, pivot, strict=True)] for line in table
        ]
        table[leaving], basis[leaving] = pivot, entering
    total, basic = table[-1][-1], {place: table[row][-1] for row, place in enumerate(basis)}
    return (
        [Fraction(table[-1][len(columns) + row], total) for row in rows],
        [Fraction(basic.get(column, 0), total) for column in columns],
    )
