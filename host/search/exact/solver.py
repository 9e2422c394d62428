"""Backward induction over all of a game's states."""

import functools
import itertools
import math
from dataclasses import dataclass
from fractions import Fraction

from host.search.budget import MOST_SECONDS, MOST_STATES, STEPS_PER_STATE
from host.search.exact.equilibrium import Equilibrium, Value, best_play
from host.search.positions import LogicPositions
from propnet import ArgumentError, Game, LimitError, RuleError, State
from propnet.batch.space import Positions, StateSpace
from propnet.build.build import Progress
from propnet.roles import chance_seat
from propnet.support.deadline import Deadline
from propnet.support.faults import described

_BATCH, _BATCH_ON_LOGIC = 4096, 8
_REPORT_EVERY_SECONDS = 0.1


class TooLargeError(LimitError):
    pass


@dataclass(frozen=True)
class MoveValue:
    move: str
    value: Fraction
    """The role's expected goal if it plays this, and all other play is best."""
    chance: Fraction
    """How often best play makes it. Equally good moves share, unless roles choose at once and must mix."""


@dataclass(frozen=True)
class Solution:
    values: dict[str, Fraction]
    """Each role's expected goal."""
    moves: dict[str, tuple[MoveValue, ...]]
    """For each role that has a choice, its moves, best first."""
    states: int
    endings: frozenset[tuple[int, ...]]
    """The roles' goals, in each way that the game can end."""


def solve(
    game: Game,
    state: State | None = None,
    *,
    most_states: int = MOST_STATES,
    most_seconds: float = MOST_SECONDS,
    progress: Progress | None = None,
) -> Solution:
    """Solve the game from `state`, or from its start.

    >>> solve(propnet.load('tic_tac_toe')).values
    {'x': Fraction(50, 1), 'o': Fraction(50, 1)}

    A role maximises its own goal, then minimises the sum of the others', then draws lots. Raises `LimitError`
    if the game is too large or has no single value, and `RuleError` if play can go on for ever.
    """
    if game.hides_information:
        raise ArgumentError(f"{game.name} hides information, and the solver would let every role see it all")
    return _Solver(game, state or game.initial_state, most_states, Deadline(most_seconds), progress).run()


class _Solver:
    def __init__(
        self, game: Game, start: State, most_states: int, deadline: Deadline, progress: Progress | None
    ) -> None:
        self._game, self._most_states, self._progress = game, most_states, progress
        on_logic = game.engine == "logic"
        self._positions: Positions = LogicPositions(game) if on_logic else game.packed
        rows = self._positions.pack([start])
        self._space = StateSpace(self._positions, rows, _BATCH_ON_LOGIC if on_logic else _BATCH)
        self._chance = chance_seat(game)
        self._values: dict[int, Value] = {}
        self._move_counts: list[tuple[int, ...]] = []  # for each state and role
        self._deadline, self._reported = deadline, -math.inf

    def run(self) -> Solution:
        space, roles = self._space, self._game.roles
        endings: set[tuple[int, ...]] = set()
        shared = functools.cache(lambda *counts: counts)  # most states have the same few
        for view, legal in space.explore(self._watch):
            goals = list(map(tuple, view.goals[view.terminal].tolist()))
            ends = len(self._move_counts) + view.terminal.nonzero()[0]
            self._values.update(zip(ends.tolist(), goals, strict=True))
            endings.update(goals)
            self._move_counts += itertools.starmap(shared, legal.counts.tolist())
        self._induce()
        values = {role: Fraction(value) for role, value in zip(roles, self._values[0], strict=True)}
        play = self._play(0) if space.steps else Equilibrium((), {}, ())
        moves = {roles[role]: _ranked(play, role, self._first_moves(role)) for role in play.mixes}
        return Solution(values, moves, len(space), frozenset(endings))

    def _first_moves(self, role: int) -> list[str]:
        positions, rows = self._positions, self._space.rows(0, 1)
        legal, names = positions.legal_moves(positions.view(rows).legal), positions.move_names(rows[0], role)
        return [names[move] for move in legal.moves[legal.first[0, role] :][: legal.counts[0, role]]]

    def _induce(self) -> None:
        """Depth first, so that a state's children have their values before it."""
        space, values = self._space, self._values
        path = {} if 0 in values else {0: iter(space.children(0))}
        while path:
            number = next(reversed(path))
            child = next((each for each in path[number] if each not in values), None)
            if child is None:
                values[number] = self._play(number).value
                path.popitem()
                self._watch()
            elif child in path:
                raise RuleError(
                    f"{self._game.name} is endless: play can come back for ever to {self._show(child)}"
                )
            else:
                path[child] = iter(space.children(child))

    def _play(self, number: int) -> Equilibrium:
        values = [self._values[child] for child in self._space.children(number)]
        play = best_play(self._move_counts[number], values, self._chance, self._watch)
        if play is None:
            raise LimitError(
                f"{self._game.name} has no single exact value: roles choose at once, and they are not two "
                f"whose goals add up to a constant, in {self._show(number)}"
            )
        return play

    def _show(self, number: int) -> str:
        return described(self._positions.unpack(self._space.rows(number, number + 1))[0])

    def _watch(self) -> None:
        space, now, excess = self._space, self._deadline.elapsed, None
        if len(space) > self._most_states:
            excess = f"it has more than {self._most_states:,} states"
        elif space.steps > STEPS_PER_STATE * self._most_states:
            excess = f"it has more than {STEPS_PER_STATE * self._most_states:,} joint moves"
        elif self._deadline.has_passed():
            excess = f"{self._deadline.seconds:g} s were not enough, with {len(space):,} states found"
        if excess:
            raise TooLargeError(f"{self._game.name} is too large to solve: {excess}")
        if self._progress and now - self._reported > _REPORT_EVERY_SECONDS:
            self._reported = now
            self._progress(f"{len(space):,} states found, {len(self._values):,} solved")


def _ranked(play: Equilibrium, role: int, names: list[str]) -> tuple[MoveValue, ...]:
    values = [Fraction(0)] * len(names)
    place = list(play.mixes).index(role)
    for joint_move, outcome in zip(
        itertools.product(*map(enumerate, play.mixes.values())), play.outcomes, strict=True
    ):
        others = math.prod(Fraction(chance) for at, (_, chance) in enumerate(joint_move) if at != place)
        values[joint_move[place][0]] += others * outcome[role]
    moves = map(MoveValue, names, values, map(Fraction, play.mixes[role]))
    return tuple(sorted(moves, key=lambda each: (-each.value, -each.chance)))
