"""Beam search, ever wider. A beam that had room for every state is an exhaustive search, and a proof."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from host.search.puzzle.distance import NEVER, Distance
from host.search.puzzle.task import Task
from propnet.circuit.latches import Work
from propnet.cpu.engine import mixed
from propnet.support.bits import Flags, Words, to_words
from propnet.support.loops import compiled, precompile

_FIRST_WIDTH, _WIDENING = 64, 4
_MOST_WIDTH = 1 << 17  # choosing among more would keep a deadline waiting
_SLOTS_PER_WIDTH, _MOST_PROBES = 2048, 8
_STATES_AT_ONCE, _GATES_AT_ONCE = 4096, 20_000_000
# A rank is a goal, a distance and a tie-break, each on a scale that the next one does not reach.
_PER_GOAL, _PER_TIE, _HOPELESS = float(NEVER), 1e-4, 1e8


class _Layer(NamedTuple):
    rows: Words
    legal: Words
    steps: NDArray[np.int32]  # for each state, its parent's place in the layer before, and the move
    ranks: NDArray[np.float64]  # the lower the better
    choices: NDArray[np.float64]  # the sum of the logarithms of the numbers of live choices on the way


def _best_of(parts: list[_Layer], width: int) -> Work[_Layer]:
    ranks = np.concatenate([part.ranks for part in parts])
    bar = np.partition(ranks, width - 1)[width - 1] if len(ranks) > width else np.inf
    best, fields = np.flatnonzero(ranks <= bar)[:width], []
    for field in zip(*parts, strict=True):
        yield 1 + len(ranks) / 200
        fields.append(np.concatenate(field).take(best, axis=0))
    return _Layer(*fields)


def widening_beams(task: Task, distance: Distance, memory: int, random: np.random.Generator) -> Work[None]:
    """Ends when the line is proven to be the best."""
    state_bytes = task.start.nbytes + task.look(task.start).legal.nbytes + 24
    # A third each for the table, the history, and the layers, of which choosing the best makes copies.
    most_width = min(max(memory // 3 // (7 * state_bytes), 1), _MOST_WIDTH)
    width, latches = min(_FIRST_WIDTH, most_width), task.structure.latches
    ticking = [fluent for fluent in task.structure.clock if not {(fluent, False), (fluent, True)} <= latches]
    while True:
        # States that differ only in the clock are merged in every other beam, since a plan may need to wait.
        for ignored, likes_mobility in ((ticking, True), ([], False)):
            beam = _Beam(task, distance, width, memory // 3, ignored, likes_mobility, random)
            if (yield from beam.run()):
                if not ignored:
                    task.line.prove(task.root)
                    return
                ticking = []
            del beam  # before the next one takes its memory
        width = min(width * _WIDENING, most_width)


class _Beam:
    """Keeps the states with the highest goal so far, and of those, the nearest to the highest goal of all.

    Ties go to the state with the most legal moves, or else to the line that has left the fewest choices.
    """

    def __init__(
        self,
        task: Task,
        distance: Distance,
        width: int,
        memory: int,
        ignored: list[int],
        likes_mobility: bool,
        random: np.random.Generator,
    ) -> None:
        self._task, self._distance, self._width, self._memory = task, distance, width, memory
        self._likes_mobility, self._random = likes_mobility, random
        self._compared = ~to_words(ignored, len(task.packed.fluents))
        slots = max(min(width * _SLOTS_PER_WIDTH, memory // 8), 1)
        self._seen = np.zeros(1 << slots.bit_length() - 1, np.uint64)
        self._history: list[NDArray[np.int32]] = []
        self._target = np.where(distance(task.root_row)[0] < NEVER, task.scores, -np.inf).argmax()
        self._at_once = max(min(_GATES_AT_ONCE // (task.gates + 1), _STATES_AT_ONCE), task.packed.lanes)
        self._work_per_state = 0.3 + (task.gates / 10 + distance.size) / 2000

    def run(self) -> Work[bool]:
        """Return whether no state was left out for lack of room."""
        task, rows = self._task, self._task.root_row
        _mark_new(rows, self._compared, self._seen)
        layer = _Layer(rows, task.look(rows).legal, np.zeros((1, 2), np.int32), np.zeros(1), np.zeros(1))
        is_complete, room = True, self._memory // layer.steps.nbytes
        while len(layer.rows):
            if len(self._history) == task.depth_limit or room <= 0:
                return False
            # The beam narrows as its history fills, so that it still gets to the end.
            parts, held, width = [], 0, min(self._width, room // 16 + 1)
            for first, end, children in self._batches(layer):
                parts.append(self._children(layer, first, end))
                held += len(parts[-1].rows)
                is_complete &= held <= width
                yield 200 + children * self._work_per_state
                if held > 2 * width:
                    parts, held = [(yield from _best_of(parts, width))], width
            layer = yield from _best_of(parts, width)
            self._history.append(layer.steps)
            room -= len(layer.rows)
        return is_complete

    def _batches(self, layer: _Layer) -> Iterator[tuple[int, int, int]]:
        """The bounds of some states, and how many children they have."""
        ends = np.bitwise_count(layer.legal).sum(axis=1, dtype=np.int64).cumsum()
        first = made = 0
        while first < len(ends):
            end = max(int(np.searchsorted(ends, made + self._at_once, side="right")), first + 1)
            yield first, end, int(ends[end - 1]) - made
            first, made = end, int(ends[end - 1])

    def _children(self, layer: _Layer, first: int, end: int) -> _Layer:
        """Those that are new, and may yet beat the line. The best ending among the rest is offered to it."""
        task = self._task
        arms = task.packed.legal_moves(layer.legal[first:end])
        parents = np.arange(first, end).repeat(arms.counts[:, 0])
        rows = task.packed.advance(layer.rows.take(parents, axis=0), arms.moves[:, np.newaxis])
        new = np.flatnonzero(_mark_new(rows, self._compared, self._seen))
        rows, steps = rows.take(new, axis=0), np.stack((parents[new], arms.moves[new]), 1).astype(np.int32)
        outlook = task.look(rows)
        if outlook.goals.max(initial=-np.inf) > task.line.goal:
            task.offer(self._plan(*steps[outlook.goals.argmax()]))

        live = np.flatnonzero(outlook.live)
        distances = self._distance(rows.take(live, axis=0))
        is_hopeful = (distances[:, task.scores > task.line.goal] < NEVER).any(axis=1)
        kept, distances = live[is_hopeful], distances[is_hopeful]
        rows, legal, steps = rows.take(kept, axis=0), outlook.legal.take(kept, axis=0), steps[kept]

        choices = layer.choices[steps[:, 0]] + np.log(np.bincount(steps[:, 0] - first)[steps[:, 0] - first])
        ties = -np.bitwise_count(legal).sum(axis=1, dtype=np.int64) if self._likes_mobility else choices
        to_go = distances[:, self._target]
        goals = np.where(distances == 0, task.scores, -np.inf).max(axis=1, initial=task.game.goal_range[0])
        ranks = np.where(to_go == NEVER, _HOPELESS, to_go.astype(np.float64)) - _PER_GOAL * goals
        return _Layer(
            rows, legal, steps, ranks + _PER_TIE * (ties + self._random.random(len(kept)) / 2), choices
        )

    def _plan(self, parent: int, move: int) -> list[int]:
        moves = [move]
        for steps in reversed(self._history):
            parent, move = steps[parent]
            moves.append(move)
        return moves[::-1]


def load_loops() -> None:
    words = np.zeros(1, np.uint64)
    precompile(_mark_new, np.zeros((1, 1), np.uint64), words, words)


@compiled
def _mark_new(rows: Words, compared: Words, seen: Words) -> Flags:
    """Put each row's 64-bit hash in the table, and say whether it was new. A crowded table forgets."""
    is_new = np.ones(len(rows), np.bool_)
    last = np.uint64(len(seen) - 1)
    for row in range(len(rows)):
        key = np.uint64(0)
        for word in range(len(compared)):
            key = mixed((key + np.uint64(0x9E3779B97F4A7C15)) ^ (rows[row, word] & compared[word]))
        slot = key & last
        for _ in range(_MOST_PROBES):
            if seen[slot] == key or seen[slot] == 0:
                break
            slot = (slot + np.uint64(1)) & last
        is_new[row] = seen[slot] != key or key == 0
        seen[slot] = key
    return is_new
