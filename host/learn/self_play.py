"""Many games at once, with a model's best moves or random ones."""

from collections.abc import Iterator

import numpy as np

from host.learn.model import Model, Values
from host.roles import player_seats
from propnet.batch.lockstep import Ply, Turn, lockstep
from propnet.batch.states import Batch
from propnet.playouts import PLAYOUT_STEPS
from propnet.support.bits import Flags, Numbers


def is_player(batch: Batch) -> Flags:
    """For each role, whether it is not the one that chance plays."""
    return np.isin(range(batch.role_count), player_seats(batch.rules.vocabulary))


def play(
    batch: Batch,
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

    for ply in lockstep(batch, batch.start.repeat(len(randomness), axis=0), policy, depth_limit):
        yield ply, was_random.pop()


def mean_goal(
    model: Model, seat: int, count: int, *, at_random: bool, seed: int, depth_limit: int = PLAYOUT_STEPS
) -> float:
    """What a seat scores against random play, with the model's best moves or else at random too."""
    randomness = np.ones((count, model.batch.role_count))
    randomness[:, seat] = at_random
    goals = np.full(count, model.scale.middle)
    for (turn, _, view), _ in play(model.batch, model, randomness, np.random.default_rng(seed), depth_limit):
        goals[turn.games[view.terminal]] = view.goals[view.terminal, seat]
    return float(goals.mean())
