"""Use the fact that each role plays exactly one move.

Any gate that reads only one role's moves then asks "is the move in this set?". Equal sets are merged
however they were written, and each is built afresh from the way that the move was chosen.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from propnet.circuit.circuit import FALSE, TRUE, Builder, Circuit, Copy

MoveSet = tuple[int, int]  # a role, and a bit mask over its moves

_MOST_COMPARISONS = 3_000_000
# The masks take memory that is quadratic in a role's moves.
_MOST_MOVES = 20_000


@dataclass(frozen=True)
class OneHotMove:
    """One of `count` moves, as a one-hot group and a one-hot position in the group."""

    count: int
    groups: Sequence[int]
    positions: Sequence[int] = (TRUE,)


def abstract_moves(circuit: Circuit, counts: Sequence[int]) -> tuple[Circuit, list[MoveSet] | None]:
    """Replace the port `does`, which has `counts` moves for each role, with a port `sets`.

    Where the moves are too many, the circuit stays as it is, and there is no list.
    """
    if max(counts) > _MOST_MOVES:
        return circuit, None
    builder = Builder()
    inputs = {port: builder.input(port, len(bits)) for port, bits in circuit.inputs.items() if port != "does"}
    builder.input("sets", 0)
    literal_of: dict[MoveSet, int] = {}
    set_of: dict[int, MoveSet] = {}
    everything = [(1 << count) - 1 for count in counts]

    def member(role: int, mask: int) -> int:
        if mask in (0, everything[role]):
            return TRUE if mask else FALSE
        if (role, mask) not in literal_of:
            (literal,) = builder.input("sets")
            for flip, key in enumerate([(role, mask), (role, everything[role] ^ mask)]):
                literal_of[key], set_of[literal ^ flip] = literal ^ flip, key
        return literal_of[role, mask]

    does = [member(role, 1 << move) for role, count in enumerate(counts) for move in range(count)]
    copy = Copy(circuit, {**inputs, "does": does})
    for node, (_, literals) in enumerate(circuit.gates):
        if literals:
            others, masks = [], dict[int, int]()
            for literal in copy.of(literals):
                if literal in set_of:
                    role, mask = set_of[literal]
                    masks[role] = masks.get(role, mask) & mask
                else:
                    others.append(literal)
            copy.nodes[node] = builder.all_of([*others, *(member(*item) for item in masks.items())])
    sets = [set_of[literal] for literal in builder.inputs["sets"]]
    return builder.finish({port: copy.of(literals) for port, literals in circuit.outputs.items()}), sets


def move_inputs(
    builder: Builder, circuit: Circuit, sets: list[MoveSet] | None, choices: Sequence[OneHotMove]
) -> dict[str, list[int]]:
    """Literals for the circuit's port `sets`, or for `does` if it has no sets."""
    if sets is None:
        pairs = (itertools.islice(itertools.product(c.groups, c.positions), c.count) for c in choices)
        return {"does": [builder.and_(*pair) for pair in itertools.chain(*pairs)]}
    fanouts = circuit.fanouts()
    used = [key for key, literal in zip(sets, circuit.inputs["sets"], strict=True) if fanouts[literal >> 1]]
    built = {}
    for role, choice in enumerate(choices):
        masks = _build_masks(builder, choice, [mask for owner, mask in used if owner == role])
        built.update({(role, mask): literal for mask, literal in masks.items()})
    return {"sets": [built.get(key, FALSE) for key in sets]}


def _build_masks(builder: Builder, choice: OneHotMove, masks: list[int]) -> dict[int, int]:
    """Build the smaller of each set and its complement, from the largest sets before it that fit inside."""
    everything = (1 << choice.count) - 1
    smaller = {mask: min(mask, everything ^ mask, key=int.bit_count) for mask in masks}
    literals: dict[int, int] = {}
    starting_at: defaultdict[int, list[int]] = defaultdict(list)
    budget = _MOST_COMPARISONS
    for mask in sorted(set(smaller.values()), key=lambda mask: (mask.bit_count(), mask)):
        moves = list(_bits(mask))
        earlier = [other for move in moves for other in starting_at[move]] if budget > 0 else []
        budget -= len(earlier)
        parts, left = [], mask
        for other in sorted((other for other in earlier if other & mask == other), key=int.bit_count)[::-1]:
            if (other & left).bit_count() > 1:
                parts.append(literals[other])
                left &= ~other
        direct = _by_groups(choice, mask)
        rest = _by_groups(choice, left)
        if _cost(direct) <= len(parts) + _cost(rest):
            parts, rest = [], direct
        for positions, groups in rest.items():
            in_group = builder.any_of(choice.groups[group] for group in groups)
            at = builder.any_of(choice.positions[position] for position in positions) if positions else TRUE
            parts.append(builder.and_(in_group, at))
        literals[mask] = builder.any_of(parts)
        if len(moves) > 1:
            starting_at[moves[0]].append(mask)
    return {mask: literals[small] ^ (small != mask) for mask, small in smaller.items()}


def _by_groups(choice: OneHotMove, mask: int) -> dict[tuple[int, ...], list[int]]:
    """For each pattern of positions, the groups where the set has it. A whole group has the empty pattern."""
    width = len(choice.positions)
    positions: defaultdict[int, list[int]] = defaultdict(list)
    for move in _bits(mask):
        positions[move // width].append(move % width)
    patterns: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
    for group, found in positions.items():
        is_whole = len(found) == min(width, choice.count - group * width)
        patterns[() if is_whole else tuple(found)].append(group)
    return patterns


def _cost(patterns: dict[tuple[int, ...], list[int]]) -> int:
    return sum(max(len(positions) - 1, 0) + len(groups) for positions, groups in patterns.items())


def _bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
