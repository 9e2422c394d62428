"""Run a program, and move states into and out of the lanes."""

import numpy as np
from numpy.typing import NDArray

from propnet.cpu.lower.program import LANES, NO_ROW
from propnet.cpu.lower.steps import FIRST_INPUT
from propnet.cpu.runtime.lanes import Lanes, call_native, load, splat, store
from propnet.support.bits import Words
from propnet.support.loops import compiled, inlined, inlined_no_alloc


def _coefficients(table: int) -> list[int]:
    """Any function of three bits is an `xor` of their products: k0 ^ k1 c ^ k2 b ^ k3 b c ^ k4 a ..."""
    return [-(sum(table >> case & 1 for case in range(8) if case & term == case) & 1) for term in range(8)]


_COEFFICIENTS = np.array([_coefficients(table) for table in range(256)], np.int64)


@compiled
def interpret(instructions: NDArray[np.uint32], start: int, stop: int, rows: Words) -> None:
    for index in range(np.uint64(start), np.uint64(stop)):
        table, third = instructions[index, 0], instructions[index, 4]
        a, b = load(rows, instructions[index, 2]), load(rows, instructions[index, 3])
        result = _terms(table, 0, a, b)
        if third != NO_ROW:
            result ^= load(rows, third) & _terms(table, 1, a, b)
        store(rows, instructions[index, 1], result)


@inlined
def _terms(table: int, c: int, a: Lanes, b: Lanes) -> Lanes:
    """Those without the third operand, or the factor of those with it."""
    without_b = (a & _COEFFICIENTS[table, c + 4]) ^ _COEFFICIENTS[table, c]
    return without_b ^ (b & ((a & _COEFFICIENTS[table, c + 6]) ^ _COEFFICIENTS[table, c + 2]))


@inlined_no_alloc
def transpose(rows: Words, first: int, size: int) -> None:
    """Transpose the square matrices of bits that stand side by side in `size` rows: 64, 32, 16..."""
    step, mask = 32, 0xFFFFFFFF
    while step:
        for block in range(first, first + size * (step < size), 2 * step):
            for row in range(block, block + step):
                low, high = load(rows, row), load(rows, row + step)
                swap = ((low >> step) ^ high) & splat(mask)
                store(rows, row, low ^ (swap << step))
                store(rows, row + step, high ^ swap)
        step >>= 1
        mask ^= mask << step


@compiled
def scatter(items: Words, rows: Words, first: int) -> None:
    """Give each item a lane: its bit number i goes to row `first + i`. The other lanes get zeros."""
    for word in range(items.shape[1]):
        block = first + 64 * word
        for place in range(64):
            store(rows, block + place, splat(0))
        for lane in range(len(items)):
            rows[block + (lane & 63), lane >> 6] = items[lane, word]
        transpose(rows, block, 64)


@compiled
def map_words(
    instructions: NDArray[np.uint32], address: np.uint64, rows: Words, inputs: Words, outputs: Words
) -> None:
    """Run the machine code at `address`, or the instructions if that is zero."""
    for start in range(0, len(inputs), LANES):
        scatter(inputs[start : start + LANES], rows, FIRST_INPUT)
        if address:
            call_native(rows, address)
        else:
            interpret(instructions, 0, len(instructions), rows)
        for word in range(outputs.shape[1]):
            block = FIRST_INPUT + 64 * (inputs.shape[1] + word)
            transpose(rows, block, 64)
            for lane in range(min(LANES, len(inputs) - start)):
                outputs[start + lane, word] = rows[block + (lane & 63), lane >> 6]
            for place in range(64):
                store(rows, block + place, splat(0))  # the program leaves a port's padding alone
