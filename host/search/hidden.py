"""Search by a player that is told only part of what happens: beliefs, and information-set MCTS over them."""

import contextlib
import itertools
import math
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from host.search.analysis import Analysis, MoveStatistics
from host.search.player import Decision, Experience, TimedPlayer, View
from host.search.sampling import Sampler
from propnet import Game, State
from propnet.playouts import PLAYOUT_STEPS
from propnet.roles import chance_seat
from propnet.support.deadline import Deadline, OutOfTimeError

# Joint moves tried in one step, for each world that is kept.
_TRIES = 8
_MOST_TRIES_IN_A_SEARCH = 20_000


class World(NamedTuple):
    state: State
    memories: tuple[int, ...]
    """For each role, a hash of its moves and percepts: it cannot tell apart worlds where that is the same."""

    @classmethod
    def first(cls, game: Game, state: State) -> "World":
        return cls(state, (0,) * len(game.roles))

    def after(self, game: Game, moves: tuple[str, ...], percepts: tuple[frozenset[str], ...]) -> "World":
        memories = tuple(map(hash, zip(self.memories, moves, percepts, strict=True)))
        return World(game.next_state(self.state, moves), memories)


Worlds = dict[World, float]  # each with its weight


class Belief:
    """Weighs each world as if the other roles chose at random. It is exact until there are too many."""

    def __init__(self, game: Game, role: str, most_worlds: int, choices: random.Random) -> None:
        self._game, self._seat, self.role = game, game.roles.index(role), role
        self._most, self._random = most_worlds, choices
        self._start = World.first(game, game.initial_state)
        self._history: tuple[Experience, ...] = ()
        self._worlds: Worlds = {self._start: 1.0}

    def worlds(self, view: View, deadline: Deadline) -> Worlds:
        """Empty if none was found in time."""
        if view.history[: len(self._history)] != self._history:
            self._history, self._worlds = (), {self._start: 1.0}
        for turn in view.history[len(self._history) :]:
            self._worlds = self._thinned(self._followed(turn, deadline))
        self._history = view.history
        self._worlds = {world: weight for world, weight in self._worlds.items() if self._fits(world, view)}
        if not self._worlds and (found := self._search(view, deadline)):
            self._worlds = {found: 1.0}
        return self._worlds

    def _followed(self, turn: Experience, deadline: Deadline) -> Worlds:
        after: Worlds = {}
        order = self._random.sample(list(self._worlds), len(self._worlds))
        for world in order:
            if after and deadline.has_passed():
                break
            tried = self._joint_moves(world, turn[0], _TRIES * self._most // len(order))
            for successor in self._consistent(world, tried, turn[1], deadline):
                after[successor] = after.get(successor, 0) + self._worlds[world] / len(tried)
        return after

    def _options(self, world: World, own: str) -> list[tuple[str, ...]]:
        options = [self._game.legal_moves(world.state, role) for role in self._game.roles]
        options[self._seat] = (own,) if own in options[self._seat] else ()
        return options

    def _joint_moves(self, world: World, own: str, most: int) -> list[tuple[str, ...]]:
        options = self._options(world, own)
        if math.prod(map(len, options)) > most:
            return [tuple(map(self._random.choice, options)) for _ in range(most)]
        every = list(itertools.product(*options))
        self._random.shuffle(every)
        return every

    def _consistent(
        self, world: World, tried: list[tuple[str, ...]], seen: frozenset[str], deadline: Deadline
    ) -> Iterator[World]:
        """A role that is asked for a move knows that the game has not ended."""
        for moves in tried:
            percepts = self._game.percepts(world.state, moves)
            if percepts[self._seat] == seen:
                after = world.after(self._game, moves, percepts)
                if not self._game.is_terminal(after.state):
                    yield after
            if deadline.has_passed():
                return

    def _thinned(self, worlds: Worlds) -> Worlds:
        if len(worlds) > self._most:
            worlds = dict(Counter(self._random.choices(list(worlds), list(worlds.values()), k=self._most)))
        total = sum(worlds.values())
        return {world: weight / total for world, weight in worlds.items()}

    def _fits(self, world: World, view: View) -> bool:
        return self._game.legal_moves(world.state, self.role) == view.legal

    def _search(self, view: View, deadline: Deadline) -> World | None:
        """Depth first from the start, for when thinning has dropped every world that the percepts allow."""
        path, met = [iter([self._start])], set()
        while path and not deadline.has_passed():
            if (world := next(path[-1], None)) is None:
                path.pop()
            elif (place := (depth := len(path) - 1, world.state)) not in met:
                met.add(place)
                if depth < len(view.history):
                    own, seen = view.history[depth]
                    tried = self._joint_moves(world, own, _MOST_TRIES_IN_A_SEARCH)
                    path.append(self._consistent(world, tried, seen, deadline))
                elif self._fits(world, view):
                    return world
        return None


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
        sampler: Sampler,
        seconds: float | None = None,
        visits: int | None = None,
        worlds: int | None = None,
    ) -> None:
        super().__init__(sampler.game, seconds, has_other_limit=visits is not None)
        self._sampler, self._random = sampler, sampler.random
        self._visits, self._most_worlds = visits, worlds or _WORLDS
        self._belief: Belief | None = None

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
