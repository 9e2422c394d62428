"""A user's estimate of a state, named as `module:function`."""

import numbers
import pkgutil
from collections.abc import Callable

from host.scoring import Scale
from host.search.own_player import describe
from propnet import ArgumentError, Game, State

Evaluation = Callable[[Game, State, str], float]
"""The goal that a role can expect in a live state: from 0 to 100, unless the game's goals go beyond."""


def find_evaluation(name: str) -> Evaluation:
    """Import the function. Whatever goes wrong in it comes out as an error that names it."""
    try:
        function = pkgutil.resolve_name(name)
    except Exception as error:  # importing runs the user's code
        raise ArgumentError(f"cannot load the evaluation {name}: {describe(error)}") from error
    if not callable(function):
        raise ArgumentError(f"the evaluation {name} is a {type(function).__name__}, not a function")

    def evaluate(game: Game, state: State, role: str) -> float:
        try:
            value: float = function(game, state, role)
        except Exception as error:
            raise ArgumentError(f"the evaluation {name} failed: {describe(error)}") from error
        return value

    return evaluate


def checked(value: object, scale: Scale) -> float:
    if not (isinstance(value, numbers.Real) and scale.low <= float(value) <= scale.high):
        raise ArgumentError(
            f"an evaluation must return a number from {scale.low} to {scale.high}, not {value!r:.100}"
        )
    return float(value)
