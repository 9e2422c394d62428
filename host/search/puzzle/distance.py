"""How far states are from each goal, by the circuit. A goal that the latches rule out is `NEVER` away."""

import numpy as np
from numpy.typing import NDArray

from propnet.circuit.circuit import Circuit
from propnet.circuit.latches import Structure, Work
from propnet.support.bits import Numbers, Words
from propnet.support.loops import compiled_no_alloc, precompile

Costs = NDArray[np.uint16]

NEVER = 0x7FFF  # twice this fits in a cost
_LANES = 64
_GATES_AT_ONCE = 2048


class Distance:
    """The fluents that must change for a goal to hold: an `and` adds its inputs' up, an `or` takes the least.

    The clock changes for free, and a latch never does.
    """

    def __init__(self, changes: Costs, gates: list[list[int]], goals: list[int]) -> None:
        self._changes, self._goals = changes, np.array(goals, np.int64)
        self._bounds = np.cumsum([0, *map(len, gates)], dtype=np.int64)
        self._literals = np.array([literal for gate in gates for literal in gate], np.int64)
        self._costs = np.zeros((2 * (1 + len(changes) + len(gates)), _LANES), np.uint16)
        self._costs[0] = NEVER
        self.size = len(self._literals) + len(changes)

    @classmethod
    def of(cls, circuit: Circuit, structure: Structure) -> Work["Distance"]:
        state = circuit.inputs["state"]
        changes = np.ones((len(state), 2), np.uint16)  # for each fluent and the value that it has
        changes[list(structure.clock)] = 0
        for fluent, value in structure.latches:
            changes[fluent, int(value)] = NEVER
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
        found = np.empty((len(rows), len(self._goals)), np.uint16)
        _distances(rows, self._changes, self._bounds, self._literals, self._goals, self._costs, found)
        return found


def load_loops() -> None:
    costs, numbers = np.zeros((1, 1), np.uint16), np.zeros(1, np.int64)
    precompile(_distances, np.zeros((1, 1), np.uint64), costs, numbers, numbers, numbers, costs, costs)


@compiled_no_alloc
def _distances(
    rows: Words,
    changes: Costs,
    bounds: Numbers,
    literals: Numbers,
    goals: Numbers,
    costs: Costs,
    found: Costs,
) -> None:
    """`costs` has, for each literal and lane, what it takes to make the literal true."""
    for first in range(0, len(rows), _LANES):
        lanes = min(_LANES, len(rows) - first)
        for fluent in range(len(changes)):
            bit = np.uint64(1) << np.uint64(fluent & 63)
            to_set, to_clear = changes[fluent, 0], changes[fluent, 1]
            true, false = costs[2 + 2 * fluent], costs[3 + 2 * fluent]
            for lane in range(lanes):
                holds = rows[first + lane, fluent >> 6] & bit
                true[lane] = np.uint16(0) if holds else to_set
                false[lane] = to_clear if holds else np.uint16(0)
        for gate in range(len(bounds) - 1):
            true, false = costs[2 * (1 + len(changes) + gate)], costs[2 * (1 + len(changes) + gate) + 1]
            for lane in range(lanes):
                true[lane], false[lane] = 0, NEVER
            for at in range(bounds[gate], bounds[gate + 1]):
                to_true, to_false = costs[literals[at]], costs[literals[at] ^ 1]
                for lane in range(lanes):
                    # A sum stops short of NEVER, which is a proof, unless one of its terms is that.
                    total = min(np.uint16(true[lane] + to_true[lane]), np.uint16(NEVER - 1))
                    true[lane] = max(total, true[lane], to_true[lane])
                    false[lane] = min(false[lane], to_false[lane])
        for lane in range(lanes):
            for goal in range(len(goals)):
                found[first + lane, goal] = costs[goals[goal], lane]
