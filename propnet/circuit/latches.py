"""What the circuit of a one-player game shows about its fluents: which are latches, and which a clock."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar

from propnet.circuit.circuit import Circuit

_Result = TypeVar("_Result")
# Work that can be put down and taken up again. It yields often, with about the microseconds that it has used.
Work = Generator[float, None, _Result]

_GATES_AT_ONCE = 512
# For each move, as a bit: whether a wire is sure to be false, and whether it is sure to be true.
_Ternary = tuple[int, int]


@dataclass(frozen=True)
class Structure:
    supports: list[int]
    """For each node, a bit for each fluent that it reads, and a bit above those if it reads a move."""
    latches: frozenset[tuple[int, bool]]
    """Each fluent and value such that, once the fluent has the value, no move changes it."""
    clock: frozenset[int]
    """The fluents that go their own way whatever is played, such as a step counter."""


def structure_of(circuit: Circuit) -> Work[Structure]:
    """By ternary simulation of all moves side by side. A rules circuit has only `and` gates."""
    state, does, gates = circuit.inputs["state"], circuit.inputs["does"], circuit.gates
    every_move, a_move = (1 << len(does)) - 1, 1 << len(state)
    supports, values = [0] * len(gates), [(every_move, 0), *[(0, 0)] * (len(gates) - 1)]
    for fluent, literal in enumerate(state):
        supports[literal >> 1] = 1 << fluent
    for move, literal in enumerate(does):
        supports[literal >> 1], values[literal >> 1] = a_move, (every_move ^ 1 << move, 1 << move)

    def conjunction(literals: tuple[int, ...], changed: dict[int, _Ternary]) -> _Ternary:
        false, true = 0, every_move
        for literal in literals:
            value = changed.get(literal >> 1) or values[literal >> 1]
            false, true = false | value[literal & 1], true & value[~literal & 1]
        return false, true

    for first in range(0, len(gates), _GATES_AT_ONCE):
        for node in range(first, min(first + _GATES_AT_ONCE, len(gates))):
            if literals := gates[node][1]:
                values[node] = conjunction(literals, {})
                for literal in literals:
                    supports[node] |= supports[literal >> 1]
        yield 2 * _GATES_AT_ONCE

    latches = set()
    for fluent, after in enumerate(circuit.outputs["next"]):
        between = gates_between(circuit, supports, 1 << fluent, after)
        for value in (False, True):
            changed = {state[fluent] >> 1: (0, every_move) if value else (every_move, 0)}
            for node in between:
                changed[node] = conjunction(gates[node][1], changed)
            if conjunction((after,), changed)[value] == every_move:
                latches.add((fluent, value))
        yield 5 + 4 * len(between)

    read = {fluent: supports[after >> 1] for fluent, after in enumerate(circuit.outputs["next"])}
    steered = a_move
    while reached := [fluent for fluent, support in read.items() if support & steered]:
        for fluent in reached:
            steered |= 1 << fluent
            del read[fluent]
        yield len(read) / 10
    return Structure(supports, frozenset(latches), frozenset(read))


def gates_between(circuit: Circuit, supports: list[int], fluents: int, literal: int) -> list[int]:
    """The gates through which the literal reads any of the fluents, each after those that it reads."""
    found, open_literals = set(), [literal]
    while open_literals:
        node = open_literals.pop() >> 1
        if supports[node] & fluents and node not in found and circuit.gates[node][1]:
            found.add(node)
            open_literals += circuit.gates[node][1]
    return sorted(found)
