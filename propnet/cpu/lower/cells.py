"""A circuit as instructions on values, and an order for them that keeps few values alive."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from propnet.circuit.circuit import AND, Circuit
from propnet.cpu.lower.cuts import own_inputs, ternary_cuts, used_nodes

# The truth tables of the three operands, as AVX-512's vpternlog numbers them.
OPERANDS = A, B, C = 0xF0, 0xCC, 0xAA
ONES = 0xFF
# Every instruction set has the complements of these as one instruction, but not these.
_AWKWARD = {ONES ^ (A & B), ONES ^ (A | B), ONES ^ A ^ B, ONES ^ (A & ~B), ONES ^ (B & ~A)}

Rows = Mapping[str, Sequence[int]]  # for each port, the row of each bit


@dataclass(frozen=True)
class Cells:
    """Values are numbered. An input has a home, and any other value has a table and operands."""

    tables: dict[int, int]
    operands: dict[int, tuple[int, ...]]
    homes: dict[int, int]
    destinations: dict[int, int]  # the rows of the outputs


def cells_of(circuit: Circuit, input_rows: Rows, output_rows: Rows, *, ternary: bool) -> Cells:
    cuts = ternary_cuts(circuit) if ternary else own_inputs(circuit)
    homes = {
        literal >> 1: row
        for port, literals in circuit.inputs.items()
        for literal, row in zip(literals, input_rows[port], strict=True)
    }
    destinations: dict[int, int] = {}
    inverted: dict[int, int] = {}  # whether a node's value is held negated
    copies = []
    for port, literals in circuit.outputs.items():
        for literal, row in zip(literals, output_rows[port], strict=True):
            node = literal >> 1
            if cuts[node] and node not in destinations:
                destinations[node], inverted[node] = row, literal & 1
            elif literal & 1 or homes.get(node) != row:
                copies.append((literal, row))

    tables, operands = {}, {}
    for node, used in enumerate(used_nodes(circuit, cuts)):
        if used and (cut := cuts[node]):
            leaves = {
                leaf: table ^ ONES * inverted.get(leaf, 0) for leaf, table in zip(cut, OPERANDS, strict=False)
            }
            table = _table(circuit, node, leaves)
            tables[node] = table ^ ONES * inverted.setdefault(node, table in _AWKWARD)
            operands[node] = cut
    for value, (literal, row) in enumerate(copies, len(cuts)):
        node = literal >> 1
        tables[value] = (A if node else 0) ^ ONES * (literal & 1 ^ inverted.get(node, 0))
        operands[value], destinations[value] = (node,) if node else (), row
    return Cells(tables, operands, homes, destinations)


def _table(circuit: Circuit, root: int, known: dict[int, int]) -> int:
    pending = [root]
    while pending:
        operation, (left, right) = circuit.gates[pending[-1]]
        if left >> 1 not in known:
            pending.append(left >> 1)
        elif right >> 1 not in known:
            pending.append(right >> 1)
        else:
            a, b = known[left >> 1] ^ ONES * (left & 1), known[right >> 1] ^ ONES * (right & 1)
            known[pending.pop()] = a & b if operation == AND else a ^ b
    return known[root]


def schedule(cells: Cells) -> list[int]:
    """Depth first from the outputs; but an instruction that ends a value's life runs as soon as it can."""
    operands = cells.operands
    users: defaultdict[int, set[int]] = defaultdict(set)
    for value, needs in operands.items():
        for need in needs:
            users[need].add(value)
    missing = {value: sum([need in operands for need in needs]) for value, needs in operands.items()}
    order: list[int] = []
    done = set(cells.homes)

    def frees_a_value(value: int) -> bool:
        return any(len(users[need]) == 1 and need in operands for need in operands[value])

    def emit(first: int) -> None:
        ready = [first]
        while ready:
            value = ready.pop()
            if value in done:
                continue
            done.add(value)
            order.append(value)
            for need in operands[value]:
                waiting = users[need]
                waiting.discard(value)
                if len(waiting) == 1 and need in operands:
                    ready += (user for user in waiting if not missing[user])
            for user in users[value]:
                missing[user] -= 1
                if not missing[user] and frees_a_value(user):
                    ready.append(user)

    for output in cells.destinations:
        path = [output]
        while path:
            undone = [need for need in operands[path[-1]] if need not in done]
            if undone:
                path.append(min(undone))
            else:
                emit(path.pop())
    return order
