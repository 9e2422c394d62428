"""The tables of the scalar propnet.

Every gate counts its false inputs, and is true when the count is zero. Gates are numbered in zones, in
topological order, so that a zone is brought up to date only when play needs it. Each port has whole words of
its own; an output is a gate with one input.

The tables hold the whole net, and then a copy specialised for each phase of the turn. Playouts use the
copies, so that passing the turn does not flip every gate that asks whose turn it is.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from propnet.circuit.circuit import Circuit
from propnet.circuit.passes.phases import NO_PHASES, Phase, find_phases, in_phase
from propnet.circuit.pipeline import single_step, without
from propnet.circuit.rules import Rules
from propnet.support.bits import Words, to_words, words_for

# The columns of `zones`, each of which holds a zone's first word.
STATE, DOES, BEFORE_MOVE, TERMINAL, LEGAL, AFTER_MOVE, NEXT, AT_END, GOAL, END = range(10)
NO_SCORE = -(2**62)


class ScalarNet(NamedTuple):
    zones: NDArray[np.uint64]  # a row for each copy
    first_wire: NDArray[np.uint32]
    wires: NDArray[np.uint32]  # the gate that is fed, times two, plus one if the wire negates
    false_inputs: NDArray[np.int32]  # with all inputs false...
    values: Words  # ...and the gates settled
    move_offsets: NDArray[np.int64]
    goal_roles: NDArray[np.int64]
    goal_scores: NDArray[np.int64]
    constant: Words  # for each phase's copy, the fluents that are constant in it...
    constant_values: Words  # ...and their values


Entry = tuple[int | None, tuple[int, ...]]  # the circuit's node, if any, and its inputs


def scalar_net(rules: Rules) -> ScalarNet:
    phases = find_phases(rules)
    copies = [rules, *(in_phase(rules, phase) for phase in phases if len(phases) > 1)]
    return _tables(rules, [single_step(copy, without("share", "narrow")) for copy in copies], phases)


def plain_scalar_net(rules: Rules) -> ScalarNet:
    """Only the whole net, as the rules give it. Optimising it takes long, and speeds no single step."""
    return _tables(rules, [rules.circuit], NO_PHASES)


def _tables(rules: Rules, copies: list[Circuit], phases: list[Phase]) -> ScalarNet:
    vocabulary, fluents = rules.vocabulary, len(rules.vocabulary.fluents)
    fed: list[list[int]] = []
    false_inputs: list[int] = []
    zones = [_lay_out(copy, fed, false_inputs) for copy in copies]
    return ScalarNet(
        np.array(zones, np.uint64),
        np.cumsum([0, *map(len, fed)], dtype=np.uint32),
        np.array(list(itertools.chain(*fed)), np.uint32),
        np.array(false_inputs, np.int32),
        to_words((gate for gate, count in enumerate(false_inputs) if not count), len(false_inputs)),
        np.array(vocabulary.move_offsets, np.int64),
        np.array([goal.role for goal in vocabulary.goals], np.int64),
        np.array([NO_SCORE if goal.score is None else goal.score for goal in vocabulary.goals], np.int64),
        np.array([to_words(phase, fluents) for phase in phases]),
        np.array([to_words(filter(phase.get, phase), fluents) for phase in phases]),
    )


def _lay_out(circuit: Circuit, fed: list[list[int]], false_inputs: list[int]) -> list[int]:
    """Add the circuit's gates to the tables, and return its zones."""
    before, after = circuit.cone("terminal", "legal"), circuit.cone("terminal", "legal", "next")
    gates = [node for node, (_, literals) in enumerate(circuit.gates) if literals]

    def inputs(port: str) -> list[Entry]:
        return [(literal >> 1, ()) for literal in circuit.inputs[port]]

    def outputs(port: str) -> list[Entry]:
        return [(None, (literal,)) for literal in circuit.outputs[port]]

    def zone(in_before: int, in_after: int) -> list[Entry]:
        return [
            (node, circuit.gates[node][1])
            for node in gates
            if (before[node], after[node]) == (in_before, in_after)
        ]

    parts = [inputs("state"), inputs("does"), zone(1, 1), outputs("terminal"), outputs("legal")]
    parts += [zone(0, 1), outputs("next"), zone(0, 0), outputs("goal")]
    starts = list(itertools.accumulate((words_for(len(part)) for part in parts), initial=len(fed) // 64))
    false_inputs += [1] * (64 * starts[-1] - len(fed))
    fed += ([] for _ in range(64 * starts[-1] - len(fed)))
    place: dict[int | None, int] = {}
    for part, start in zip(parts, starts, strict=False):
        for gate, (node, literals) in enumerate(part, 64 * start):
            place[node] = gate
            if literals:
                false_inputs[gate] = 0
            for literal in literals:
                value = literal > 1 and not false_inputs[place[literal >> 1]]
                false_inputs[gate] += value == literal & 1
                if literal > 1:
                    fed[place[literal >> 1]].append(2 * gate + (literal & 1))
    return starts
