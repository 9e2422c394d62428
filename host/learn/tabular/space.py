"""A small game as tables, so that an episode is only a walk through arrays."""

from dataclasses import dataclass

import numpy as np

from host.learn.choices import Choices, Numbers, digits, spread
from host.learn.model import Values
from host.learn.self_play import start
from propnet.batch import Batch
from propnet.cpu.bits import Words

MOST_STATES, MOST_STEPS = 100_000, 2_000_000
_MOST_BYTES_OF_STATES = 64 * 2**20
_STATES_AT_ONCE, _STEPS_AT_ONCE = 1024, 8192


@dataclass(frozen=True)
class Space:
    """The live states are numbered from 0, where play starts. The ends follow them."""

    rows: Words
    choices: Choices
    children: Numbers
    """For each live state and joint move, with the last role's move changing fastest."""
    goals: Values
    """For each end and role."""


def explore(batch: Batch) -> Space | None:
    """None if the game is not small."""
    most_states = min(MOST_STATES, _MOST_BYTES_OF_STATES // start(batch).nbytes)
    found = [start(batch).tobytes()]
    numbers, done = {found[0]: 0}, 0
    children: list[int] = []
    while done < len(found):
        rows = _rows(found[done : done + _STATES_AT_ONCE])
        done += len(rows)
        view = batch.view(rows)
        rows, choices = rows[~view.terminal], Choices(batch, view.legal[~view.terminal])
        if len(children) + choices.counts.prod(axis=1, dtype=np.float64).sum() > MOST_STEPS:
            return None
        parents, joints = spread(choices.counts.prod(axis=1))
        for first in range(0, len(parents), _STEPS_AT_ONCE):
            some = parents[first : first + _STEPS_AT_ONCE]
            arms = choices.first[some] + digits(joints[first : first + _STEPS_AT_ONCE], choices.counts[some])
            after = batch.advance(rows[some], choices.moves[arms])
            for child in after.view(f"V{len(found[0])}").ravel().tolist():
                children.append(numbers.setdefault(child, len(found)))
                if children[-1] == len(found):
                    found.append(child)
            if len(found) > most_states:
                return None
    rows = _rows(found)
    view = batch.view(rows)
    live, renumbered = ~view.terminal, view.terminal.argsort(stable=True).argsort()
    goals = view.goals[view.terminal].astype(np.float64)
    return Space(rows[live], Choices(batch, view.legal[live]), renumbered[children], goals)


def _rows(states: list[bytes]) -> Words:
    return np.frombuffer(bytearray().join(states), np.uint64).reshape(len(states), -1)
