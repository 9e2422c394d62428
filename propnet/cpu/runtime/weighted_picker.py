"""Choose one of the legal moves in each lane, with chances in proportion to weights that all lanes share.

Each weight is rounded up to a few binary digits, and a network of adders sums those of the legal moves. A
*token* then picks one unit of that sum, and walks back through the adders to the move that gave it. Last, the
move is refused with just the chance that undoes its rounding. A lane that is refused tries again later.

The network is made anew for each set of weights, so it is a table that these loops read, and not a program.
A row holds a bit on the way up, and whether the token is on that bit on the way back.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from propnet.cpu.lower.steered import ZEROS, Choice
from propnet.cpu.runtime.driver import sfc64
from propnet.cpu.runtime.lanes import Lanes, any_lane, load, ones_in_words, splat, store, sum_of_words
from propnet.support.bits import Numbers, Words
from propnet.support.loops import compiled_no_alloc, inlined_no_alloc

# More digits mean fewer refusals, but more adders. Few moves get one more, and so does each doubling of
# the roles that choose at once, since a refusal of any holds them all back.
_DIGITS, _FEW_MOVES = 3, 24
# A token is drawn again and again, until at most one lane in this many has none.
_LANES_PER_LOSER = 128
_FRACTION_BITS = 40  # of a chance
_SCALE_BITS = 5  # of a chance, that each lane tests for itself
_COPY = -1
_Places = defaultdict[int, list[int]]  # rows, by the power of two that each is worth


class Network(NamedTuple):
    """Each choice has a range in `columns`, `digits` and `chances`. The other numbers are rows."""

    bounds: Numbers  # for each choice, and one more: where those start
    choices: Numbers  # for each: its first row, and how many moves, moves with a weight, coins and digits
    columns: Numbers  # four each: its first input, its adders, its sum, its coin; or a row, _COPY, its copy
    inputs: NDArray[np.uint32]  # a column's first, then two for each adder. The carries follow the sum's row.
    digits: Numbers  # of the total, the highest first
    chances: Numbers  # that a move is refused, in the order of the rows; none if no move can be
    order: Numbers  # for each choice, the rows of its moves: those with a weight first
    spare: int  # the first of the rows that `pick` uses as it likes
    rows: int


class _Adders:
    """Builds the columns. `free` is the next row that nothing uses."""

    def __init__(self) -> None:
        self.columns: list[tuple[int, int, int, int]] = []
        self.inputs: list[int] = []
        self.free = 0

    def weighted_sum(
        self, first_row: int, mantissas: list[int], exponents: list[int]
    ) -> tuple[list[int], int]:
        """Its digits, lowest first, and the coins that the way back takes."""
        families: defaultdict[int, _Places] = defaultdict(lambda: defaultdict(list))
        for row, (mantissa, exponent) in enumerate(zip(mantissas, exponents, strict=True), first_row):
            zeros = (mantissa & -mantissa).bit_length() - 1
            families[mantissa >> zeros][exponent + zeros].append(row)
        # Weights that differ by a power of two are summed first, so that only the sum needs multiplying.
        places, coins = families.pop(1, defaultdict(list)), 0
        for mantissa, family in families.items():
            ones = [min(family) + bit for bit in range(mantissa.bit_length()) if mantissa >> bit & 1]
            subtotal = self._sum(family, 0)
            coins = max(coins, len(subtotal))  # a token passes through one family, so they can share coins
            for (place, row), one in itertools.product(enumerate(subtotal), ones):
                if row != ZEROS:
                    places[one + place].append(row if one == ones[0] else self._copy(row))
        total = self._sum(places, coins)
        return total, coins + len(total)

    def _copy(self, row: int) -> int:
        self.columns.append((row, _COPY, self.free, 0))
        self.free += 1
        return self.free - 1

    def _sum(self, places: _Places, first_coin: int) -> list[int]:
        total: list[int] = []
        lowest = min(places, default=0)
        while places:
            place = lowest + len(total)
            if (adders := len(rows := places.pop(place, [])) // 2) > 0:
                self.columns.append((len(self.inputs), adders, self.free, first_coin + len(total)))
                self.inputs += rows if len(rows) % 2 else [*rows, ZEROS]
                places[place + 1] += range(self.free + 1, self.free + 1 + adders)
                rows, self.free = [self.free], self.free + 1 + adders
            total.append(rows[0] if rows else ZEROS)
        return total


def network_for(choices: Sequence[Choice], weights: NDArray[np.float64], first_row: int) -> Network:
    """`weights` has a finite number, zero or more, for each of the game's moves."""
    adders, digits, chances = _Adders(), list[int](), list[int]()
    bounds, sizes, spare = [(0, 0, 0)], [], first_row
    order = np.zeros((len(choices), max(len(choice.moves) for choice in choices)), np.int64)
    at_once = Counter(choice.phase for choice in choices)
    for number, choice in enumerate(choices):
        adders.free, own = first_row, weights[choice.moves]
        precision = _DIGITS + (len(own) <= _FEW_MOVES) + (at_once[choice.phase] - 1).bit_length()
        mantissas, exponents, lost = _rounded_up(own, precision)
        total, coins = adders.weighted_sum(choice.first_row, mantissas, exponents)
        digits += reversed(total)
        chances += lost if any(lost) else []
        bounds.append((len(adders.columns), len(digits), len(chances)))
        sizes.append((choice.first_row, len(own), np.count_nonzero(own), coins, precision))
        order[number, : len(own)] = choice.first_row + np.argsort(own == 0, kind="stable")
        spare = max(spare, adders.free)
    return Network(
        np.array(bounds, np.int64),
        np.array(sizes, np.int64),
        np.array(adders.columns, np.int64).ravel(),
        np.array(adders.inputs, np.uint32),
        np.array(digits, np.int64),
        np.array(chances, np.int64),
        order,
        spare,
        rows=spare + (4 << _SCALE_BITS) + 3 * len(digits),
    )


