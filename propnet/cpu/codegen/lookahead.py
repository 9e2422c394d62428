"""The program that tries a move in each lane, and says what it changes and whether it decides the game."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from propnet.circuit.circuit import FALSE, Builder
from propnet.circuit.features import Features
from propnet.circuit.passes.pairs import narrow, share
from propnet.circuit.rules import Rules
from propnet.circuit.sample import SampledStep, mean_choices, takes_turns
from propnet.circuit.tactics import Tactics
from propnet.cpu.codegen.machine_code import MachineCode, generate
from propnet.cpu.codegen.target import Target
from propnet.cpu.lower.program import compile_program
from propnet.cpu.lower.steps import WordProgram, compiled_part, mapping_of


class LookaheadRows(NamedTuple):
    """The first row of each port."""

    state: int
    features: int
    does: int
    changed: int  # the features that the move flips
    terminal: int  # this and the rest are of the next state
    goal: int
    threat: int
    scratch: int


@dataclass(frozen=True)
class LookaheadTables:
    layout: LookaheadRows
    rows: int
    features: Features
    feature_program: WordProgram
    breadth: float  # the moves to try in a state, on average
    gates: int  # for each of them
    takes_turns: bool  # no two roles were seen to have a choice at once


def compile_lookahead(
    rules: Rules, sample: Sequence[SampledStep], tactics: Tactics | None, features: Features
) -> tuple[LookaheadTables, MachineCode]:
    """The code has the lookahead, and then the program for the features."""
    vocabulary, builder, target = rules.vocabulary, Builder(), Target.of_this_machine()
    builder.input("state", len(vocabulary.fluents))
    before = builder.input("features", len(features.circuit.outputs["features"]))
    builder.input("does", len(vocabulary.moves))
    given = {port: builder.inputs[port] for port in ("state", "does")}
    after = {"state": builder.embed(rules.circuit, given, "next")["next"]}
    outputs = {
        "changed": list(map(builder.xor, before, builder.embed(features.circuit, after)["features"])),
        **builder.embed(rules.circuit, after, "terminal", "goal"),
        **(builder.embed(tactics.threats, after) if tactics else {"threat": [FALSE] * len(vocabulary.roles)}),
    }
    ports = {**builder.inputs, **outputs}
    layout = LookaheadRows(*np.cumsum([1, *map(len, ports.values())]).tolist())
    rows = {port: range(first, first + len(ports[port])) for port, first in zip(ports, layout, strict=False)}
    program = compile_program(
        narrow(share(builder.finish(outputs))), rows, rows, layout.scratch, ternary=target.is_ternary
    )
    lower = functools.partial(compiled_part, ternary=target.is_ternary)
    mapping = mapping_of(narrow(share(features.circuit)), ["state"], ["features"], lower)
    sizes = mean_choices(sample), len(program.instructions)
    tables = LookaheadTables(layout, program.rows, features, mapping, *sizes, takes_turns(sample))
    return tables, generate([program, mapping.program], target)
