"""Playing a study's matches, and what is kept of them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from host.search.match import play_match
from host.search.player import RandomPlayer
from propnet import Game
from propnet.batch.lockstep import Turn, lockstep
from propnet.roles import player_seats
from propnet.support.bits import Flags, Numbers, Words
from propnet.support.deadline import Deadline

PARTS = 10  # for prediction, a match is sampled once in each of this many equal parts

Improver = Callable[[Turn, Numbers], None]
"""Overwrites some random moves, given as their ranks among the legal ones. It must not read the others'."""


@dataclass(frozen=True)
class Part:
    """What each part of a study is handed.

    At its deadline, none of the matches under way is kept, since the finished ones are the short ones.
    """

    depth_limit: int
    random: np.random.Generator  # its own, so that a part that is cut short changes no other
    deadline: Deadline
    progress: Callable[[float], None]  # takes the share of the part that is done

    def seed(self) -> int:
        return int(self.random.integers(2**63))


@dataclass(frozen=True)
class Matches:
    goals: Numbers  # for each match and player; zero in an unfinished match
    finished: Flags
    lengths: Numbers
    branches: NDArray[np.float64]
    """For each step, the players' joint moves, summed over the matches that got so far."""
    most_branches: float
    offered: frozenset[tuple[str, str]]  # each role and move that was ever legal

    def __len__(self) -> int:
        return len(self.lengths)

    @staticmethod
    def joined(parts: "Sequence[Matches]") -> "Matches":
        branches = np.zeros(max(len(part.branches) for part in parts))
        for part in parts:
            branches[: len(part.branches)] += part.branches
        return Matches(
            np.concatenate([part.goals for part in parts]),
            np.concatenate([part.finished for part in parts]),
            np.concatenate([part.lengths for part in parts]),
            branches,
            max(part.most_branches for part in parts),
            frozenset().union(*(part.offered for part in parts)),
        )


def play(game: Game, sizes: Sequence[int], part: Part, improve: Improver | None = None) -> list[Matches]:
    """Groups of matches, tallied apart, though all get the same `offered`. They are numbered in order."""
    packed, seats, count = game.packed, player_seats(game), sum(sizes)
    groups, branches = np.arange(len(sizes)).repeat(sizes), []
    first = packed.view(rows := packed.start.repeat(count, axis=0))
    goals, finished, lengths, most = (
        first.goals[:, seats],
        first.terminal,
        np.zeros(count, np.int64),
        np.zeros(count),
    )
    ever_legal = np.bitwise_or.reduce(first.legal[~finished])

    def policy(turn: Turn) -> Numbers:
        part.deadline.check()
        ranks = part.random.integers(turn.legal.counts)
        if improve:
            improve(turn, ranks)
        return turn.legal.pick(ranks)

    for turn, _, view in lockstep(packed, rows, policy, part.depth_limit):
        going, joint_moves = turn.games, turn.legal.counts[:, seats].prod(axis=1, dtype=np.float64)
        branches.append(np.bincount(groups[going], joint_moves, len(sizes)))
        most[going] = np.maximum(most[going], joint_moves)
        goals[going], finished[going], lengths[going] = view.goals[:, seats], view.terminal, turn.depth + 1
        ever_legal |= np.bitwise_or.reduce(view.legal[~view.terminal])

    def tally(group: int) -> Matches:
        own = groups == group
        ways = np.array([each[group] for each in branches[: lengths[own].max(initial=0)]])
        return Matches(
            goals[own], finished[own], lengths[own], ways, float(most[own].max(initial=0)), offered
        )

    offered = frozenset(packed.named(ever_legal))
    return [tally(group) for group in range(len(sizes))]


def play_and_sample(
    game: Game, count: int, part: Part, improve: Improver | None = None
) -> tuple[Matches, Words]:
    """Also, for each match, a live state drawn from each of its `PARTS`."""
    trail: list[tuple[Numbers, Words]] = []

    def watched(turn: Turn, ranks: Numbers) -> None:
        trail.append((turn.games, turn.rows))
        if improve:
            improve(turn, ranks)

    (matches,) = play(game, [count], part, watched)
    progress = (np.arange(PARTS) + part.random.random((count, PARTS))) / PARTS
    steps = (progress * matches.lengths[:, np.newaxis]).astype(np.int64)
    samples = np.tile(game.packed.start, (count, PARTS, 1))
    for step, (going, rows) in enumerate(trail):
        places, parts = np.nonzero(steps[going] == step)
        samples[going[places], parts] = rows[places]
    return matches, samples


def play_one(game: Game, part: Part) -> Matches:
    """One random match, for a game that has no propnet."""
    part.deadline.check()
    seats = player_seats(game)
    players = [RandomPlayer(game, seed=part.seed()) for _ in game.roles]
    match = play_match(game, players, step_limit=part.depth_limit, on_step=lambda step: part.deadline.check())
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
