"""From a game to a file of weights."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from host.learn import DEFAULT_SECONDS, METHODS, store
from host.learn.knowledge import Knowledge
from host.learn.model import Model
from host.learn.ntuple import NTupleNetwork, TemporalDifferences, choose_layout
from host.learn.tabular import MOST_STATES, MOST_STEPS, QLearning, QTable, explore
from host.learn.value_network import ValueNetwork
from host.scoring import Scale, steps_needed
from propnet import ArgumentError, Game, LimitError
from propnet.build.build import Progress
from propnet.support import outputs
from propnet.support.deadline import Deadline

_SECONDS_BETWEEN_SAVES = 60


@dataclass(frozen=True)
class Training:
    method: str
    games: int
    """Played in this run."""
    total_games: int
    seconds: float


def train(
    game: Game,
    path: str | os.PathLike[str],
    *,
    method: str | None = None,
    seconds: float | None = None,
    games: int | None = None,
    seed: int | None = None,
    progress: Progress = lambda stage: None,
) -> Training:
    """Learn by self-play until `seconds` or `games` are used up. Weights already at `path` are trained on.

    >>> train(propnet.load('nim'), 'nim.weights', games=2000).method
    'q'

    What has been learnt is saved every minute, and however the training ends.
    """
    _check(game, method, seconds, games, seed)
    path = Path(path)
    earlier = store.read(path, game) if os.path.lexists(path) else None
    outputs.check(path, "the weights")
    progress("exploring the game")
    learner = _learner(game, method, earlier, np.random.default_rng(seed))
    if seconds is None and games is None:
        seconds, games = DEFAULT_SECONDS, learner.enough_games
    before, deadline, saved = learner.games, Deadline(seconds), 0.0
    last_game = before + (games or math.inf)

    def save() -> None:
        if learner.games > before:
            store.write(path, game, store.Weights(learner.model, learner.games))

    try:
        while learner.games == before or (learner.games < last_game and not deadline.has_passed()):
            learner.learn(last_game - learner.games, deadline)
            played, spent = learner.games - before, deadline.elapsed
            share = min(max(played / (games or math.inf), spent / (seconds or math.inf)), 1)
            progress(f"{share:.0%}, {played:,} games")
            if spent > saved + _SECONDS_BETWEEN_SAVES:
                save()
                saved = deadline.elapsed
    finally:
        save()
    return Training(_method(learner.model), played, learner.games, spent)


class _NetworkTraining:
    enough_games = None

    def __init__(self, knowledge: Knowledge, games: int) -> None:
        self._knowledge, self._earlier_games = knowledge, games

    @property
    def games(self) -> int:
        return self._earlier_games + self._knowledge.games

    @property
    def model(self) -> Model:
        return self._knowledge.model

    def learn(self, most_games: float, deadline: Deadline) -> None:
        """Play one round, in which some hundreds of games may end."""
        for _ in self._knowledge.round():
            if self._knowledge.games and deadline.has_passed():
                break


def _method(model: Model) -> str:
    return "q" if isinstance(model, QTable) else "network" if isinstance(model, ValueNetwork) else "ntuple"


def _check(
    game: Game, method: str | None, seconds: float | None, games: int | None, seed: int | None
) -> None:
    if method is not None and method not in METHODS:
        raise ArgumentError(f"there is no method {method!r}; the methods are {', '.join(METHODS)}")
    if seconds is not None and not 0 < seconds < math.inf:
        raise ArgumentError(f"seconds must be a positive number, not {seconds}")
    if games is not None and not (games >= 1 and games % 1 == 0):
        raise ArgumentError(f"games must be a positive whole number, not {games}")
    if seed is not None and seed < 0:
        raise ArgumentError(f"seed must be zero or more, not {seed}")
    if game.hides_information:
        raise ArgumentError(
            f"{game.name} hides information, and weights judge whole states, so their player would cheat"
        )
    if game.is_terminal(game.initial_state):
        raise ArgumentError(f"{game.name} is over before the first move, so there is nothing to learn")


def _learner(
    game: Game, method: str | None, earlier: store.Weights | None, generator: np.random.Generator
) -> QLearning | TemporalDifferences | _NetworkTraining:
    packed, steps = store.propnet_of(game), steps_needed(game)
    model, games = (earlier.model, earlier.games) if earlier else (None, 0)
    scale = model.scale if model else Scale.of(game)
    if earlier:
        used = _method(earlier.model)
        if method not in (None, used):
            raise ArgumentError(f"the weights already there are of the method {used}; name another file")
        method = used
    if method == "network":
        stored = model if isinstance(model, ValueNetwork) else None
        return _NetworkTraining(Knowledge.stored(game, stored, int(generator.integers(2**63)), steps), games)
    if method != "ntuple" and (space := explore(packed)):
        return QLearning(
            packed, scale, space, model if isinstance(model, QTable) else None, generator, games, steps
        )
    if method == "q":
        raise LimitError(
            f"{game.name} is too large for a table, which takes {MOST_STATES:,} states and "
            f"{MOST_STEPS:,} joint moves at most; use the method ntuple"
        )
    if not isinstance(model, NTupleNetwork):
        model = NTupleNetwork(packed, scale, choose_layout(packed, generator, steps))
    return TemporalDifferences(model, generator, games, steps)
