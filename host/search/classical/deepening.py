"""A player that looks one step further each time, until its depth or its time is used up."""

import math
import random
from dataclasses import replace

from host.search.analysis import Analysis, MoveStatistics, best_first
from host.search.classical.evaluation import Evaluation
from host.search.classical.lookahead import Lookahead, OutOfTimeError
from host.search.clock import Clock
from host.search.kinds import MOST_DEPTH
from host.search.player import Decision
from host.search.sampling import Sampler, prepare
from host.search.timed_player import TimedPlayer
from propnet import ArgumentError, Game, State
from propnet.reasoner import DEPTH_LIMIT

# A propnet plays many games for the price of one, and `logic` does not.
_SAMPLES, _SAMPLES_ON_LOGIC = 256, 4


class DeepeningPlayer(TimedPlayer):
    """At the horizon, a state is worth what `evaluation` says, or else the mean of `samples` playouts."""

    def __init__(
        self,
        game: Game,
        method: type[Lookahead],
        *,
        depth: int | None = None,
        seconds: float | None = None,
        evaluation: Evaluation | None = None,
        samples: int | None = None,
        seed: int | None = None,
        depth_limit: int = DEPTH_LIMIT,
    ) -> None:
        if depth is not None and not 1 <= depth <= MOST_DEPTH:
            raise ArgumentError(f"depth must be from 1 to {MOST_DEPTH}, not {depth}")
        if evaluation and samples:
            raise ArgumentError("give an evaluation or a number of samples, not both")
        super().__init__(game, seconds, has_other_limit=depth is not None)
        self._method, self._depth = method, depth or MOST_DEPTH
        self._evaluation, self._random = evaluation or samples, random.Random(seed)
        self._sampler = Sampler(game, self._random, depth_limit)
        prepare(game)

    def _search(self, state: State, role: str, clock: Clock) -> Decision:
        game = self._game
        evaluation = self._evaluation or (_SAMPLES_ON_LOGIC if game.engine == "logic" else _SAMPLES)
        search = self._method(self._sampler, role, evaluation, clock)
        ranked = [MoveStatistics(move, 0, None) for move in game.legal_moves(state, role)]
        self._random.shuffle(ranked)
        depth = 0
        while depth < self._depth and not _is_settled(search, ranked):
            deeper = _deepen(search, state, ranked, depth + 1)
            if len(deeper) < len(ranked):
                # The best move so far was searched first, so whatever has beaten it is better.
                ranked = best_first(deeper) + ranked[len(deeper) :]
                ranked.sort(key=lambda each: each.mean_goal == search.scale.low)
                break
            # When all is lost, the earlier order stands, and so the move that loses last is played.
            ranked, depth = best_first(deeper), depth + 1
        moves, solved = {role: tuple(ranked)}, _is_settled(search, ranked)
        cut = self._sampler.horizon.end_search(game)
        found = Analysis(moves, search.playouts, clock.elapsed, search.nodes, 0, solved, depth, cut)
        return Decision(ranked[0].move, found)


def _deepen(search: Lookahead, state: State, moves: list[MoveStatistics], depth: int) -> list[MoveStatistics]:
    """Search the moves in order, and return those that there was time for."""
    searched, best = [], -math.inf
    for each in moves:
        nodes, guesses = search.nodes, search.guesses
        try:
            value = search.move_value(state, each.move, depth, best)
        except OutOfTimeError:
            break
        proven = search.guesses == guesses or value in search.scale
        searched.append(
            replace(each, visits=each.visits + search.nodes - nodes, mean_goal=value, proven=proven)
        )
        best = best if value is None else max(best, value)
    return searched


def _is_settled(search: Lookahead, ranked: list[MoveStatistics]) -> bool:
    return ranked[0].mean_goal == search.scale.high or all(each.proven for each in ranked)
