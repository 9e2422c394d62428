"""Many matches at once, a step at a time, on arrays."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from host.study.matches import Matches, Numbers, player_seats
from host.study.part import Part
from host.study.plan import PARTS
from propnet import Game
from propnet.cpu.bits import Words
from propnet.lint.positions import Positions, Sight


class Turn(NamedTuple):
    """One step of the matches that are still going."""

    matches: Numbers
    rows: Words
    sight: Sight
    positions: Positions
    ranks: Numbers
    """For each match and role, the move to make, by its place among the legal ones. At first it is random."""


Policy = Callable[[Turn], None]
"""Improves the turn's `ranks`. It must not read them, since they hold the others' moves."""


def at_random(turn: Turn) -> None:
    """A policy."""


def play(game: Game, sizes: Sequence[int], part: Part, policy: Policy = at_random) -> list[Matches]:
    """Groups of matches, tallied apart, though all get the same `offered`. They are numbered in order."""
    batch, seats, count = game.batch, player_seats(game), sum(sizes)
    positions, groups = Positions(batch), np.arange(len(sizes)).repeat(sizes)
    rows, going = positions.start.repeat(count, axis=0), np.arange(count)
    goals, finished = np.zeros((count, len(seats)), np.int64), np.zeros(count, np.bool_)
    lengths, branches, most = np.zeros(count, np.int64), [], np.zeros(count)
    for step in range(part.depth_limit + 1):
        part.mind_the_clock()
        sight = positions.look(rows)
        lengths[going] = step
        if (ended := ~sight.open).any():
            # This also raises the error for a state that the rules leave stuck.
            goals[going[ended]], finished[going[ended]] = batch.view(rows[ended]).goals[:, seats], True
            live = sight.open
            rows, going = rows[live], going[live]
            sight = Sight(sight.legal[live], sight.choices[live], live[live], sight.faulty[live])
        if step == part.depth_limit or not len(going):
            break
        joint_moves = sight.choices[:, seats].prod(axis=1, dtype=np.float64)
        branches.append(np.bincount(groups[going], joint_moves, len(sizes)))
        most[going] = np.maximum(most[going], joint_moves)
        policy(turn := Turn(going, rows, sight, positions, part.random.integers(sight.choices)))
        rows = batch.advance(rows, positions.moves(sight.legal, turn.ranks))

    def tally(group: int) -> Matches:
        own = groups == group
        ways = np.array([each[group] for each in branches[: lengths[own].max(initial=0)]])
        return Matches(
            goals[own], finished[own], lengths[own], ways, float(most[own].max(initial=0)), offered
        )

    offered = frozenset(positions.moves_seen())
    return [tally(group) for group in range(len(sizes))]


def play_and_sample(game: Game, count: int, part: Part, policy: Policy = at_random) -> tuple[Matches, Words]:
    """Also, for each match, a live state drawn from each of its `PARTS`."""
    trail: list[tuple[Numbers, Words]] = []

    def watched(turn: Turn) -> None:
        trail.append((turn.matches, turn.rows))
        policy(turn)

    (matches,) = play(game, [count], part, watched)
    progress = (np.arange(PARTS) + part.random.random((count, PARTS))) / PARTS
    steps = (progress * matches.lengths[:, np.newaxis]).astype(np.int64)
    samples = np.tile(game.batch.pack([game.initial_state]), (count, PARTS, 1))
    for step, (going, rows) in enumerate(trail):
        places, parts = np.nonzero(steps[going] == step)
        samples[going[places], parts] = rows[places]
    return matches, samples
