"""Turn wide gates into two-input ones: first the pairs that several gates share, then the rest."""

import bisect
import functools
import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence

from propnet.circuit.circuit import AND, TRUE, Builder, Circuit, Copy, rewritten

# Counting pairs is quadratic in a gate's width, so the narrowest gates are taken until this is spent.
_MOST_PAIRS = 600_000

Pair = tuple[int, int]


def share(circuit: Circuit) -> Circuit:
    """Compute once the pairs of literals that several wide gates have in common, the most frequent first."""
    members = _affordable(circuit)
    first_new = 2 * len(circuit.gates)
    pairs = _extract_pairs(members, first_new)
    built: dict[int, int] = {}

    def rewrite(builder: Builder, copy: Copy, node: int) -> int:
        literals = sorted(members[node])

        def new(literal: int) -> int:
            return built[literal] if literal >= first_new else copy.nodes[literal >> 1] ^ literal & 1

        missing, pending = set(), list(literals)
        while pending:
            literal = pending.pop()
            if literal >= first_new and literal not in built:
                missing.add(literal)
                pending += pairs[literal - first_new]
        for literal in sorted(missing):
            built[literal] = builder.and_(*map(new, pairs[literal - first_new]))
        return builder.all_of(map(new, literals))

    changed = {node for node, literals in members.items() if max(literals) >= first_new}
    return rewritten(circuit, changed, rewrite)


def _affordable(circuit: Circuit) -> dict[int, set[int]]:
    fanouts = circuit.fanouts()
    shared_inputs = {
        node: sum(fanouts[literal >> 1] > 1 for literal in literals)
        for node, (operation, literals) in enumerate(circuit.gates)
        if operation == AND
    }
    members, budget = {}, _MOST_PAIRS
    for node in sorted(shared_inputs, key=shared_inputs.__getitem__):
        budget -= shared_inputs[node] * (shared_inputs[node] - 1) // 2
        if budget >= 0 and shared_inputs[node] > 1:
            members[node] = set(circuit.gates[node][1])
    return members


def _extract_pairs(members: dict[int, set[int]], first_new: int) -> list[Pair]:
    """Replace pairs in `members` with new names, counted from `first_new`, and return what they stand for."""
    holders: defaultdict[int, set[int]] = defaultdict(set)
    for node, literals in members.items():
        for literal in literals:
            holders[literal].add(node)
    counts: Counter[Pair] = Counter()
    for literals in members.values():
        counts.update(itertools.combinations(sorted(each for each in literals if len(holders[each]) > 1), 2))
    queue = sorted((-count, pair) for pair, count in counts.items() if count > 1)
    pairs: list[Pair] = []
    while queue:
        count, (a, b) = heapq.heappop(queue)
        both = holders[a] & holders[b]
        if len(both) == -count:
            name = first_new + len(pairs)
            pairs.append((a, b))
            holders[a] -= both
            holders[b] -= both
            holders[name] = both
            partners: Counter[int] = Counter()
            for node in both:
                members[node] -= {a, b}
                partners.update(members[node])
                members[node].add(name)
            for partner, together in partners.items():
                if together > 1:
                    heapq.heappush(queue, (-together, (partner, name)))
        elif len(both) > 1:
            heapq.heappush(queue, (-len(both), (a, b)))
    return pairs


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
