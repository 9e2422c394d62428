"""Take common literals out of sums of products: `a b + a c` becomes `a (b + c)`."""

import heapq
from collections import defaultdict

from propnet.circuit.circuit import AND, FALSE, TRUE, Builder, Circuit, Copy, rewritten

_DEEPEST = 40


def flatten(circuit: Circuit) -> Circuit:
    """Merge each `and` into the `and` that is its only user, to show the other passes whole conjunctions."""
    gates, fanouts = circuit.gates, circuit.fanouts()
    merged = {
        literal
        for operation, literals in gates
        if operation == AND
        for literal in literals
        if not literal & 1 and fanouts[literal >> 1] == 1 and gates[literal >> 1][0] == AND
    }

    def rewrite(builder: Builder, copy: Copy, node: int) -> int:
        if 2 * node in merged:
            return FALSE
        leaves, pending = [], list(gates[node][1])
        while pending:
            literal = pending.pop()
            if literal in merged:
                pending += gates[literal >> 1][1]
            else:
                leaves.append(literal)
        return builder.all_of(copy.of(leaves))

    return rewritten(circuit, circuit.users_of(merged) | {literal >> 1 for literal in merged}, rewrite)


def factor(circuit: Circuit) -> Circuit:
    gates, fanouts = circuit.gates, circuit.fanouts()
    # Opening a product that others use would not remove it.
    openable = {2 * node + 1 for node, gate in enumerate(gates) if gate[0] == AND and fanouts[node] == 1}

    def rewrite(builder: Builder, copy: Copy, node: int) -> int:
        literals = gates[node][1]
        products = []
        for literal, new in zip(literals, copy.of(literals), strict=True):
            operation, factors = builder.gates[new >> 1]
            opens = literal in openable and new & 1 and operation == AND
            products.append(frozenset(factors if opens else (new ^ 1,)))
        return _sum(builder, products, 0) ^ 1

    return rewritten(circuit, circuit.users_of(openable), rewrite)


def _sum(builder: Builder, products: list[frozenset[int]], depth: int) -> int:
    """The `or` of the products, the most frequent literal taken out first."""
    if not all(products):
        return TRUE
    holders: defaultdict[int, set[int]] = defaultdict(set)
    for index, product in enumerate(products):
        for literal in product:
            holders[literal].add(index)
    queue = sorted((-len(held), literal) for literal, held in holders.items() if len(held) > 1)
    left, terms = set(range(len(products))), []
    while queue and depth < _DEEPEST:
        count, literal = heapq.heappop(queue)
        held = holders[literal] = holders[literal] & left
        if len(held) == -count:
            group = [products[index] for index in sorted(held)]
            common = frozenset.intersection(*group)
            terms.append(
                builder.all_of([*common, _sum(builder, [each - common for each in group], depth + 1)])
            )
            left -= held
        elif len(held) > 1:
            heapq.heappush(queue, (-len(held), literal))
    return builder.any_of([*terms, *(builder.all_of(products[index]) for index in sorted(left))])
