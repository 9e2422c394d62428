"""The states that a role may be in, given what it has played and seen."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from host.search.player import Experience, View
from propnet import Game, State
from propnet.support.deadline import Deadline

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
