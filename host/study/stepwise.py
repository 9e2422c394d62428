"""One random match at a time, for a game that has no propnet."""

import math

import numpy as np

from host.search.match import play_match
from host.search.player_spec import PlayerSpec
from host.study.matches import Matches, player_seats
from host.study.part import Part
from propnet import Game


def play_one(game: Game, part: Part) -> Matches:
    part.mind_the_clock()
    seats = player_seats(game)
    players = [PlayerSpec.parse("random").create(game, seed=part.seed()) for _ in game.roles]
    match = play_match(game, players, step_limit=part.depth_limit, on_step=lambda step: part.mind_the_clock())
    legal = [[game.legal_moves(step.before, role) for role in game.roles] for step in match.steps]
    branches = np.array([math.prod(float(len(moves[seat])) for seat in seats) for moves in legal])
    return Matches(
        np.array([[match.goals[seat] if match.goals else 0 for seat in seats]], np.int64),
        np.array([match.goals is not None]),
        np.array([len(match.steps)], np.int64),
        branches,
        float(branches.max(initial=0)),
        frozenset(
            (role, move)
            for moves in legal
            for role, own in zip(game.roles, moves, strict=True)
            for move in own
        ),
    )
