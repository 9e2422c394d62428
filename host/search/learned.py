"""What stored weights do in play: choose moves, judge minimax's horizon, and end playouts early."""

import os
from collections.abc import Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy as np

from host.learn import store
from host.learn.knowledge import Knowledge
from host.learn.model import Model
from host.learn.value_network import ValueNetwork
from host.search.analysis import Analysis, MoveStatistics
from host.search.minimax import Evaluation
from host.search.player import Decision, TimedPlayer
from host.search.source import BatchShape, PlayoutSource, PlayoutThreads
from propnet import ArgumentError, Game, State
from propnet.batch.lockstep import Turn, lockstep
from propnet.playouts import PlayoutSums
from propnet.support.bits import Numbers, Words
from propnet.support.deadline import Deadline

DEFAULT_CUT = 2
_LEAVES, _GAMES_AT_ONCE = 512, 4096


class LearnedPlayer(TimedPlayer):
    def __init__(self, game: Game, model: Model, *, seed: int | None = None) -> None:
        super().__init__(game, None, has_other_limit=True)
        self._model = model
        self._generator = np.random.default_rng(None if seed is None else seed % 2**64)
        self._ranked(game.initial_state, 0)  # so that no clock pays for loading the loops

    def _search(self, state: State, role: str, deadline: Deadline) -> Decision:
        moves = self._ranked(state, self._game.roles.index(role))
        return Decision(moves[0].move, Analysis({role: moves}, 0, deadline.elapsed, len(moves), 0, depth=1))

    def _ranked(self, state: State, seat: int) -> tuple[MoveStatistics, ...]:
        packed = self._model.packed
        rows = packed.pack([state])
        choices = packed.legal_moves(packed.view(rows).legal)
        wanted = np.arange(len(self._game.roles))[np.newaxis] == seat
        values = self._model.move_values(rows, choices, wanted, self._generator).tolist()
        arms = choices.first[0, seat] + self._generator.permutation(choices.counts[0, seat])
        ranked = sorted(arms.tolist(), key=values.__getitem__, reverse=True)
        return tuple(MoveStatistics(packed.moves[choices.moves[arm]], 1, values[arm]) for arm in ranked)


class CutSource:
    """A `PlayoutSource`. A playout that is cut adds its estimate to the goals, and is not counted as cut."""

    def __init__(self, model: Model, cut: int, *, threads: int = 1) -> None:
        self._model, self._cut = model, cut
        self._workers = PlayoutThreads(threads)
        self.shape = BatchShape(_LEAVES, 1, 1 if threads == 1 else threads + 1)
        self._play_out(model.packed.start, 1, 0)  # so that no clock pays for loading the loops

    def submit(self, rows: Words, count: int, seed: int, depth_limit: int) -> Future[PlayoutSums]:
        return self._workers.submit(self._play_out, rows, count, seed)

    def _play_out(self, leaves: Words, count: int, seed: int) -> PlayoutSums:
        packed, generator = self._model.packed, np.random.default_rng(seed)
        sums, steps, total = np.zeros((len(leaves), packed.role_count)), 0, len(leaves) * count

        def at_random(turn: Turn) -> Numbers:
            return turn.legal.at_random(generator)

        for first in range(0, total, _GAMES_AT_ONCE):
            origins = np.arange(first, min(first + _GAMES_AT_ONCE, total)) // count
            for turn, rows, view in lockstep(packed, leaves[origins], at_random, self._cut):
                np.add.at(sums, origins[turn.games[view.terminal]], view.goals[view.terminal])
                steps += len(rows)
            origins, rows = origins[turn.games[~view.terminal]], rows[~view.terminal]
            for role, values in enumerate(self._model.values(rows).T):
                sums[:, role] += np.bincount(origins, values, len(leaves))
        return PlayoutSums(count, sums, np.zeros(len(leaves), np.int64), steps)


def learned_player(game: Game, options: Mapping[str, Any], seed: int | None) -> LearnedPlayer:
    return LearnedPlayer(game, _model(game, options, "learned"), seed=seed)


def learned_evaluation(game: Game, options: Mapping[str, Any]) -> Evaluation:
    if "eval" in options or "samples" in options:
        raise ArgumentError("give only one of weights, eval and samples")
    model = _model(game, options, "the evaluation")

    def evaluate(game: Game, state: State, role: str) -> float:
        return float(model.values(model.packed.pack([state]))[0, game.roles.index(role)])

    evaluate(game, game.initial_state, game.roles[0])  # so that no clock pays for loading the loops
    return evaluate


def use_weights(
    game: Game, options: Mapping[str, Any], board: PlayoutSource | None, seed: int | None, depth_limit: int
) -> Knowledge | CutSource:
    """What `mcts` makes of them."""
    model = _model(game, options, "cut")
    if isinstance(model, ValueNetwork) and "cut" not in options:
        return Knowledge.stored(game, model, seed, depth_limit)
    if board is not None:
        raise ArgumentError("a board plays games to their end, so it cannot use weights to cut them")
    return CutSource(model, options.get("cut", DEFAULT_CUT), threads=options.get("threads", 1))


def _model(game: Game, options: Mapping[str, Any], user: str) -> Model:
    if "weights" not in options:
        raise ArgumentError(f"{user} needs weights=FILE, which `propnet train` makes")
    # A shell leaves a ~ alone in the middle of a word.
    return store.read(Path(os.path.expanduser(options["weights"])), game).model
