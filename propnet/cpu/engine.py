"""What every engine does. A state is a row of words, with one bit for each fluent."""

import itertools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from propnet.cpu.bits import Words

# Blocks of fewer gate evaluations than this cannot keep a Ctrl-C waiting, so they need no thread.
_BRIEF = 200_000_000


@dataclass(frozen=True)
class PlayoutSums:
    """`count` playouts from each of some states. Those that are cut add steps, but no goals."""

    count: int
    goal_sums: NDArray[Any]  # for each state and role; whole numbers, unless a model has estimated some
    cut: NDArray[np.int64]  # for each state
    steps: int


@dataclass(frozen=True)
class Job:
    states: Words
    count: int
    seed: int
    depth_limit: int


class FaultyStateError(Exception):
    """A playout met `state`, where a role has no legal move or not exactly one score."""

    def __init__(self, state: Words) -> None:
        self.state = state


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def lanes(self) -> int: ...

    @property
    def gates(self) -> int:
        """The two-input gates of one step of a playout."""

    def observe(self, states: Words) -> Words:
        """For each state: the words of its legal moves, those of its goals, and one for `terminal`."""

    def advance(self, states: Words, does: Words) -> Words: ...

    def play_out(self, job: Job, threads: int) -> PlayoutSums: ...

    def trace(self, job: Job, index: int) -> Words:
        """The states, first to last, of the game that `play_out` plays from one state. `count` must be 1."""


# Plays one block, given its stream of random numbers and a flag that asks it to stop.
BlockPlayer = Callable[[Job, int, Words], PlayoutSums]


def play_in_blocks(play: BlockPlayer, job: Job, threads: int, lanes: int, gates: int) -> PlayoutSums:
    """The blocks do not depend on `threads`, so neither does the result."""
    groups = [job.states[start : start + lanes] for start in range(0, len(job.states), lanes)]
    games_per_lane = job.count * len(job.states) // lanes
    # Each block ends with idle lanes, and too few blocks leave threads idle: a square root balances the two.
    parts = min(
        1 << max((math.isqrt(games_per_lane) // len(groups) // 2).bit_length() - 1, 0), job.count, 1024
    )
    blocks = [
        Job(group, (job.count + part) // parts, job.seed, job.depth_limit)
        for group in groups
        for part in range(parts)
    ]
    stop = np.zeros(1, np.uint64)
    arguments = blocks, range(len(blocks)), itertools.repeat(stop)
    if (
        min(threads, len(blocks)) == 1
        and (games_per_lane // len(blocks) + 1) * job.depth_limit * (gates + 100) < _BRIEF
    ):
        results = list(map(play, *arguments))
    else:
        with ThreadPoolExecutor(threads, thread_name_prefix="playouts") as workers:
            try:
                results = list(workers.map(play, *arguments))
            finally:
                stop[0] = 1
    if len(results) == 1:
        return results[0]

    def combined(arrays: Sequence[NDArray[np.int64]]) -> NDArray[np.int64]:
        return np.concatenate(
            [np.sum(arrays[start : start + parts], 0) for start in range(0, len(arrays), parts)]
        )

    goal_sums, cut = combined([each.goal_sums for each in results]), combined([each.cut for each in results])
    return PlayoutSums(job.count, goal_sums, cut, sum(each.steps for each in results))
