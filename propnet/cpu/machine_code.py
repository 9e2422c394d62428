"""Programs to an object file, and an object file into this process."""

from collections.abc import Sequence
from dataclasses import dataclass

import llvmlite.binding as llvm
import numpy as np

from propnet.cpu import avx2, avx512, llvm_ir
from propnet.cpu.program import Program
from propnet.cpu.target import Target


@dataclass(frozen=True)
class MachineCode:
    target: Target
    object_file: bytes
    programs: int
    rows: int


def _assembly(name: str, program: Program, target: Target) -> str:
    if target.is_ternary:
        return avx512.assembly(name, program)
    if target.has("avx2"):
        return avx2.assembly(name, program)
    return llvm_ir.assembly(name, program, target.vector_bits)


def module_of(programs: Sequence[Program], target: Target) -> llvm.ModuleRef:
    module = llvm.parse_assembly(
        "\n".join(_assembly(f"program{number}", each, target) for number, each in enumerate(programs))
    )
    module.triple = target.triple
    return module


def generate(programs: Sequence[Program], target: Target) -> MachineCode:
    object_file = target.machine().emit_object(module_of(programs, target))
    return MachineCode(target, object_file, len(programs), max(program.rows for program in programs))


class LoadedCode:
    """The `addresses` are good for as long as this object lives."""

    def __init__(self, code: MachineCode) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), code.target.machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
        self._engine.finalize_object()
        names = (f"program{number}" for number in range(code.programs))
        self.addresses = np.array([self._engine.get_function_address(name) for name in names], np.uint64)
        self.rows = code.rows
