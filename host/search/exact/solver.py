"""Backward induction over all of a game's states."""

import functools
import itertools
import math
from dataclasses import dataclass
from fractions import Fraction

from host.search.budget import MEMORY_BYTES, MOST_SECONDS, MOST_STATES, STEPS_PER_STATE
from host.search.exact.equilibrium import Equilibrium, Value, best_play
from host.search.positions import LogicPositions
from host.search.puzzle.line import BestLine
from host.search.puzzle.planner import Planner
from propnet import ArgumentError, Game, LimitError, RuleError, State
from propnet.batch.space import Positions, StateSpace
from propnet.build.build import Progress
from propnet.playouts import DEPTH_LIMIT
from propnet.roles import chance_seat
from propnet.support.deadline import Deadline
from propnet.support.faults import described

_BATCH, _BATCH_ON_LOGIC = 4096, 8
_REPORT_EVERY_SECONDS = 0.1


class TooLargeError(LimitError):
    pass


class _HasPropnetError(Exception):
    """A puzzle has moved from `logic` to its propnet, where it lists faster and can be planned."""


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
    line: tuple[str, ...] = ()
    """In a game of one role, the moves of a best game."""
    planned: bool = False
    """Whether the planner found that line. If so, `moves` and `endings` have only the line's own."""


def solve(
    game: Game,
    state: State | None = None,
    *,
    most_states: int = MOST_STATES,
    most_seconds: float = MOST_SECONDS,
    progress: Progress | None = None,
    plan: bool = True,
) -> Solution:
    """Solve the game from `state`, or from its start.

    >>> solve(propnet.load('tic_tac_toe')).values
    {'x': Fraction(50, 1), 'o': Fraction(50, 1)}

    A role maximises its own goal, then minimises the sum of the others', then draws lots. Raises `LimitError`
    if the game is too large or has no single value, and `RuleError` if play can go on for ever.

    A game of one role that is too large goes to the planner, for half the time or more, unless `plan` is off.
    """
    if game.hides_information:
        raise ArgumentError(f"{game.name} hides information, and the solver would let every role see it all")
    start, deadline = state or game.initial_state, Deadline(most_seconds)
    can_plan = plan and len(game.roles) == 1
    listing = Deadline(most_seconds / 2) if can_plan and game.engine != "logic" else deadline
    solver = _Solver(game, start, most_states, listing, progress)
    try:
        return solver.run()
    except _HasPropnetError:
        return solve(
            game, start, most_states=most_states, most_seconds=deadline.left, progress=progress, plan=plan
        )
    except TooLargeError as error:
        if not can_plan or game.engine == "logic":
            raise
        refusal, states = str(error), solver.states
    del solver  # and its memory
    if progress:
        progress("too many states to list, so planning")
    return _planned(game, start, deadline, states, refusal)


def _planned(game: Game, start: State, deadline: Deadline, states: int, refusal: str) -> Solution:
    line, (role,) = BestLine(game), game.roles
    line.goal -= 1  # even a game with the lowest goal may be the best
    Planner(game, line, MEMORY_BYTES, DEPTH_LIMIT, seed=0).plan(start, deadline)
    moves, value = tuple(line.moves(start)), Fraction(line.goal)
    if not line.is_perfect:
        found = f"a line worth {value}, but no proof that it is the best" if moves else "no line"
        raise TooLargeError(f"{refusal}, and the planner found {found}")
    first: dict[str, tuple[MoveValue, ...]] = (
        {role: (MoveValue(moves[0], value, Fraction(1)),)} if len(game.legal_moves(start, role)) > 1 else {}
    )
    return Solution({role: value}, first, states, frozenset([(line.goal,)]), moves, planned=True)


class _Solver:
    def __init__(
        self, game: Game, start: State, most_states: int, deadline: Deadline, progress: Progress | None
    ) -> None:
        self._game, self._most_states, self._progress = game, most_states, progress
        on_logic = game.engine == "logic"
        self._awaits_propnet = on_logic and len(game.roles) == 1
        self._positions: Positions = LogicPositions(game) if on_logic else game.packed
        rows = self._positions.pack([start])
        self._space = StateSpace(self._positions, rows, _BATCH_ON_LOGIC if on_logic else _BATCH)
        self._chance = chance_seat(game)
        self._values: dict[int, Value] = {}
        self._move_counts: list[tuple[int, ...]] = []  # for each state and role
        self._deadline, self._reported = deadline, -math.inf

    @property
    def states(self) -> int:
        return len(self._space)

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
        moves = {roles[role]: _ranked(play, role, self._moves(0, role)) for role in play.mixes}
        return Solution(
            values, moves, len(space), frozenset(endings), self._line() if len(roles) == 1 else ()
        )

    def _line(self) -> tuple[str, ...]:
        number, line = 0, []
        while children := self._space.children(number):
            best = [self._values[child] for child in children].index(self._values[number])
            line.append(self._moves(number, 0)[best])
            number = children[best]
        return tuple(line)

    def _moves(self, number: int, role: int) -> list[str]:
        positions, rows = self._positions, self._space.rows(number, number + 1)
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
        if self._awaits_propnet and self._game.engine != "logic":
            raise _HasPropnetError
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
