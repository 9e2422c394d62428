"""The programs behind steps on arrays of states."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

from propnet.circuit.circuit import Builder, Circuit, Ports
from propnet.circuit.pipeline import single_step, without
from propnet.circuit.rules import Rules
from propnet.cpu.lower.cells import Rows
from propnet.cpu.lower.program import Program, compile_program, plain_program
from propnet.support.bits import words_for

FIRST_INPUT = 1
# A first search waits for these programs.
_MOST_NODES_TO_OPTIMISE = 6000
_Lower = Callable[[Circuit, Rows, Rows, int], Program]


@dataclass(frozen=True)
class WordProgram:
    """A program from words to words, each word taking 64 rows: the inputs first, then the outputs."""

    program: Program
    output_words: int


@dataclass(frozen=True)
class StepPrograms:
    observe: WordProgram  # state -> legal, goal, terminal
    advance: WordProgram  # state, does -> next


def step_programs(rules: Rules, *, optimised: bool = False, ternary: bool = False) -> StepPrograms:
    """Only `optimised` ones can become machine code."""
    lower: _Lower
    if optimised:
        circuit, lower = single_step(rules), functools.partial(compiled_part, ternary=ternary)
    else:
        is_small = len(rules.circuit.gates) <= _MOST_NODES_TO_OPTIMISE
        circuit, lower = single_step(rules, without("narrow")) if is_small else rules.circuit, plain_program
    return StepPrograms(
        mapping_of(circuit, ["state"], ["legal", "goal", "terminal"], lower),
        mapping_of(circuit, ["state", "does"], ["next"], lower),
    )


def mapping_of(
    circuit: Circuit, inputs: list[str], outputs: list[str], lower: _Lower = plain_program
) -> WordProgram:
    input_rows, first_output = _rows({port: circuit.inputs[port] for port in inputs}, FIRST_INPUT)
    output_rows, scratch = _rows({port: circuit.outputs[port] for port in outputs}, first_output)
    return WordProgram(lower(circuit, input_rows, output_rows, scratch), (scratch - first_output) // 64)


def compiled_part(circuit: Circuit, inputs: Rows, outputs: Rows, scratch: int, *, ternary: bool) -> Program:
    part = Builder.extending(circuit).finish({port: circuit.outputs[port] for port in outputs})
    part = replace(part, inputs={port: part.inputs[port] for port in inputs})
    return compile_program(part, inputs, outputs, scratch, ternary=ternary)


def _rows(ports: Ports, first: int) -> tuple[Rows, int]:
    """The rows of each port, in whole words, and the row after them."""
    rows = {}
    for port, literals in ports.items():
        rows[port] = range(first, first + len(literals))
        first += 64 * words_for(len(literals))
    return rows, first
