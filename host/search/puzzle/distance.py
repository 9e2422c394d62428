"""How far states are from each goal, by the circuit. A goal that the latches rule out is infinitely far."""

import numpy as np
from numpy.typing import NDArray

from propnet.circuit.circuit import Circuit
from propnet.circuit.latches import Structure, Work
from propnet.support.bits import Numbers, Words
from propnet.support.loops import compiled, precompile

Costs = NDArray[np.float32]

_LANES = 32
_FARTHEST = np.float32(1e6)  # a sum must not overflow, since infinity is a proof
_GATES_AT_ONCE = 2048


class Distance:
    """The fluents that must change for a goal to hold: an `and` adds its inputs' up, an `or` takes the least.

    The clock changes for free, and a latch never does.
    """

    def __init__(self, changes: Costs, gates: list[list[int]], goals: list[int]) -> None:
        self._changes, self._goals = changes, np.array(goals, np.int64)
        self._bounds = np.cumsum([0, *map(len, gates)], dtype=np.int64)
        self._literals = np.array([literal for gate in gates for literal in gate], np.int64)
        self._costs = np.zeros((2 * (1 + len(changes) + len(gates)), _LANES), np.float32)
        self._costs[0] = np.inf
        self.size = len(self._literals) + len(changes)

    @classmethod
    def of(cls, circuit: Circuit, structure: Structure) -> Work["Distance"]:
        state = circuit.inputs["state"]
        changes = np.ones((len(state), 2), np.float32)  # for each fluent and the value that it has
        changes[list(structure.clock)] = 0
        for fluent, value in structure.latches:
            changes[fluent, int(value)] = np.inf
        places = {0: 0} | {literal >> 1: 2 + 2 * fluent for fluent, literal in enumerate(state)}
        gates: list[list[int]] = []
        needed = circuit.cone("goal")
        for node, (_, literals) in enumerate(circuit.gates):
            if needed[node] and literals:
                places[node] = 2 * (1 + len(state) + len(gates))
                # No goal should read a move. If one does, it reads false.
                gates.append([places.get(literal >> 1, 0) ^ literal & 1 for literal in literals])
            if node % _GATES_AT_ONCE == 0:
                yield _GATES_AT_ONCE
        return cls(changes, gates, [places.get(goal >> 1, 0) ^ goal & 1 for goal in circuit.outputs["goal"]])

    def __call__(self, rows: Words) -> Costs:
        """For each state and goal."""
        return _distances(rows, self._changes, self._bounds, self._literals, self._goals, self._costs)


def load_loops() -> None:
    costs, numbers = np.zeros((1, 1), np.float32), np.zeros(1, np.int64)
    precompile(_distances, np.zeros((1, 1), np.uint64), costs, numbers, numbers, numbers, costs)


@compiled
def _distances(
    rows: Words, changes: Costs, bounds: Numbers, literals: Numbers, goals: Numbers, costs: Costs
) -> Costs:
    """`costs` has, for each literal and lane, what it takes to make the literal true."""
    found = np.empty((len(rows), len(goals)), np.float32)
    total, least = np.empty(_LANES, np.float32), np.empty(_LANES, np.float32)
    for first in range(0, len(rows), _LANES):
        lanes = min(_LANES, len(rows) - first)
        for fluent in range(len(changes)):
            to_set, to_clear = changes[fluent, 0], changes[fluent, 1]
            for lane in range(lanes):
                holds = rows[first + lane, fluent >> 6] >> np.uint64(fluent & 63) & np.uint64(1)
                costs[2 + 2 * fluent, lane] = np.float32(0) if holds else to_set
                costs[3 + 2 * fluent, lane] = to_clear if holds else np.float32(0)
        for gate in range(len(bounds) - 1):
            for lane in range(_LANES):
                total[lane], least[lane] = 0, np.inf
            for at in range(bounds[gate], bounds[gate + 1]):
                true, false = np.uint64(literals[at]), np.uint64(literals[at] ^ 1)
                for lane in range(_LANES):
                    total[lane] += costs[true, lane]
                    least[lane] = min(least[lane], costs[false, lane])
            place = 2 * (1 + len(changes) + gate)
            for lane in range(_LANES):
                costs[place, lane] = _FARTHEST if _FARTHEST < total[lane] < np.inf else total[lane]
                costs[place + 1, lane] = least[lane]
        for lane in range(lanes):
            for goal in range(len(goals)):
                found[first + lane, goal] = costs[goals[goal], lane]
    return found
