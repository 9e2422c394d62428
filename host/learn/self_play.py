"""Many games at once, in step with each other."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from host.learn.choices import Choices, Numbers
from host.learn.model import Flags, Model, Values
from propnet.batch import Batch, View
from propnet.cpu.bits import Words
from propnet.reasoner import PLAYOUT_STEPS


class Step(NamedTuple):
    """One step of the games that were still going."""

    games: Numbers
    before: Words
    choices: Choices
    was_random: Flags
    """For each game and role. A forced move is not random."""
    after: Words
    view: View


def player_seats(batch: Batch) -> Flags:
    """All roles but the one that chance plays."""
    roles = batch.rules.vocabulary.roles
    return np.array([role.lower() != "random" or len(roles) == 1 for role in roles])


def start(batch: Batch) -> Words:
    return batch.pack([batch.rules.vocabulary.initial_state])


def play(
    batch: Batch,
    model: Model | None,
    randomness: Values,
    generator: np.random.Generator,
    depth_limit: int,
    openings: Values | None = None,
) -> Iterator[Step]:
    """`randomness` has, for each game and role, the chance of a random move in place of the model's best.

    `openings` has, for each game, the number of first steps that are all random.
    """
    games, rows = np.arange(len(randomness)), start(batch).repeat(len(randomness), axis=0)
    legal = batch.view(rows).legal
    for depth in range(depth_limit):
        choices = Choices(batch, legal)
        moves, has_choice = choices.at_random(generator), choices.counts > 1
        is_random = generator.random(moves.shape) < randomness[games]
        if openings is not None:
            is_random[depth < openings[games]] = True
        if model and (wanted := has_choice & ~is_random).any():
            best = choices.best(model.move_values(rows, choices, wanted, generator), generator)
            moves = np.where(wanted, best, moves)
        after = batch.advance(rows, moves)
        view = batch.view(after)
        yield Step(games, rows, choices, has_choice & is_random, after, view)
        live = ~view.terminal
        games, rows, legal = games[live], after[live], view.legal[live]
        if not len(games):
            return


def mean_goal(
    model: Model, seat: int, count: int, *, at_random: bool, seed: int, depth_limit: int = PLAYOUT_STEPS
) -> float:
    """What a seat scores against random play, with the model's best moves or else at random too."""
    randomness = np.ones((count, len(model.batch.move_offsets) - 1))
    randomness[:, seat] = at_random
    goals = np.full(count, model.scale.middle)
    for step in play(model.batch, model, randomness, np.random.default_rng(seed), depth_limit):
        goals[step.games[step.view.terminal]] = step.view.goals[step.view.terminal, seat]
    return float(goals.mean())
