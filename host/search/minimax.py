"""The minimax family on `Game`'s single steps, with iterative deepening."""

import functools
import itertools
import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, TypeVar

from host.imports import describe, find
from host.scoring import Scale
from host.search.analysis import Analysis, MoveStatistics, best_first
from host.search.budget import MEMORY_BYTES, MOST_DEPTH, state_bytes
from host.search.player import Decision, TimedPlayer
from host.search.sampling import Sampler
from propnet import ArgumentError, Game, State
from propnet.roles import chance_seat
from propnet.state import key_of
from propnet.support.deadline import Deadline, OutOfTimeError

Evaluation = Callable[[Game, State, str], float]
"""The goal that a role can expect in a live state: from 0 to 100, unless the game's goals go beyond."""


JointMove = tuple[str, ...]
_Item = TypeVar("_Item", str, JointMove)
# An estimate stays this far inside the scale, so that its two ends always mean a certain result.
_MARGIN = 1e-6
# A propnet plays many games for the price of one, and `logic` does not.
_SAMPLES, _SAMPLES_ON_LOGIC = 256, 4
_PLAIN = int, float


def find_evaluation(name: str) -> Callable[..., Any]:
    """Import the function. Whatever goes wrong in it comes out as an error that names it."""
    function = find(name, "evaluation", "function")

    def evaluate(*arguments: object) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            raise ArgumentError(f"the evaluation {name} failed: {describe(error)}") from error

    return evaluate


def _refusal(value: object, scale: Scale) -> ArgumentError:
    return ArgumentError(
        f"an evaluation must return a number from {scale.low} to {scale.high}, not {value!r:.100}"
    )


class Lookahead(ABC):
    """One choice's search. Values are the goals of `role`, and depths count joint moves."""

    def __init__(self, sampler: Sampler, role: str, evaluation: Evaluation | int, deadline: Deadline) -> None:
        """In place of a function, `evaluation` may be a number of playouts."""
        game = sampler.game
        self._game, self._role, self._seat = game, role, game.roles.index(role)
        self._evaluation, self._sampler, self._deadline = evaluation, sampler, deadline
        self.scale = sampler.scale.nominal if callable(evaluation) else sampler.scale
        self._table_room = MEMORY_BYTES // state_bytes(game, game.initial_state)
        self.nodes = self.playouts = 0
        self.guesses = 0  # grows whenever a value rests on the horizon

    @abstractmethod
    def move_value(self, state: State, move: str, depth: int, to_beat: float) -> float | None:
        """What `move` is worth when `depth` steps are seen. May be None if that is no more than `to_beat`."""

    def _own_moves(self, state: State) -> Sequence[str]:
        return self._game.legal_moves(state, self._role)

    def _choices(self, state: State) -> list[Sequence[str]]:
        """Each role's moves."""
        return [self._game.legal_moves(state, role) for role in self._game.roles]

    def _given(self, state: State, move: str) -> list[Sequence[str]]:
        choices = self._choices(state)
        choices[self._seat] = (move,)
        return choices

    def _child(self, state: State, joint_move: Sequence[str]) -> State:
        self._deadline.check()
        self.nodes += 1
        return self._game.next_state(state, joint_move)

    def _leaf_value(self, state: State, depth: int) -> float | None:
        """None if the search goes on from here."""
        if self._game.is_terminal(state):
            return self._game.goals(state)[self._seat]
        if depth:
            return None
        self.guesses += 1
        (low, high), evaluation = self.scale, self._evaluation
        if callable(evaluation):
            value = evaluation(self._game, state, self._role)
            # Asking an abstract class takes as long as a step does.
            if not ((type(value) in _PLAIN or isinstance(value, numbers.Real)) and low <= value <= high):
                raise _refusal(value, self.scale)
        else:
            value = self._sampler.mean_goals(state, evaluation, self._deadline)[self._seat]
            self.playouts += evaluation
        return (
            low + _MARGIN
            if value < low + _MARGIN
            else high - _MARGIN
            if value > high - _MARGIN
            else float(value)
        )


class Minimax(Lookahead):
    """Every line to the horizon, with all other roles united against ours.

    Roles that move at the same time as ours are taken to know its move.
    """

    def move_value(self, state: State, move: str, depth: int, to_beat: float = 0) -> float:
        joint_moves = itertools.product(*self._given(state, move))
        return min([self._value(self._child(state, each), depth - 1) for each in joint_moves])

    def _value(self, state: State, depth: int) -> float:
        if (value := self._leaf_value(state, depth)) is not None:
            return value
        return max([self.move_value(state, move, depth) for move in self._own_moves(state)])


