"""A program as AVX-512 assembly, where any function of three inputs is one instruction."""

import functools
from collections import Counter

from propnet.cpu.cells import OPERANDS, A, B
from propnet.cpu.program import NO_ROW, Program
from propnet.cpu.registers import ROW_BYTES, Allocator, steps_of

# An address takes one byte instead of four within this many rows around a base register.
_WINDOW = 256
_BASES = ("rdi", "rsi", "rdx", "rcx", "rax", "r8", "r9", "r10", "r11", "rbx", "r13", "r14", "r15")
_TWO_INPUTS = {A & B: "vpandq", A | B: "vporq", A ^ B: "vpxorq", B & ~A: "vpandnq"}


def assembly(name: str, program: Program) -> str:
    """Define `void name(ptr rows)` in LLVM's language, around the instructions."""
    uses = Counter((program.instructions[:, 1:][program.instructions[:, 1:] != NO_ROW] // _WINDOW).tolist())
    middles = [window * _WINDOW + _WINDOW // 2 for window, _ in uses.most_common(len(_BASES))] or [0]
    bases = dict(zip(middles, _BASES, strict=False))
    pointers = {base: f"%at{middle}" for middle, base in bases.items()}
    return "\n".join(
        [
            f"define void @{name}(ptr %rows) nounwind {{",
            *(f"%at{middle} = getelementptr i8, ptr %rows, i64 {middle * ROW_BYTES}" for middle in bases),
            _Avx512(program.first_scratch, bases).call(steps_of(program), pointers),
            "ret void\n}\n",
        ]
    )


@functools.cache
def _reordered(table: int, order: tuple[int | None, ...]) -> int:
    """The table for when each place holds the old operand that `order` names, or one to ignore."""
    result = 0
    for case in range(8):
        old = sum(
            4 >> was for was, now in zip(order, OPERANDS, strict=False) if was is not None and now >> case & 1
        )
        result |= (table >> old & 1) << case
    return result


class _Avx512(Allocator):
    registers = tuple(f"zmm{number}" for number in range(32))

    def __init__(self, first_scratch: int, bases: dict[int, str]) -> None:
        super().__init__(first_scratch)
        self._bases = bases

    def _address(self, row: int) -> str:
        middle = row - row % _WINDOW + _WINDOW // 2
        if middle not in self._bases:
            middle = next(iter(self._bases))
        return f"{(row - middle) * ROW_BYTES}(%{self._bases[middle]})"

    def _arrange(self, table: int, order: list[int], ending: list[int]) -> list[int]:
        if len(order) < 3:
            return order
        first = ending[0] if ending else order[-1]
        return [first, *(at for at in order if at != first)]

    def _apply(self, table: int, order: tuple[int, ...], places: list[str], target: str) -> None:
        if len(places) == 2 and (operation := _TWO_INPUTS.get(_reordered(table, order))):
            self._lines.append(f"{operation} {places[1]},{places[0]},{target}")
            return
        if len(places) in (1, 3):
            self._move(places[0], target)
        if len(places) == 2:
            self._lines.append(
                f"vpternlogq $${_reordered(table, (None, *order))},{places[1]},{places[0]},{target}"
            )
        elif len(places) == 3:
            self._lines.append(f"vpternlogq $${_reordered(table, order)},{places[2]},{places[1]},{target}")
        elif table != A:
            self._lines.append(f"vpternlogq $${table},{target},{target},{target}")
