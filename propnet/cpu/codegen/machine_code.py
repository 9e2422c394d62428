"""Programs to an object file, and an object file into this process."""

from collections.abc import Sequence
from dataclasses import dataclass

import llvmlite.binding as llvm
import numpy as np

from propnet.cpu.codegen import llvm_ir, x86
from propnet.cpu.codegen.target import Target
from propnet.cpu.lower.program import Program


@dataclass(frozen=True)
class MachineCode:
    target: Target
    object_file: bytes
    programs: int


def _assembly(name: str, program: Program, target: Target, generic: bool) -> str:
    if target.is_ternary and not generic:
        return x86.avx512_assembly(name, program)
    if target.has("avx2") and not generic:
        return x86.avx2_assembly(name, program)
    return llvm_ir.assembly(name, program, target.vector_bits)


def module_of(programs: Sequence[Program], target: Target, *, generic: bool = False) -> llvm.ModuleRef:
    module = llvm.parse_assembly(
        "\n".join(
            _assembly(f"program{number}", each, target, generic) for number, each in enumerate(programs)
        )
    )
    module.triple = target.triple
    return module


def generate(programs: Sequence[Program], target: Target, *, generic: bool = False) -> MachineCode:
    """With `generic`, LLVM allocates the registers on x86 too. That takes programs of two-input gates."""
    object_file = target.machine().emit_object(module_of(programs, target, generic=generic))
    return MachineCode(target, object_file, len(programs))


class LoadedCode:
    """The `addresses` are good for as long as this object lives."""

    def __init__(self, code: MachineCode) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), code.target.machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
        self._engine.finalize_object()
        names = (f"program{number}" for number in range(code.programs))
        self.addresses = np.array([self._engine.get_function_address(name) for name in names], np.uint64)