class Expectiminimax(Minimax):
    """Minimax in which `random` moves by chance, and last, so that no role knows its move."""

    @functools.cached_property
    def _table(self) -> dict[State, tuple[float, int, bool]]:
        """Each state's value, the depth that it was searched to, and whether it rests on the horizon."""
        return {}

    def move_value(self, state: State, move: str, depth: int, to_beat: float = 0) -> float:
        seat = chance_seat(self._game)
        if seat is None or seat == self._seat:
            return super().move_value(state, move, depth)
        choices = self._given(state, move)
        outcomes, means = choices.pop(seat), []
        for players in itertools.product(*choices):
            values = []
            for outcome in outcomes:
                child = self._child(state, (*players[:seat], outcome, *players[seat:]))
                values.append(self._value(child, depth - 1))
            means.append(fmean(values))
        return min(means)

    def _value(self, state: State, depth: int) -> float:
        if known := self._table.get(state):
            value, searched, guessed = known
            if searched == depth or (searched < depth and not guessed):
                self.guesses += guessed
                return value
        guesses = self.guesses
        value = super()._value(state, depth)
        if len(self._table) >= self._table_room:
            self._table.clear()
        self._table[state] = value, depth, self.guesses > guesses
        return value


# The depth searched; the lowest and the highest that the value can be; whether those rest on the horizon
# (if not, they hold at any greater depth too); and our best move with its best answer, to try first.
_Entry = tuple[int, float, float, bool, JointMove | None]


class AlphaBeta(Lookahead):
    """A value at or beyond an edge of the window from `alpha` to `beta` is only a bound."""

    @functools.cached_property
    def _table(self) -> dict[Hashable, _Entry]:
        return {}

    def move_value(self, state: State, move: str, depth: int, to_beat: float) -> float | None:
        if to_beat == self.scale.high:
            return None
        value, _ = self._answer(state, self._given(state, move), depth, to_beat, self.scale.high, None)
        return value if value > to_beat or value == self.scale.low else None

    def _value(self, state: State, depth: int, alpha: float, beta: float) -> float:
        table, hint, best = self._table, None, None
        if known := table.get(key := key_of(state)):
            searched, low, high, guessed, hint = known
            applies = searched == depth or (searched < depth and not guessed)
            if applies and (low == high or low >= beta or high <= alpha):
                self.guesses += guessed
                return high if high <= alpha else low
        guesses = self.guesses
        if (value := self._leaf_value(state, depth)) is not None:
            low = high = value
        else:
            value, choices, seat = -math.inf, self._choices(state), self._seat
            for move in _first(hint[seat], choices[seat]) if hint else choices[seat]:
                choices[seat] = (move,)
                worth, answer = self._answer(
                    state, choices, depth, alpha if alpha > value else value, beta, hint
                )
                if worth > value:
                    value, best = worth, answer
                    if value >= beta:
                        break
            low = value if value > alpha else self.scale.low
            high = value if value < beta else self.scale.high
        if len(table) >= self._table_room:
            table.clear()
        table[key] = depth, low, high, self.guesses > guesses, best
        return value

    def _answer(
        self,
        state: State,
        choices: list[Sequence[str]],
        depth: int,
        alpha: float,
        beta: float,
        hint: JointMove | None,
    ) -> tuple[float, JointMove]:
        """The worst that the other roles can do to our one move among `choices`."""
        value, seat = math.inf, self._seat
        worst: JointMove = ()
        joint_moves: Iterable[JointMove] = itertools.product(*choices)
        if hint:
            joint_moves = _first((*hint[:seat], choices[seat][0], *hint[seat + 1 :]), joint_moves)
        for joint_move in joint_moves:
            worth = self._value(
                self._child(state, joint_move), depth - 1, alpha, beta if beta < value else value
            )
            if worth < value:
                value, worst = worth, joint_move
                if value <= alpha or value <= self.scale.low:
                    break
        return value, worst


def _first(favourite: _Item, items: Iterable[_Item]) -> Iterator[_Item]:
    return itertools.chain([favourite], filter(favourite.__ne__, items))


class DeepeningPlayer(TimedPlayer):
    """At the horizon, a state is worth what the function `evaluation` says, or so many playouts' mean."""

    def __init__(
        self,
        sampler: Sampler,
        method: type[Lookahead],
        depth: int | None = None,
        seconds: float | None = None,
        evaluation: Evaluation | int | None = None,
    ) -> None:
        super().__init__(sampler.game, seconds, has_other_limit=depth is not None)
        self._sampler, self._method, self._evaluation = sampler, method, evaluation
        self._depth = min(depth or MOST_DEPTH, MOST_DEPTH)

    def _search(self, state: State, role: str, deadline: Deadline) -> Decision:
        game = self._game
        evaluation = self._evaluation or (_SAMPLES_ON_LOGIC if game.engine == "logic" else _SAMPLES)
        search = self._method(self._sampler, role, evaluation, deadline)
        ranked = [MoveStatistics(move, 0, None) for move in game.legal_moves(state, role)]
        self._sampler.random.shuffle(ranked)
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
        found = Analysis(moves, search.playouts, deadline.elapsed, search.nodes, 0, solved, depth, cut)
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
