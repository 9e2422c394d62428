"""Information-set MCTS: a role has one bandit for all the worlds that look alike to it."""

import contextlib
import itertools
import math
import random
import time
from collections.abc import Sequence

from host.roles import chance_seat
from host.search.analysis import Analysis, MoveStatistics
from host.search.hidden.belief import Belief, World, Worlds
from host.search.player import Decision, TimedPlayer, View
from host.search.sampling import Sampler
from propnet import Game, State
from propnet.playouts import DEPTH_LIMIT, PLAYOUT_STEPS
from propnet.support.deadline import Deadline, OutOfTimeError

_EXPLORATION = 0.7  # of the range of goals
_WORLDS = 500
_PLAYOUTS_A_LEAF = 64  # on a propnet these cost no more than one

_MOST_BANDITS = 200_000


class Bandit:
    def __init__(self, moves: Sequence[str]) -> None:
        self.visits, self.totals = dict.fromkeys(moves, 0), dict.fromkeys(moves, 0.0)

    def pick(self, choices: random.Random, exploration: float) -> str:
        if untried := [move for move, visits in self.visits.items() if not visits]:
            return choices.choice(untried)
        scale = exploration * math.sqrt(math.log(sum(self.visits.values())))

        def ucb(move: str) -> tuple[float, float]:
            visits = self.visits[move]
            return self.totals[move] / visits + scale / math.sqrt(visits), choices.random()

        return max(self.visits, key=ucb)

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
        self._bandits: dict[tuple[int, int, tuple[str, ...]], Bandit] = {}

    def __len__(self) -> int:
        return len(self._bandits)

    def bandit(self, world: World, seat: int, moves: tuple[str, ...]) -> Bandit:
        key = seat, world.memories[seat], moves
        found = self._bandits.get(key) or Bandit(moves)
        if len(self._bandits) < _MOST_BANDITS:
            self._bandits[key] = found
        return found

    def visit(self, world: World, playouts: int, deadline: Deadline) -> bool:
        """Go down to a move not tried before, and score it. Return whether that took playouts."""
        game, is_new = self._game, False
        made: list[tuple[int, Bandit, str]] = []
        for _ in range(PLAYOUT_STEPS):
            if is_new or game.is_terminal(world.state) or deadline.has_passed():
                break
            moves = []
            for seat, role in enumerate(game.roles):
                legal = game.legal_moves(world.state, role)
                if len(legal) == 1 or seat == self._chance:
                    moves.append(self._random.choice(legal))
                    continue
                bandit = self.bandit(world, seat, legal)
                moves.append(move := bandit.pick(self._random, self._exploration))
                made.append((seat, bandit, move))
                is_new |= not bandit.visits[move]
            world = world.after(game, tuple(moves), game.percepts(world.state, moves))
        goals = self._sampler.mean_goals(world.state, playouts, deadline)
        for seat, bandit, move in made:
            bandit.visits[move] += 1
            bandit.totals[move] += goals[seat]
        return not game.is_terminal(world.state)


class SamplingPlayer(TimedPlayer):
    """`visits` limits the descents for a move. Up to half of `seconds` goes on following the percepts."""

    def __init__(
        self,
        game: Game,
        *,
        seconds: float | None = None,
        visits: int | None = None,
        worlds: int | None = None,
        seed: int | None = None,
        depth_limit: int = DEPTH_LIMIT,
    ) -> None:
        super().__init__(game, seconds, has_other_limit=visits is not None)
        self._visits, self._most_worlds = visits, worlds or _WORLDS
        self._random = random.Random(seed)
        self._belief: Belief | None = None
        self._sampler = Sampler(game, self._random, depth_limit)

    def choose_from(self, view: View) -> Decision:
        if len(view.legal) == 1:
            return Decision(view.legal[0])
        seconds = self._usual_seconds
        if view.deadline is not None:
            seconds = min(view.deadline - time.monotonic(), self._seconds or math.inf)
        deadline = Deadline(seconds)
        if self._belief is None or self._belief.role != view.role:
            self._belief = Belief(self._game, view.role, self._most_worlds, self._random)
        if worlds := self._belief.worlds(view, Deadline(seconds and seconds / 2)):
            return self._best(worlds, view.role, deadline)
        return Decision(self._random.choice(view.legal))

    def _search(self, state: State, role: str, deadline: Deadline) -> Decision:
        return self._best({World.first(self._game, state): 1.0}, role, deadline)

    def _best(self, worlds: Worlds, role: str, deadline: Deadline) -> Decision:
        game, tree = self._game, InformationTree(self._sampler)
        listed, weights = list(worlds), list(itertools.accumulate(worlds.values()))
        root = tree.bandit(listed[0], game.roles.index(role), game.legal_moves(listed[0].state, role))
        played = 0
        with contextlib.suppress(OutOfTimeError):
            for _ in range(self._visits) if self._visits else itertools.count():
                playouts = 1 if game.engine == "logic" else _PLAYOUTS_A_LEAF
                (world,) = self._random.choices(listed, cum_weights=weights)
                played += playouts * tree.visit(world, playouts, deadline)
        ranked, cut = root.ranked(), self._sampler.horizon.end_search(game)
        return Decision(
            ranked[0].move, Analysis({role: ranked}, played, deadline.elapsed, len(tree), 0, cut=cut)
        )
