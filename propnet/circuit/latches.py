"""What the circuit of a one-player game shows about its fluents: which are latches, and which a clock."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import TypeVar

from propnet.circuit.circuit import Circuit

_Result = TypeVar("_Result")
# Work that can be put down and taken up again. It yields often, with about the microseconds that it has used.
Work = Generator[float, None, _Result]

_GATES_AT_ONCE = 512
_SUPPORT_BITS = 1024  # beyond so many, fluents share bits, or memory would grow with fluents times gates
# For each move, as a bit: whether a wire is sure to be false, and whether it is sure to be true.
_Ternary = tuple[int, int]


class Supports:
    """Which fluents each node of a rules circuit may read. It errs only towards too many."""

    def __init__(self, circuit: Circuit) -> None:
        self._gates, self._bits = circuit.gates, [0] * len(circuit.gates)
        for fluent, literal in enumerate(circuit.inputs["state"]):
            self._bits[literal >> 1] = 1 << fluent % _SUPPORT_BITS

    def add(self, gate: int) -> None:
        for literal in self._gates[gate][1]:
            self._bits[gate] |= self._bits[literal >> 1]

    def gates_between(self, fluents: Iterable[int], literals: Iterable[int]) -> list[int]:
        """Those through which the literals may read the fluents, each after the gates that it reads."""
        wanted = sum({1 << fluent % _SUPPORT_BITS for fluent in fluents})
        found, open_literals = set(), list(literals)
        while open_literals:
            node = open_literals.pop() >> 1
            if self._bits[node] & wanted and node not in found and self._gates[node][1]:
                found.add(node)
                open_literals += self._gates[node][1]
        return sorted(found)


@dataclass(frozen=True)
class Structure:
    supports: Supports
    latches: frozenset[tuple[int, bool]]
    """Each fluent and value such that, once the fluent has the value, no move changes it."""
    clock: frozenset[int]
    """The fluents that go their own way whatever is played, such as a step counter."""


def structure_of(circuit: Circuit) -> Work[Structure]:
    """A rules circuit has only `and` gates."""
    supports = Supports(circuit)
    latches = yield from _latches(circuit, supports)
    return Structure(supports, latches, (yield from _clock(circuit)))


def _latches(circuit: Circuit, supports: Supports) -> Work[frozenset[tuple[int, bool]]]:
    """By ternary simulation of all moves side by side, with one fluent known at a time."""
    state, does, gates = circuit.inputs["state"], circuit.inputs["does"], circuit.gates
    every_move = (1 << len(does)) - 1
    values = [(every_move, 0), *[(0, 0)] * (len(gates) - 1)]
    for move, literal in enumerate(does):
        values[literal >> 1] = every_move ^ 1 << move, 1 << move

    def conjunction(literals: tuple[int, ...], changed: dict[int, _Ternary]) -> _Ternary:
        false, true = 0, every_move
        for literal in literals:
            value = changed.get(literal >> 1) or values[literal >> 1]
            false, true = false | value[literal & 1], true & value[~literal & 1]
        return false, true

    for node, (_, literals) in enumerate(gates):
        if literals:
            values[node] = conjunction(literals, {})
            supports.add(node)
        if node % _GATES_AT_ONCE == 0:
            yield 2 * min(_GATES_AT_ONCE, len(gates))

    latches = set()
    for fluent, after in enumerate(circuit.outputs["next"]):
        between = supports.gates_between([fluent], [after])
        for value in (False, True):
            changed = {state[fluent] >> 1: (0, every_move) if value else (every_move, 0)}
            for done, node in enumerate(between, 1):
                changed[node] = conjunction(gates[node][1], changed)
                if done % _GATES_AT_ONCE == 0:
                    yield 2 * _GATES_AT_ONCE
            if conjunction((after,), changed)[value] == every_move:
                latches.add((fluent, value))
        yield 5 + 4 * (len(between) % _GATES_AT_ONCE)
    return frozenset(latches)


def _clock(circuit: Circuit) -> Work[frozenset[int]]:
    """The fluents that no move reaches, in any number of steps."""
    state = [literal >> 1 for literal in circuit.inputs["state"]]
    readers: dict[int, list[int]] = {}
    for node, (_, literals) in enumerate(circuit.gates):
        for literal in literals:
            readers.setdefault(literal >> 1, []).append(node)
        if node % _GATES_AT_ONCE == 0:
            yield min(_GATES_AT_ONCE, len(circuit.gates))
    for node, after in zip(state, circuit.outputs["next"], strict=True):
        readers.setdefault(after >> 1, []).append(node)
    reached, open_nodes = set(), [literal >> 1 for literal in circuit.inputs["does"]]
    while open_nodes:
        if (node := open_nodes.pop()) not in reached:
            reached.add(node)
            open_nodes += readers.pop(node, ())
            if len(reached) % _GATES_AT_ONCE == 0:
                yield _GATES_AT_ONCE
    return frozenset(fluent for fluent, node in enumerate(state) if node not in reached)
