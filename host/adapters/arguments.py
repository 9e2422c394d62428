"""What every adapter is given."""

import numbers
import os

from propnet import ArgumentError, Game

GameOrName = Game | str | os.PathLike[str]

MAX_STEPS = 500
_MOST_STEPS = 1_000_000


def whole(name: str, value: int, least: int, most: int) -> int:
    if not isinstance(value, numbers.Integral) or not least <= value <= most:
        raise ArgumentError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}")
    return int(value)


def step_limit(max_steps: int) -> int:
    return whole("max_steps", max_steps, 1, _MOST_STEPS)


def checked_seed(seed: int | None) -> int | None:
    return None if seed is None else whole("seed", seed, 0, 2**64 - 1)