def _rounded_up(weights: NDArray[np.float64], digits: int) -> tuple[list[int], list[int], list[int]]:
    """Each bound's mantissa, its exponent, and the share of it that is rounding. Zero counts as the least."""
    least = weights[weights > 0].min(initial=math.inf) if weights.any() else 1.0
    # Dividing by the least makes equal weights, and small whole numbers, exact.
    unit, _ = math.frexp(least)
    fractions, exponents = np.frexp(np.maximum(weights, least))
    fractions, carries = np.frexp(fractions / unit)
    mantissas = np.ceil(fractions * 2**digits)
    lost = np.rint((1 - fractions * 2**digits / mantissas) * 2**_FRACTION_BITS)
    return mantissas.astype(int).tolist(), (exponents + carries).tolist(), lost.astype(np.int64).tolist()


@compiled_no_alloc
def pick(network: Network, choice: int, rows: Words, generator: Words, lanes: Words) -> None:
    """Turn a choice's legal moves into one, in the lanes of `lanes[0]`.

    Those where that fails are taken out of it. `lanes[1]` gains those that have no legal move.
    """
    _drop_the_weightless(network, choice, rows)
    first, last = network.bounds[choice, 0], network.bounds[choice + 1, 0]
    for column in range(first, last):
        _add(network, column, rows)
    _place_token(network, choice, rows, generator, lanes)
    _toss(generator, rows, network.spare, network.choices[choice, 3])
    for column in range(last - 1, first - 1, -1):
        _walk_back(network, column, rows)
    if network.bounds[choice + 1, 2] > network.bounds[choice, 2]:
        store(lanes, 0, load(lanes, 0) & ~_refused(network, choice, rows, generator))


@inlined_no_alloc
def _toss(generator: Words, rows: Words, first: int, count: int) -> None:
    a, b, c, counter = load(generator, 0), load(generator, 1), load(generator, 2), load(generator, 3)
    for row in range(first, first + count):
        output, a, b, c, counter = sfc64(a, b, c, counter)
        store(rows, row, output)
    store(generator, 0, a)
    store(generator, 1, b)
    store(generator, 2, c)
    store(generator, 3, counter)


@inlined_no_alloc
def _column(network: Network, column: int) -> tuple[int, int, int, int]:
    at, table = np.uint64(4 * column), network.columns
    return table[at], table[at + np.uint64(1)], table[at + np.uint64(2)], table[at + np.uint64(3)]


@inlined_no_alloc
def _drop_the_weightless(network: Network, choice: int, rows: Words) -> None:
    """A move of no weight stays only where no other is legal."""
    moves, weighty, others = network.choices[choice, 1], network.choices[choice, 2], splat(0)
    for index in range(moves if weighty < moves else 0):
        row = network.order[choice, np.uint64(index)]
        if index < weighty:
            others |= load(rows, row)
        else:
            store(rows, row, load(rows, row) & ~others)


