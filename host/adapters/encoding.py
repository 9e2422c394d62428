"""A game in numbers: its players, actions, observations and rewards. People store policies against these."""

import math
import os
from collections.abc import Iterable
from typing import Any, Literal, Self, get_args

import numpy as np

import propnet
from host.scoring import Scale
from propnet import Game
from propnet.batch.packed import PackedNet
from propnet.errors import whole_number
from propnet.roles import chance_seat, player_roles, player_seats
from propnet.support.bits import Flags, Numbers, Words, flags_of, to_flags

GameOrName = Game | str | os.PathLike[str]
Observed = Literal["fluents", "planes", "own_planes"]
_MOST_STEPS = 1_000_000

NONE = -1


class Encoding:
    """A *seat* counts all roles and a *player* all but chance. A *move* is one seat's; *actions* are shared.

    Chance's moves are numbered apart, as *outcomes*.
    """

    def __init__(
        self, game: GameOrName, observation: Observed = "fluents", engine: str = "interpreter"
    ) -> None:
        """`engine` is for a game that is not loaded yet. Only large batches gain from machine code."""
        self.game, self.packed = game, packed = _grounded(game, engine)
        self.start = packed.start
        if packed.view(self.start).terminal[0]:
            raise propnet.RuleError(f"{game.name}: the game is over before the first move")
        self.scale = Scale.of(game).nominal
        self.hidden: bool = game.hides_information
        self.chance = chance_seat(game)
        self.seats = np.array(player_seats(game))
        self.players = player_roles(game)

        moves_of = packed.rules.vocabulary.moves_of
        numbers = _numbered(packed.moves[move] for seat in self.seats for move in moves_of(seat))
        self.actions = tuple(numbers)
        self.noop = next((action for term, action in numbers.items() if term.lower() == "noop"), NONE)
        self.move_of = np.full((len(self.seats), len(numbers)), NONE)  # for each player and action
        self.player_of, self.action_of = np.full((2, len(packed.moves)), NONE)  # for each move
        for player, seat in enumerate(self.seats):
            for move in moves_of(seat):
                action = numbers[packed.moves[move]]
                self.move_of[player, action] = move
                self.player_of[move], self.action_of[move] = player, action
        self.chance_moves = range(0) if self.chance is None else moves_of(self.chance)
        self.outcomes = tuple(packed.moves[move] for move in self.chance_moves)

        self._player_at = {seat: player for player, seat in enumerate(self.seats.tolist())}
        goals = packed.rules.vocabulary.goals
        self.player_of_goal = np.array([self._player_at.get(goal.role, NONE) for goal in goals], np.int64)
        self.reward_of_goal = np.array(
            [math.nan if goal.score is None else self.reward(goal.score) for goal in goals]
        )

        self.features = packed.fluents
        if self.hidden:
            self._number_percepts()
        self.observation, self.shape = observation, self._shape_of(observation)

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoding, (self.game, self.observation)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def reward(self, goal: int) -> float:
        """From -1 to 1."""
        return (goal - self.scale.middle) / (self.scale.span / 2)

    def fluent_flags(self, rows: Words) -> Flags:
        return flags_of(rows, len(self.packed.fluents))

    def blank_memories(self, count: int) -> Flags:
        """Each player's observation before any step, where information is hidden; else nothing."""
        return np.zeros((count, len(self.players), len(self.features) * self.hidden), np.bool_)

    def remembered(self, memories: Flags, rows: Words, moves: Numbers) -> Flags:
        """The memories after `moves` are played in `rows`. Each gains only its own percepts and move."""
        if not self.hidden:
            return memories
        after = np.zeros_like(memories)
        latest, ever = np.split(after, 2, axis=2)
        bits, players, percepts = self._percept_places
        latest[:, players, percepts] = to_flags(self.packed.perceive(rows, moves))[:, bits]
        played = len(self.percepts) + self.action_of[moves[:, self.seats]]
        np.put_along_axis(latest, played[..., np.newaxis], True, axis=2)
        ever[:] = latest | memories[..., latest.shape[2] :]
        return after

    def observations(self, rows: Words, memories: Flags) -> Flags:
        """For each state and player; read-only, since players who all see the state share one copy of it."""
        if self.observation == "own_planes":
            seen = np.stack([self.game.batch.observations(rows, seat) for seat in self.seats], axis=1)
        elif self.observation == "planes":
            seen = self.game.batch.observations(rows)[:, np.newaxis]
        else:
            seen = memories if self.hidden else self.fluent_flags(rows)[:, np.newaxis]
        return np.broadcast_to(seen, (len(rows), len(self.players), *self.shape))

    def _shape_of(self, observation: Observed) -> tuple[int, ...]:
        if observation not in get_args(Observed):
            raise propnet.ArgumentError(
                f"observation must be one of {get_args(Observed)}, not {observation!r}"
            )
        if observation == "fluents":
            return (len(self.features),)
        if self.hidden:
            raise propnet.ArgumentError(f"{self.game.name} hides information, which planes would show")
        return self.game.batch.observation_shape

    def _number_percepts(self) -> None:
        players = self._player_at
        told = [(bit, seat, term) for bit, (seat, term) in enumerate(self.packed.percepts) if seat in players]
        numbers = _numbered(term for _, _, term in told)
        places = [(bit, players[seat], numbers[term]) for bit, seat, term in told]
        self._percept_places = np.array(places, np.int64).reshape(-1, 3).T
        self.percepts = tuple(numbers)
        parts = {"sees": numbers, "does": self.actions, "has_seen": numbers, "has_done": self.actions}
        self.features = tuple(f"({verb} {term})" for verb, terms in parts.items() for term in terms)


def _grounded(game: GameOrName, engine: str) -> tuple[propnet.Game, PackedNet]:
    try:
        loaded = game if isinstance(game, propnet.Game) else propnet.load(game, engine=engine)
        return loaded, loaded.packed
    except propnet.LimitError as error:
        raise propnet.LimitError(
            f"{error}; an environment numbers every move and fluent, so it needs a game that can be grounded"
        ) from None


def _numbered(terms: Iterable[str]) -> dict[str, int]:
    return {term: number for number, term in enumerate(dict.fromkeys(terms))}


def step_limit(max_steps: int) -> int:
    return whole_number("max_steps", max_steps, 1, _MOST_STEPS)


def checked_seed(seed: int | None) -> int | None:
    return None if seed is None else whole_number("seed", seed, 0, 2**64 - 1)
