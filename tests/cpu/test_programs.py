"""Interpreted and native code compute what the circuit does, on each instruction set."""

import ctypes
import platform
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from propnet.cpu.codegen.machine_code import LoadedCode, generate, module_of
from propnet.cpu.codegen.target import Target
from propnet.cpu.lower.program import LANES, compile_program, plain_program
from propnet.cpu.runtime.interpreter import interpret
from propnet.cpu.runtime.lanes import aligned_rows
from tests.support.circuits import evaluate, finished, random_circuit

# Half of the outputs overwrite inputs, as a next state does.
ROWS = {"in": range(1, 25), "out": range(13, 37)}
FIRST_SCRATCH = 37
HERE = Target.of_this_machine()
X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
# The triple, the CPU, its feature, and an instruction or register that shows its vectors at work.
INSTRUCTION_SETS = {
    "AVX-512": (X86, "x86-64-v4", "+avx512f", "vpternlog"),
    "AVX2": (X86, "x86-64-v3", "+avx,+avx2", "%ymm"),
    "SSE2": (X86, "x86-64", "+sse2", "%xmm"),
    "NEON": (ARM, "generic", "+neon", ".16b"),
}


def example(seed, gates, *, ternary=False):
    circuit = finished(random_circuit(seed, {"in": 24}, gates=gates, outputs=24))
    return circuit, compile_program(circuit, ROWS, ROWS, FIRST_SCRATCH, ternary=ternary)


def native(address):
    return lambda rows: ctypes.CFUNCTYPE(None, ctypes.c_void_p)(int(address))(rows.ctypes.data)


def check(circuit, program, run, ports=ROWS):
    random, rows = Random(0), aligned_rows(program.rows)
    words = [random.getrandbits(LANES) for _ in ports["in"]]
    for row, word in zip(ports["in"], words, strict=True):
        rows[row] = np.frombuffer(word.to_bytes(LANES // 8, "little"), np.uint64)
    run(rows)
    got = [int.from_bytes(rows[row].tobytes(), "little") for row in ports["out"]]
    assert got == evaluate(circuit, {"in": words}, LANES)["out"]


@given(seed=st.integers(0, 2**32), gates=st.integers(0, 40), ternary=st.booleans())
def test_the_interpreter(seed, gates, ternary):
    circuit, program = example(seed, gates, ternary=ternary)
    check(circuit, program, lambda rows: interpret(program.instructions, 0, len(program.instructions), rows))


@pytest.fixture(params=INSTRUCTION_SETS)
def target(request):
    triple, cpu, features, _ = INSTRUCTION_SETS[request.param]
    same_family = triple.startswith(platform.machine().replace("arm64", "aarch64"))
    if not same_family or (triple == X86 and not set(features.split(",")) <= set(HERE.features.split(","))):
        pytest.skip(f"this CPU has no {request.param}")
    return Target(HERE.triple, cpu, features)


def test_machine_code_runs(target):
    examples = [example(seed, (seed % 13) ** 2, ternary=target.is_ternary) for seed in range(26)]
    code = LoadedCode(generate([program for _, program in examples], target))
    for (circuit, program), address in zip(examples, code.addresses.tolist(), strict=True):
        check(circuit, program, native(address))


def test_a_long_program_with_more_values_than_registers_and_rows_far_apart(target):
    rows = {"in": range(1, 6000, 60), "out": range(3001, 9000, 60)}
    circuit = finished(random_circuit(1, {"in": 100}, gates=600, outputs=100))
    program = compile_program(circuit, rows, rows, 9000, ternary=target.is_ternary)
    assert program.rows > 9000 + 64
    assert len(program.instructions) > 1000
    code = LoadedCode(generate([program], target))
    check(circuit, program, native(code.addresses[0]), rows)


@pytest.mark.parametrize("name", INSTRUCTION_SETS)
def test_machine_code_uses_the_vectors(name):
    *description, sign = INSTRUCTION_SETS[name]
    target = Target(*description)
    if target.vector_bits > 128 and not HERE.triple.startswith("x86_64"):
        pytest.skip("llvmlite has only the native assembler")
    _, program = example(1, 60, ternary=target.is_ternary)
    assembly = target.machine().emit_assembly(module_of([program], target))
    assert assembly.count(sign) > len(program.instructions) / 4


@given(seed=st.integers(0, 2**32), gates=st.integers(0, 40))
def test_a_plain_program_of_wide_gates(seed, gates):
    circuit, rows = random_circuit(seed, {"in": 12}, gates=gates), {"in": range(1, 13), "out": range(13, 25)}
    program = plain_program(circuit, {"in": rows["in"]}, {"out": rows["out"]}, 25)
    check(
        circuit,
        program,
        lambda each: interpret(program.instructions, 0, len(program.instructions), each),
        rows,
    )
