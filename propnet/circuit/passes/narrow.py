"""Turn wide gates into two-input ones."""

import bisect
import functools
from collections.abc import Sequence

from propnet.circuit.circuit import TRUE, Builder, Circuit, Copy, rewritten

_CHAIN = 7


def narrow(circuit: Circuit) -> Circuit:
    fanouts = circuit.fanouts()

    def rewrite(builder: Builder, copy: Copy, node: int) -> int:
        literals = circuit.gates[node][1]
        shared = [literal for literal in literals if fanouts[literal >> 1] > 1]
        own = [literal for literal in literals if fanouts[literal >> 1] == 1]
        return _chain(builder, _aligned_tree(builder, copy, shared), copy.of(own))

    wide = {node for node, (_, literals) in enumerate(circuit.gates) if len(literals) > 2}
    return rewritten(circuit, wide, rewrite)


def _aligned_tree(builder: Builder, copy: Copy, literals: Sequence[int]) -> int:
    """Split where the literals' numbers first differ, so that gates with similar inputs share subtrees."""
    if len(literals) <= _CHAIN:
        return _chain(builder, TRUE, copy.of(literals))
    shift = (literals[0] ^ literals[-1]).bit_length() - 1
    middle = bisect.bisect_left(literals, literals[-1] >> shift << shift)
    return builder.and_(
        *(_aligned_tree(builder, copy, half) for half in (literals[:middle], literals[middle:]))
    )


def _chain(builder: Builder, first: int, literals: list[int]) -> int:
    """Short chains suit three-input instructions, and a tree of them keeps the circuit shallow."""
    literals = [first, *literals]
    while len(literals) > 1:
        runs = (literals[start : start + _CHAIN] for start in range(0, len(literals), _CHAIN))
        literals = [functools.reduce(builder.and_, run) for run in runs]
    return literals[0]