@inlined_no_alloc
def _add(network: Network, column: int, rows: Words) -> None:
    start, adders, target, _ = _column(network, column)
    if adders == _COPY:
        store(rows, target, load(rows, start))
        return
    total = load(rows, network.inputs[np.uint64(start)])
    for adder in range(1, adders + 1):
        a = load(rows, network.inputs[np.uint64(start + 2 * adder - 1)])
        odd = a ^ load(rows, network.inputs[np.uint64(start + 2 * adder)])
        store(rows, target + adder, (odd & total) | (a & ~odd))
        total ^= odd
    store(rows, target, total)


@inlined_no_alloc
def _walk_back(network: Network, column: int, rows: Words) -> None:
    """A sum stands for one of an adder's inputs, and a carry for two, between which a coin decides."""
    start, adders, target, coin_number = _column(network, column)
    if adders == _COPY:
        store(rows, start, load(rows, start) | load(rows, target))
        return
    on_sum, coin = load(rows, target), load(rows, network.spare + coin_number)
    for adder in range(adders, 0, -1):
        left = network.inputs[np.uint64(start + 2 * adder - 1)]
        right = network.inputs[np.uint64(start + 2 * adder)]
        a, on_carry = load(rows, left), load(rows, target + adder)
        odd, here = a ^ load(rows, right), on_sum | on_carry
        on_sum = (odd & on_carry & ~coin) | (on_sum & ~odd)
        on_pair = here ^ on_sum
        on_a = on_pair & a & (odd | coin)
        store(rows, left, on_a)
        store(rows, right, on_pair ^ on_a)
    store(rows, network.inputs[np.uint64(start)], on_sum)


@inlined_no_alloc
def _place_token(network: Network, choice: int, rows: Words, generator: Words, lanes: Words) -> None:
    """Toss coins down the total's digits from its highest one. The first heads counts if its digit is set."""
    first = network.bounds[choice, 1]
    count = network.bounds[choice + 1, 1] - first
    while count and not any_lane(load(rows, network.digits[np.uint64(first)])):
        first, count = first + 1, count - 1  # the sum has room for every move to be legal
    values, highest, coins, above = network.spare, network.spare + count, network.spare + 2 * count, splat(0)
    for index in range(count):
        row = network.digits[np.uint64(first + index)]
        digit = load(rows, row)
        store(rows, values + index, digit)
        store(rows, highest + index, digit & ~above)
        store(rows, row, splat(0))
        above |= digit
    store(lanes, 1, load(lanes, 1) | ~above)
    wanting = load(lanes, 0) & above
    enough = sum_of_words(ones_in_words(wanting)) // _LANES_PER_LOSER
    while sum_of_words(ones_in_words(wanting)) > enough:
        _toss(generator, rows, coins, count)
        tossing = splat(0)
        for index in range(count):
            tossing |= load(rows, highest + index) & wanting
            heads = tossing & load(rows, coins + index)
            tossing ^= heads
            heads &= load(rows, values + index)
            row = network.digits[np.uint64(first + index)]
            store(rows, row, load(rows, row) | heads)
            wanting ^= heads
    store(lanes, 0, load(lanes, 0) & above & ~wanting)


@inlined_no_alloc
def _refused(network: Network, choice: int, rows: Words, generator: Words) -> Lanes:
    """The lanes where a random fraction is below the chance of their move. They share its lowest bits.

    Every chance is small, so its highest bits are zero, and are tested once for all moves.
    """
    zeros, scale, coins = (
        network.choices[choice, 4] - 1,
        network.spare,
        network.spare + (1 << _SCALE_BITS) + 1,
    )
    _toss(generator, rows, coins, _SCALE_BITS + zeros + 1)
    # The row `scale + n` gets the lanes where the next bits, as a number, are below n.
    store(rows, scale, splat(0))
    store(rows, scale + (1 << _SCALE_BITS), splat(-1))
    for place in range(_SCALE_BITS):
        step, bit = 1 << _SCALE_BITS - 1 - place, load(rows, coins + place)
        for row in range(scale + step, scale + (1 << _SCALE_BITS), 2 * step):
            store(rows, row, load(rows, row - step) | (load(rows, row + step) & bit))
    shared = _FRACTION_BITS - zeros - _SCALE_BITS
    lowest = np.int64(rows[coins + _SCALE_BITS + zeros, 0]) & (1 << shared) - 1
    first, first_row, refused = network.bounds[choice, 2], network.choices[choice, 0], splat(0)
    for move in range(network.choices[choice, 1]):
        bound = network.chances[np.uint64(first + move)] + lowest >> shared
        refused |= load(rows, first_row + move) & load(rows, scale + bound)
    for place in range(zeros):
        refused &= load(rows, coins + _SCALE_BITS + place)
    return refused
