"""Textbook UCT on the scalar propnet, for `strength.py`: a new tree for each move, and one playout a leaf.

It is compiled together with the engine's own loops, so that it spends its time on playouts and not in Python.
"""

import random
import time
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

import propnet
from propnet.cpu import scalar
from propnet.playouts import PLAYOUT_STEPS
from propnet.support.bits import Words

EXPLORATION = 0.7  # for rewards from 0 to 1, as in the published FPGA player
_ROOM, _DEPTH_LIMIT = 1 << 21, PLAYOUT_STEPS
_NODE = np.dtype(
    [(field, np.int64) for field in ("parent", "first", "count", "tried", "mover", "move", "visits", "row")]
    + [("reward", np.float64)]
)


@numba.njit  # type: ignore[untyped-decorator]
def _add_children(nodes: Any, used: Any, node: int, seen: Words, offsets: Any, waits: Words) -> None:
    """One for each move of the role that has a choice, shuffled. `waits` gets the other roles' moves."""
    counts = np.zeros(len(offsets) - 1, np.int64)
    for role in range(len(counts)):
        for move in range(offsets[role], offsets[role + 1]):
            counts[role] += np.int64(seen[move >> 6] >> np.uint64(move & 63) & np.uint64(1))
    if (counts > 1).sum() > 1:
        raise ValueError("this UCT plays only games in which the roles take turns")
    mover, first = counts.argmax(), used[0]
    waits[:] = seen[: len(waits)]
    for move in range(offsets[mover], offsets[mover + 1]):
        if seen[move >> 6] >> np.uint64(move & 63) & np.uint64(1):
            waits[move >> 6] ^= np.uint64(1) << np.uint64(move & 63)
            child, swapped = nodes[used[0]], nodes[np.random.randint(first, used[0] + 1)]
            child.parent, child.count, child.tried, child.visits, child.reward = node, 0, 0, 0, 0.0
            child.move = swapped.move
            swapped.move = move
            used[0] += 1
    nodes[node].first, nodes[node].count, nodes[node].mover = first, counts[mover], mover


@numba.njit  # type: ignore[untyped-decorator]
def _simulate(
    net: Any, charge: Any, phases: Any, nodes: Any, rows: Words, used: Any, seen: Words, seed: int, times: int
) -> None:
    """A row holds a state, and then the moves of those who wait in it. `used` counts nodes and rows."""
    np.random.seed(seed)
    words, stop = net.constant.shape[1], np.zeros(1, np.uint64)
    step, goals = np.empty((1, rows.shape[1]), np.uint64), np.zeros(len(net.move_offsets) - 1, np.int64)
    for _ in range(times):
        node = 0
        while nodes[node].visits or node == 0:
            parent = nodes[node]
            if parent.count == 0:
                scalar._observe(net, charge, rows[parent.row : parent.row + 1, :words].copy(), seen)
                if seen[0, -1]:
                    break
                _add_children(nodes, used, node, seen[0], net.move_offsets, rows[parent.row, words:])
            if parent.tried < parent.count:
                node = parent.first + parent.tried
                parent.tried += 1
                step[0] = rows[parent.row]
                step[0, words + (nodes[node].move >> 6)] |= np.uint64(1) << np.uint64(nodes[node].move & 63)
                nodes[node].row = used[1]
                scalar._advance(net, charge, step, rows[used[1] : used[1] + 1])
                used[1] += 1
                break
            best, log = -1.0, np.log(parent.visits)
            for child in range(parent.first, parent.first + parent.count):
                visits = nodes[child].visits
                score = nodes[child].reward / visits + EXPLORATION * np.sqrt(log / visits)
                if score > best:
                    node, best = child, score
        state, phase = rows[nodes[node].row, :words], 0
        while phase < len(phases) - 1 and ((state & net.constant[phase]) != net.constant_values[phase]).any():
            phase += 1
        goals[:] = 0
        stream = nodes[0].visits
        _, cut, _ = scalar._play_out(
            net, charge, phases[phase], state, 1, _DEPTH_LIMIT, np.uint64(seed), stream, stop, goals
        )
        while node:
            nodes[node].visits += 1
            nodes[node].reward += 0.5 if cut else goals[nodes[nodes[node].parent].mover] / 100
            node = nodes[node].parent
        nodes[0].visits += 1


class TextbookUct:
    def __init__(self, sheet: str, seconds: float) -> None:
        game = propnet.load(sheet, engine="scalar")
        self._packed, self._seconds = game.packed, seconds
        engine: Any = game.packed.engine
        self._net, self._charge = engine._net, engine._charge()
        copies = self._net.zones[1:] if len(self._net.zones) > 1 else self._net.zones
        self._phases = np.array([np.roll(copies, -phase, axis=0) for phase in range(len(copies))])
        first = game.packed.pack([game.initial_state])
        self._seen = engine.observe(first)
        self._nodes: NDArray[Any] = np.zeros(_ROOM, _NODE)
        self._rows = np.zeros((_ROOM, first.shape[1] + game.packed.view(first).legal.shape[1]), np.uint64)
        self._random = random.Random(0)
        self.simulations = 0
        self.choose(game.initial_state)  # compiles

    def begin(self, seed: int) -> None:
        self._random.seed(seed)

    def observe(self, move: str) -> None:
        pass

    def choose(self, state: propnet.State) -> str:
        deadline, nodes, used = time.process_time() + self._seconds, self._nodes, np.ones(2, np.int64)
        nodes[0] = 0
        row = self._packed.pack([state])[0]
        self._rows[0, : len(row)] = row
        started, times = time.process_time(), 4
        while times and used[0] + times * len(self._packed.moves) < _ROOM:
            seed = self._random.getrandbits(32)
            _simulate(self._net, self._charge, self._phases, nodes, self._rows, used, self._seen, seed, times)
            now, done = time.process_time(), int(nodes[0]["visits"])
            times = max(min(int(done * (deadline - now) / (now - started) / 2), 4 * done, 512), 0)
        self.simulations = int(nodes[0]["visits"])
        children = nodes[nodes[0]["first"] :][: nodes[0]["count"]]
        return str(
            self._packed.moves[children["move"][np.lexsort((children["reward"], children["visits"]))[-1]]]
        )
