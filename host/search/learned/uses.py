"""From a player's options to its use of the weights that they name."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from host.learn import store
from host.learn.model import Model
from host.search.classical.evaluation import Evaluation
from host.search.learned.player import LearnedPlayer
from host.search.learned.source import CutSource
from host.search.source import PlayoutSource
from propnet import ArgumentError, Game, State

DEFAULT_CUT = 2


def learned_player(game: Game, options: Mapping[str, Any], seed: int | None) -> LearnedPlayer:
    return LearnedPlayer(game, _model(game, options, "learned"), seed=seed)


def learned_evaluation(game: Game, options: Mapping[str, Any]) -> Evaluation:
    if "eval" in options or "samples" in options:
        raise ArgumentError("give only one of weights, eval and samples")
    model = _model(game, options, "the evaluation")

    def evaluate(game: Game, state: State, role: str) -> float:
        return float(model.values(model.batch.pack([state]))[0, game.roles.index(role)])

    evaluate(game, game.initial_state, game.roles[0])  # so that no clock pays for loading the loops
    return evaluate


def cut_source(game: Game, options: Mapping[str, Any], board: PlayoutSource | None) -> CutSource:
    if board is not None:
        raise ArgumentError("a board plays games to their end, so it cannot use weights")
    model = _model(game, options, "cut")
    return CutSource(model, options.get("cut", DEFAULT_CUT), threads=options.get("threads", 1))


def _model(game: Game, options: Mapping[str, Any], user: str) -> Model:
    if "weights" not in options:
        raise ArgumentError(f"{user} needs weights=FILE, which `propnet train` makes")
    # A shell leaves a ~ alone in the middle of a word.
    return store.read(Path(os.path.expanduser(options["weights"])), game).model
