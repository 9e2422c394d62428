"""Monte Carlo search over information sets: a role has one choice for all worlds that look alike to it."""

import math
import random
from collections.abc import Sequence

from host.search.analysis import MoveStatistics
from host.search.chance import chance_seat
from host.search.clock import Clock
from host.search.hidden.belief import World
from host.search.sampling import Sampler
from propnet.reasoner import PLAYOUT_STEPS

_EXPLORATION = 0.7  # of the range of goals
_MOST_CHOICES = 200_000


class Choice:
    def __init__(self, moves: Sequence[str]) -> None:
        self.visits, self.totals = dict.fromkeys(moves, 0), dict.fromkeys(moves, 0.0)

    def pick(self, choices: random.Random, exploration: float) -> str:
        if untried := [move for move, visits in self.visits.items() if not visits]:
            return choices.choice(untried)
        scale = exploration * math.sqrt(math.log(sum(self.visits.values())))

        def promise(move: str) -> tuple[float, float]:
            visits = self.visits[move]
            return self.totals[move] / visits + scale / math.sqrt(visits), choices.random()

        return max(self.visits, key=promise)

    def ranked(self) -> tuple[MoveStatistics, ...]:
        found = (
            MoveStatistics(move, visits, self.totals[move] / visits if visits else None)
            for move, visits in self.visits.items()
        )
        return tuple(sorted(found, key=lambda each: (-each.visits, -(each.mean_goal or 0))))


class InformationTree:
    def __init__(self, sampler: Sampler) -> None:
        self._game, self._random, self._sampler = sampler.game, sampler.random, sampler
        self._chance, self._exploration = chance_seat(sampler.game), _EXPLORATION * sampler.scale.span
        self._choices: dict[tuple[int, int, tuple[str, ...]], Choice] = {}

    def __len__(self) -> int:
        return len(self._choices)

    def choice(self, world: World, seat: int, moves: tuple[str, ...]) -> Choice:
        key = seat, world.memories[seat], moves
        found = self._choices.get(key) or Choice(moves)
        if len(self._choices) < _MOST_CHOICES:
            self._choices[key] = found
        return found

    def visit(self, world: World, playouts: int, clock: Clock) -> bool:
        """Go down to a move not tried before, and score it. Return whether that took playouts."""
        game, is_new = self._game, False
        made: list[tuple[int, Choice, str]] = []
        for _ in range(PLAYOUT_STEPS):
            if is_new or game.is_terminal(world.state) or clock.has_run_out():
                break
            moves = []
            for seat, role in enumerate(game.roles):
                legal = game.legal_moves(world.state, role)
                if len(legal) == 1 or seat == self._chance:
                    moves.append(self._random.choice(legal))
                    continue
                choice = self.choice(world, seat, legal)
                moves.append(move := choice.pick(self._random, self._exploration))
                made.append((seat, choice, move))
                is_new |= not choice.visits[move]
            world = world.after(game, tuple(moves), game.percepts(world.state, moves))
        if (goals := self._sampler.mean_goals(world.state, playouts, clock)) is None:
            return False
        for seat, choice, move in made:
            choice.visits[move] += 1
            choice.totals[move] += goals[seat]
        return not game.is_terminal(world.state)
