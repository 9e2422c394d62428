"""The legal moves of many states, as arrays."""

import numpy as np
from numpy.typing import NDArray

from propnet.support.bits import Flags, Numbers, Words
from propnet.support.loops import compiled, lowest_bit

SEVERAL = -1  # in place of the one player who is to move


class LegalMoves:
    """An *arm* is one legal move of one role in one state. They are in order of state, then of move."""

    def __init__(self, moves: Numbers, counts: Numbers) -> None:
        self.moves = moves  # for each arm
        self.counts = counts  # of arms, for each state and role...
        self.first = counts.cumsum().reshape(counts.shape) - counts  # ...and the first of them

    @classmethod
    def decoded(cls, legal: Words, move_offsets: Numbers) -> "LegalMoves":
        """From a bit for each move. `move_offsets` says where each role's bits start."""
        return cls(*_listed(np.ascontiguousarray(legal), move_offsets, int(np.bitwise_count(legal).sum())))

    def pick(self, ranks: Numbers, states: Numbers | Flags | slice = slice(None)) -> Numbers:
        """For each of the states and each role, the move with that many legal ones before it."""
        moves: Numbers = self.moves[self.first[states] + ranks]
        return moves

    def joint(self, states: Numbers, numbers: Numbers) -> Numbers:
        """Each state's joint move of that number, where the last role's move changes fastest."""
        return self.pick(digits(numbers, self.counts[states]), states)

    def owners(self) -> tuple[Numbers, Numbers]:
        """Each arm's state and role."""
        return np.divmod(np.arange(self.counts.size).repeat(self.counts.ravel()), self.counts.shape[1])

    def at_random(self, generator: np.random.Generator) -> Numbers:
        """A move for each state and role."""
        return self.pick((generator.random(self.counts.shape) * self.counts).astype(np.int64))

    def best(self, values: NDArray[np.float64], generator: np.random.Generator) -> Numbers:
        """A move for each state and role, given each arm's value. Ties are broken at random."""
        first, counts = self.first.ravel(), self.counts.ravel()
        is_best = values == np.maximum.reduceat(values, first).repeat(counts)
        ties = np.add.reduceat(is_best, first)
        picks = ties.cumsum() - ties + (generator.random(len(ties)) * ties).astype(np.int64)
        chosen: Numbers = self.moves[is_best][picks].reshape(self.counts.shape)
        return chosen


def spread(sizes: Numbers) -> tuple[Numbers, Numbers]:
    """Every pair of an index into `sizes` and a number below that size."""
    owners = np.arange(len(sizes)).repeat(sizes)
    return owners, np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]


def digits(numbers: Numbers, bases: Numbers) -> Numbers:
    """Write each number in its own row of bases, with the last digit changing fastest."""
    found = np.empty_like(bases)
    for place in reversed(range(bases.shape[1])):
        numbers, found[:, place] = np.divmod(numbers, bases[:, place])
    return found


@compiled
def _listed(legal: Words, move_offsets: Numbers, total: int) -> tuple[Numbers, Numbers]:
    moves = np.empty(total, np.int64)
    counts = np.empty((len(legal), len(move_offsets) - 1), np.int64)
    arm = 0
    for state in range(len(legal)):
        for role in range(counts.shape[1]):
            counts[state, role] = 0
        role = 0
        for word in range(legal.shape[1]):
            bits = legal[state, word]
            while bits:
                moves[arm] = 64 * word + lowest_bit(bits)
                while moves[arm] >= move_offsets[role + 1]:
                    role += 1
                counts[state, role] += 1
                arm += 1
                bits &= bits - np.uint64(1)
    return moves, counts


@compiled
def read_legal(
    legal: Words, seat_of: Numbers, place_of: Numbers, masks: Flags, counts: Numbers, last_moves: Numbers
) -> None:
    """Fill in each game's flat mask, and each seat's number of moves and its last. All start as zeros."""
    for game in range(len(legal)):
        for word in range(legal.shape[1]):
            bits = legal[game, word]
            while bits:
                move = np.uint64(64 * word + lowest_bit(bits))
                seat = np.uint64(seat_of[move])
                counts[game, seat] += 1
                last_moves[game, seat] = move
                if place_of[move] >= 0:
                    masks[game, place_of[move]] = True
                bits &= bits - np.uint64(1)


@compiled
def find_movers(
    counts: Numbers, last_moves: Numbers, seats: Numbers, is_noop: Flags, movers: Numbers
) -> None:
    """The player with a choice; failing that, the first whose move is not `noop`; failing that, the first."""
    for game in range(len(counts)):
        choosers = chooser = forced = 0
        for player in range(len(seats) - 1, -1, -1):
            has_choice = counts[game, seats[player]] > 1
            choosers += has_choice
            chooser = player if has_choice else chooser
            forced = forced if is_noop[last_moves[game, seats[player]]] else player
        movers[game] = forced if choosers == 0 else chooser if choosers == 1 else SEVERAL


@compiled
def mark_moves(moves: Numbers, does: Words) -> None:
    for game in range(len(moves)):
        for seat in range(moves.shape[1]):
            does[game, moves[game, seat] >> 6] |= np.uint64(1) << np.uint64(moves[game, seat] & 63)
