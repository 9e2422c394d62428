"""The built-in players and their options. Only making a player loads numba."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from host.search.player import Player
    from host.search.source import PlayoutSource
    from propnet import Game

MOST_THREADS = 1024

Options = Mapping[str, Any]


@dataclass(frozen=True)
class Option:
    parse: Callable[[str], Any]
    """Raises ValueError for a text that is not as `expected`. `str` of the result parses to the same."""
    expected: str


@dataclass(frozen=True)
class Kind:
    options: Mapping[str, Option]
    create: Callable[[Game, Options, int | None, PlayoutSource | None], Player]
    """Takes the game, the parsed options, a seed, and a source of playouts to use in place of the CPU."""


def _positive(convert: Callable[[str], float], below: float = math.inf) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not 0 < (value := convert(text)) < below:
            raise ValueError(text)
        return value

    return parse


def _random(game: Game, options: Options, seed: int | None, source: PlayoutSource | None) -> Player:
    from host.search.random_player import RandomPlayer

    return RandomPlayer(game, seed=seed)


def _mcts(game: Game, options: Options, seed: int | None, source: PlayoutSource | None) -> Player:
    from host.search.budget import Budget
    from host.search.cpu_source import CpuSource
    from host.search.mcts_player import MctsPlayer

    limited = "time" in options or "playouts" in options
    budget = Budget(seconds=options.get("time"), playouts=options.get("playouts")) if limited else None
    return MctsPlayer(game, budget, source or CpuSource(game, threads=options.get("threads", 1)), seed=seed)


_TIME = Option(_positive(float), "a positive number of seconds")
_PLAYOUTS = Option(_positive(int), "a positive whole number")
_THREADS = Option(_positive(int, MOST_THREADS + 1), f"a whole number from 1 to {MOST_THREADS}")

KINDS: Mapping[str, Kind] = {
    "random": Kind({}, _random),
    "mcts": Kind({"time": _TIME, "playouts": _PLAYOUTS, "threads": _THREADS}, _mcts),
}
