"""A program of two-input instructions as AVX2 assembly.

A vector is half a row. Each stretch of the program runs on one half and at once on the other, which finds
both the code and the rows in the nearest cache.
"""

from propnet.cpu.cells import ONES, A, B
from propnet.cpu.program import Program
from propnet.cpu.registers import ROW_BYTES, Allocator, steps_of

_STRETCH = 320  # gates; measured best from 64 to 6,000
_OPERATIONS = {A & B: "vpand", A | B: "vpor", A ^ B: "vpxor", B & ~A: "vpandn", A & ~B: "vpandn"}
_NEGATED_FIRST = {B & ~A: [0, 1], A & ~B: [1, 0]}


def assembly(name: str, program: Program) -> str:
    """Define `void name(ptr rows)` in LLVM's language, around the instructions."""
    steps = steps_of(program)
    functions: list[str] = []
    calls: list[str] = []
    for start in range(0, len(steps), _STRETCH):
        body = _Avx2(program.first_scratch).call(steps[start : start + _STRETCH], {"rdi": "%half"})
        functions.append(f"define internal void @{name}.{start}(ptr %half) noinline nounwind {{")
        functions += (body, "ret void\n}")
        calls += (f"call void @{name}.{start}(ptr {half})" for half in ("%rows", "%second"))
    return "\n".join(
        [
            *functions,
            f"define void @{name}(ptr %rows) nounwind {{",
            f"%second = getelementptr i8, ptr %rows, i64 {ROW_BYTES // 2}",
            *calls,
            "ret void\n}\n",
        ]
    )


def _plain(table: int) -> int:
    """The table or its complement, whichever is false when every operand is."""
    return table ^ ONES if table & 1 else table


class _Avx2(Allocator):
    registers = tuple(f"ymm{number}" for number in range(16))

    def _address(self, row: int) -> str:
        return f"{row * ROW_BYTES}(%rdi)"

    def _arrange(self, table: int, order: list[int], ending: list[int]) -> list[int]:
        return _NEGATED_FIRST.get(_plain(table), order)

    def _apply(self, table: int, order: tuple[int, ...], places: list[str], target: str) -> None:
        plain = _plain(table)
        if plain == 0:
            self._lines.append(f"vpxor {target},{target},{target}")
        elif plain in (A, B):
            self._move(places[order.index(plain == B)], target)
        else:
            self._lines.append(f"{_OPERATIONS[plain]} {places[1]},{places[0]},{target}")
        if plain != table:
            ones = self._take_register()
            self._lines += (f"vpcmpeqd {ones},{ones},{ones}", f"vpxor {ones},{target},{target}")
            self._free.append(ones)
