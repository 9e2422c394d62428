"""One exception class for each kind of mistake."""

import numbers


class Error(Exception):
    """Base class of every error that propnet raises on purpose."""


class SheetError(Error):
    """The rule sheet cannot be read, or is not valid GDL."""


class LimitError(Error):
    """The rule sheet passes a stated limit, or its build passes a budget."""


class RuleError(Error):
    """Play reached a state that the rules leave with no legal move, no goal, or two goals."""


class IllegalMoveError(Error):
    """A move is not legal in the state where it was played."""


class ArgumentError(Error, ValueError):
    """An argument names no role, fluent or engine, or is out of range."""


def whole_number(name: str, value: int, least: float, most: float) -> int:
    """An argument, if it is one in this range."""
    if not isinstance(value, numbers.Integral):
        raise ArgumentError(f"{name} must be a whole number, not {value!r}")
    if not least <= value <= most:
        raise ArgumentError(f"{name} must be from {least:,} to {most:,}, not {value:,}")
    return int(value)
