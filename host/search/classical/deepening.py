"""A player that looks one step further each time, until its depth or its time is used up."""

import random
from dataclasses import replace

from host.search.analysis import Analysis, MoveStatistics
from host.search.classical.evaluation import Evaluation
from host.search.classical.lookahead import Lookahead, OutOfTimeError
from host.search.clock import Clock
from host.search.goals import TOP_GOAL
from host.search.kinds import MOST_DEPTH
from host.search.player import Decision
from host.search.sampling import prepare
from host.search.timed_player import TimedPlayer
from propnet import ArgumentError, Game, State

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
    ) -> None:
        if depth is not None and not 1 <= depth <= MOST_DEPTH:
            raise ArgumentError(f"depth must be from 1 to {MOST_DEPTH}, not {depth}")
        if evaluation and samples:
            raise ArgumentError("give an evaluation or a number of samples, not both")
        super().__init__(game, seconds, has_other_limit=depth is not None)
        self._method, self._depth = method, depth or MOST_DEPTH
        self._evaluation, self._random = evaluation or samples, random.Random(seed)
        prepare(game)

    def _search(self, state: State, role: str, clock: Clock) -> Decision:
        game = self._game
        evaluation = self._evaluation or (_SAMPLES_ON_LOGIC if game.engine == "logic" else _SAMPLES)
        search = self._method(game, role, evaluation, self._random, clock)
        ranked = [MoveStatistics(move, 0, None) for move in game.legal_moves(state, role)]
        self._random.shuffle(ranked)
        depth = 0
        while depth < self._depth and not _is_settled(ranked):
            deeper = _deepen(search, state, ranked, depth + 1)
            if len(deeper) < len(ranked):
                # The best move so far was searched first, so whatever has beaten it is better.
                ranked = _best_first(deeper) + ranked[len(deeper) :]
                ranked.sort(key=lambda each: each.mean_goal == 0)
                break
            # When all is lost, the earlier order stands, and so the move that loses last is played.
            ranked, depth = _best_first(deeper), depth + 1
        moves = {role: tuple(ranked)}
        found = Analysis(moves, search.playouts, clock.elapsed, search.nodes, 0, _is_settled(ranked), depth)
        return Decision(ranked[0].move, found)


def _deepen(search: Lookahead, state: State, moves: list[MoveStatistics], depth: int) -> list[MoveStatistics]:
    """Search the moves in order, and return those that there was time for."""
    searched, best = [], -1.0
    for each in moves:
        nodes, guesses = search.nodes, search.guesses
        try:
            value = search.move_value(state, each.move, depth, best)
        except OutOfTimeError:
            break
        proven = search.guesses == guesses or value in (0, TOP_GOAL)
        searched.append(
            replace(each, visits=each.visits + search.nodes - nodes, mean_goal=value, proven=proven)
        )
        best = max(best, value or 0)
    return searched


def _best_first(moves: list[MoveStatistics]) -> list[MoveStatistics]:
    return sorted(moves, key=lambda each: 1 if each.mean_goal is None else -each.mean_goal)


def _is_settled(ranked: list[MoveStatistics]) -> bool:
    return ranked[0].mean_goal == TOP_GOAL or all(each.proven for each in ranked)
