"""The programs behind the step-by-step calls."""

from dataclasses import dataclass

from propnet.circuit.circuit import Circuit, Ports
from propnet.circuit.pipeline import single_step, without
from propnet.circuit.rules import Rules
from propnet.cpu.lower.cells import Rows
from propnet.cpu.lower.program import Program, plain_program
from propnet.support.bits import words_for

FIRST_INPUT = 1
# Loading waits for these programs, and playouts do not use them.
_MOST_NODES_TO_OPTIMISE = 6000


@dataclass(frozen=True)
class WordProgram:
    """A program from words to words, each word taking 64 rows: the inputs first, then the outputs."""

    program: Program
    output_words: int


@dataclass(frozen=True)
class StepPrograms:
    observe: WordProgram  # state -> legal, goal, terminal
    advance: WordProgram  # state, does -> next


def step_programs(rules: Rules) -> StepPrograms:
    is_small = len(rules.circuit.gates) <= _MOST_NODES_TO_OPTIMISE
    circuit = single_step(rules, without("narrow")) if is_small else rules.circuit
    return StepPrograms(
        mapping_of(circuit, ["state"], ["legal", "goal", "terminal"]),
        mapping_of(circuit, ["state", "does"], ["next"]),
    )


def mapping_of(circuit: Circuit, inputs: list[str], outputs: list[str]) -> WordProgram:
    input_rows, first_output = _rows({port: circuit.inputs[port] for port in inputs}, FIRST_INPUT)
    output_rows, scratch = _rows({port: circuit.outputs[port] for port in outputs}, first_output)
    return WordProgram(
        plain_program(circuit, input_rows, output_rows, scratch), (scratch - first_output) // 64
    )


def _rows(ports: Ports, first: int) -> tuple[Rows, int]:
    """The rows of each port, in whole words, and the row after them."""
    rows = {}
    for port, literals in ports.items():
        rows[port] = range(first, first + len(literals))
        first += 64 * words_for(len(literals))
    return rows, first
