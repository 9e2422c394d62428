"""What every kind of weights can say, and many games at once with their best moves."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from host.scoring import Scale
from propnet.batch.lockstep import Ply, Turn, lockstep
from propnet.batch.moves import LegalMoves, digits, spread
from propnet.batch.packed import PackedNet
from propnet.gdl.kif import normal_form
from propnet.playouts import PLAYOUT_STEPS
from propnet.roles import player_seats
from propnet.support.bits import Flags, Numbers, Words

Values = NDArray[np.float64]

ABSENT = -1
MOST_REPLIES = 36


class Model(Protocol):
    """Values are expected goals: the middle of `scale` where nothing is learnt. Rows are live states."""

    packed: PackedNet
    scale: Scale

    def values(self, rows: Words) -> Values:
        """For each state and role."""

    def move_values(
        self, rows: Words, choices: LegalMoves, wanted: Flags, generator: np.random.Generator
    ) -> Values:
        """For each arm. Only those of a state and role that is `wanted`, and has a choice, mean anything."""

    def stored(self) -> msgspec.Struct: ...


def next_state_values(
    model: Model, rows: Words, choices: LegalMoves, wanted: Flags, generator: np.random.Generator
) -> Values:
    """The mean worth of the next state over the other roles' moves, or over a sample of those."""
    states, roles = choices.owners()
    arms = np.flatnonzero((wanted & (choices.counts > 1))[states, roles])
    states, roles = states[arms], roles[arms]
    bases = choices.counts[states]
    bases[np.arange(len(arms)), roles] = 1
    replies = bases.prod(axis=1, dtype=np.float64)
    tries = np.minimum(replies, MOST_REPLIES).astype(np.int64)
    owners, numbers = spread(tries)
    states, roles, bases, every = states[owners], roles[owners], bases[owners], np.arange(len(owners))
    picks = digits(numbers, bases)
    if (sampled := (replies > MOST_REPLIES)[owners]).any():
        # All of a state's moves meet the same replies, so that luck does not decide between them.
        draws = generator.random((len(rows), MOST_REPLIES, bases.shape[1]))
        picks[sampled] = draws[states[sampled], numbers[sampled]] * bases[sampled]
    picks += choices.first[states]
    picks[every, roles] = arms[owners]
    after = model.packed.advance(rows[states], choices.moves[picks])
    view = model.packed.view(after)
    worth = np.where(view.terminal, view.goals[every, roles], model.values(after)[every, roles])
    values = np.full(len(choices.moves), model.scale.middle)
    values[arms] = np.bincount(owners, worth, len(arms)) / tries
    return values


def places(stored: Sequence[str], fluents: Sequence[str]) -> Numbers:
    """Where each stored fluent is among the game's. A grounder may order them otherwise, or prune some."""
    numbers = {normal_form(fluent): number for number, fluent in enumerate(fluents)}
    return np.array([numbers.get(fluent, ABSENT) for fluent in stored], np.int64)


def is_player(packed: PackedNet) -> Flags:
    """For each role, whether it is not the one that chance plays."""
    return np.isin(range(packed.role_count), player_seats(packed.rules.vocabulary))


def play(
    packed: PackedNet,
    model: Model | None,
    randomness: Values,
    generator: np.random.Generator,
    depth_limit: int,
    openings: Values | None = None,
) -> Iterator[tuple[Ply, Flags]]:
    """Give each ply, and for each of its games and roles whether a choice was made at random.

    `randomness` has, for each game and role, the chance of a random move in place of the model's best.
    `openings` has, for each game, the number of first steps that are all random.
    """
    was_random: list[Flags] = []

    def policy(turn: Turn) -> Numbers:
        legal = turn.legal
        moves, has_choice = legal.at_random(generator), legal.counts > 1
        is_random = generator.random(moves.shape) < randomness[turn.games]
        if openings is not None:
            is_random[turn.depth < openings[turn.games]] = True
        was_random.append(has_choice & is_random)
        if model and (wanted := has_choice & ~is_random).any():
            return np.where(
                wanted, legal.best(model.move_values(turn.rows, legal, wanted, generator), generator), moves
            )
        return moves

    for ply in lockstep(packed, packed.start.repeat(len(randomness), axis=0), policy, depth_limit):
        yield ply, was_random.pop()


def mean_goal(
    model: Model, seat: int, count: int, *, at_random: bool, seed: int, depth_limit: int = PLAYOUT_STEPS
) -> float:
    """What a seat scores against random play, with the model's best moves or else at random too."""
    randomness = np.ones((count, model.packed.role_count))
    randomness[:, seat] = at_random
    goals = np.full(count, model.scale.middle)
    for (turn, _, view), _ in play(model.packed, model, randomness, np.random.default_rng(seed), depth_limit):
        goals[turn.games[view.terminal]] = view.goals[view.terminal, seat]
    return float(goals.mean())
