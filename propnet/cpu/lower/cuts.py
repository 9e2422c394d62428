"""Cover a circuit of two-input gates with functions of up to three inputs, one AVX-512 instruction each."""

import numpy as np
from numpy.typing import NDArray

from propnet.circuit.circuit import Circuit

Cut = tuple[int, ...]  # the nodes that a node is computed from
Nodes = NDArray[np.int32]  # a cut is three of them along the last axis: falling, and padded with zeros

_CUTS_KEPT = 5


def own_inputs(circuit: Circuit) -> list[Cut]:
    return [tuple([literal >> 1 for literal in literals]) for _, literals in circuit.gates]


def ternary_cuts(circuit: Circuit) -> list[Cut]:
    """First swallow as many gates as possible. Then back off where the swallowed gate is computed anyway."""
    sources = np.array([literals or (0, 0) for _, literals in circuit.gates], np.int32) >> 1
    levels, is_shared = list(map(np.array, circuit.levels())), np.array(circuit.fanouts()) != 1
    # What each node's users may take in its place: itself, then its best cuts.
    offers = np.zeros((len(sources), 1 + _CUTS_KEPT, 3), np.int32)
    offers[:, 0, 0] = np.arange(len(sources))
    price = np.zeros(len(sources), np.int64)  # the instructions that only this node's one user pays for
    for nodes in levels:
        owners, cuts = _unions(offers[sources[nodes, 0]], offers[sources[nodes, 1]])
        owners, cuts, ranks = _ranked(owners, cuts, price[cuts].sum(1))
        offers[nodes[owners], 1 + ranks] = cuts
        price[nodes] = np.where(is_shared[nodes], 0, 1 + price[offers[nodes, 1]].sum(1))

    chosen = offers[:, 1].copy()
    is_free = is_shared & np.frombuffer(used_nodes(circuit, _as_tuples(chosen)), bool)
    for nodes in levels:
        options = offers[nodes, 1:]
        costs, widths = price[options].sum(2), np.count_nonzero(options, 2)
        best = np.lexsort((*options.transpose(2, 0, 1)[::-1], widths, costs, widths == 0))[:, 0]
        chosen[nodes] = options[np.arange(len(nodes)), best]
        price[nodes] = np.where(is_free[nodes], 0, 1 + price[chosen[nodes]].sum(1))
    return _as_tuples(chosen)


def _unions(left: Nodes, right: Nodes) -> tuple[NDArray[np.intp], Nodes]:
    """The cuts that a left offer and a right one make together, each with the place of its gate."""
    # A bit for each leaf rules out most pairs cheaply.
    bits_left, bits_right = (
        np.bitwise_or.reduce((side > 0) << (side % 63).astype(np.int64), 2) for side in (left, right)
    )
    a, b = bits_left[:, :, None], bits_right[:, None, :]
    owners, in_left, in_right = np.nonzero((np.bitwise_count(a | b) <= 3) & (a > 0) & (b > 0))
    leaves = np.hstack([left[owners, in_left], right[owners, in_right]])
    leaves.sort()
    leaves[:, 1:] *= leaves[:, 1:] != leaves[:, :-1]
    leaves.sort()
    fits = leaves[:, 2] == 0
    return owners[fits], leaves[fits, :2:-1]


def _ranked(
    owners: NDArray[np.intp], cuts: Nodes, costs: NDArray[np.int64]
) -> tuple[NDArray[np.intp], Nodes, NDArray[np.intp]]:
    """Each owner's cheapest different cuts, with their ranks."""
    order = np.lexsort((*cuts.T[::-1], costs, owners))
    owners, cuts = owners[order], cuts[order]
    is_new = np.append(True, (owners[1:] != owners[:-1]) | (cuts[1:] != cuts[:-1]).any(1))
    owners, cuts = owners[is_new], cuts[is_new]
    ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
    is_kept = ranks < _CUTS_KEPT
    return owners[is_kept], cuts[is_kept], ranks[is_kept]


def _as_tuples(cuts: Nodes) -> list[Cut]:
    return [(a, b, c) if c else (a, b) if b else (a,) if a else () for a, b, c in cuts.tolist()]


def used_nodes(circuit: Circuit, cuts: list[Cut]) -> bytearray:
    used = bytearray(len(cuts))
    for literals in circuit.outputs.values():
        for literal in literals:
            used[literal >> 1] = True
    for node in reversed(range(len(cuts))):
        if used[node]:
            for leaf in cuts[node]:
                used[leaf] = True
    return used
