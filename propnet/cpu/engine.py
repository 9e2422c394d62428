"""What every engine does. A state is a row of words, with one bit for each fluent."""

import itertools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from propnet.playouts import PlayoutSums
from propnet.support.bits import Words
from propnet.support.loops import compiled

# Blocks of fewer gate evaluations than this cannot keep a Ctrl-C waiting, so they need no thread.
_BRIEF = 200_000_000


@dataclass(frozen=True)
class PlayoutJob:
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

    def prepare(self) -> None:
        """Wait for the programs of a playout, and load the compiled loops."""

    def play_out(self, job: PlayoutJob, threads: int) -> PlayoutSums: ...

    def trace(self, job: PlayoutJob, index: int) -> Words:
        """The states, first to last, of the game that `play_out` plays from one state. `count` must be 1."""


_Result = TypeVar("_Result")
# Plays one block, given its stream of random numbers and a flag that asks it to stop.
BlockPlayer = Callable[[PlayoutJob, int, Words], _Result]


def in_blocks(
    play: BlockPlayer[_Result], job: PlayoutJob, threads: int, lanes: int, gates: int
) -> list[list[_Result]]:
    """For each group of states, the result of each part of its games. They do not depend on `threads`."""
    groups = [job.states[start : start + lanes] for start in range(0, len(job.states), lanes)]
    games_per_lane = job.count * len(job.states) // lanes
    # Each block ends with idle lanes, and too few blocks leave threads idle: a square root balances the two.
    parts = min(
        1 << max((math.isqrt(games_per_lane) // len(groups) // 2).bit_length() - 1, 0), job.count, 1024
    )
    blocks = [
        PlayoutJob(group, (job.count + part) // parts, job.seed, job.depth_limit)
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
    return [results[start : start + parts] for start in range(0, len(results), parts)]


def play_in_blocks(
    play: BlockPlayer[PlayoutSums], job: PlayoutJob, threads: int, lanes: int, gates: int
) -> PlayoutSums:
    groups = in_blocks(play, job, threads, lanes, gates)
    if len(groups) == len(groups[0]) == 1:
        return groups[0][0]
    goal_sums = np.concatenate([np.sum([each.goal_sums for each in parts], 0) for parts in groups])
    cut = np.concatenate([np.sum([each.cut for each in parts], 0) for parts in groups])
    return PlayoutSums(job.count, goal_sums, cut, sum(each.steps for parts in groups for each in parts))


@compiled
def mixed(word: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return word ^ word >> np.uint64(31)


@compiled
def fill_with_seeds(words: Words, seed: np.uint64, stream: int) -> None:
    position = mixed(mixed(seed) + np.uint64(stream))
    for index in range(len(words)):
        position += np.uint64(0x9E3779B97F4A7C15)
        words[index] = mixed(position)
