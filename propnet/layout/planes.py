"""A state as planes over its board, for a convolutional network. No fluent is left out."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from propnet.errors import RuleError
from propnet.gdl.kif import natural_order
from propnet.layout.grid import Grid, Playable, Symbols
from propnet.layout.pieces import visible_pieces
from propnet.roles import player_seats

# More fluents off the board than this share their planes, and get a square each.
_MOST_WHOLE_PLANES = 8
_WATCHED_GAMES, _WATCHED_STEPS = 20, 200


class Planes:
    """First each player's pieces, then other pieces, empty squares, and the fluents off the board.

    From a player's own side, that player's pieces come first, and then the next player's. The board is not
    turned, so a move keeps its meaning.
    """

    def __init__(self, game: Playable, grid: Grid, fluents: Sequence[str]) -> None:
        places, initial, seats = grid.placements, game.fluents(game.initial_state), player_seats(game)
        boards = sorted({place.board for place in places.values()}, key=_in_order)
        pieces = sorted({place.piece for place in places.values()}, key=_in_order)
        # The sides' pieces are paired by how many there are at the start, and then by name.
        at_start = Counter(places[fluent].piece for fluent in initial if fluent in places)
        owners = _owners(game, grid)
        armies = [
            sorted(
                (piece for piece in pieces if owners.get(piece) == seat), key=lambda piece: -at_start[piece]
            )
            for seat in seats
        ]
        owned = [piece for army in armies for piece in army]
        kinds = [
            (board, piece) for piece in (*owned, *(p for p in pieces if p not in owned)) for board in boards
        ]
        has_blanks = len(visible_pieces(grid, game.roles, initial)) < len(pieces)
        names = [" ".join((*board, *piece)) for board, piece in kinds]
        names += [] if has_blanks else [" ".join((*board, "empty")) for board in boards]

        # Each square of each plane is read from a fluent, or from one of two constants after the fluents.
        self._false, true = len(fluents), len(fluents) + 1
        area, plane_of = (
            (len(grid.rows), len(grid.columns)),
            {kind: plane for plane, kind in enumerate(kinds)},
        )
        sources, others = np.full((len(names), *area), self._false), []
        for number, fluent in enumerate(fluents):
            if place := places.get(fluent):
                square = grid.rows.index(place.row), grid.columns.index(place.column)
                sources[plane_of[place.board, place.piece], *square] = number
                if not has_blanks:
                    sources[len(kinds) + boards.index(place.board), *square] = true
            else:
                others.append(number)
        self._pieces, self._boards = len(pieces), 0 if has_blanks else len(boards)
        if len(others) <= _MOST_WHOLE_PLANES:
            rest = np.repeat(np.array(others, np.int64), math.prod(area))
            names += [fluents[number] for number in others]
        else:
            rest = np.array(others + [self._false] * (-len(others) % math.prod(area)))
            names += ["other fluents"] * (len(rest) // math.prod(area))
        self._sources = np.concatenate((sources, rest.reshape(-1, *area)))
        self.names, self.shape = tuple(names), self._sources.shape

        self._orders = np.tile(np.arange(len(names)), (len(game.roles), 1))
        if len(set(map(len, armies))) == 1:
            planes = np.arange(len(owned) * len(boards))
            for player, seat in enumerate(seats):
                self._orders[seat, planes] = np.roll(planes, -player * len(armies[0]) * len(boards))

    def __call__(self, flags: NDArray[np.bool_], sides: NDArray[np.int64] | None = None) -> NDArray[np.bool_]:
        """`flags` has a row for each state. `sides` has the seat of the role that looks at each."""
        sources = np.empty((len(flags), self._false + 2), np.bool_)
        sources[:, :-2], sources[:, -2:] = flags, (False, True)
        planes: NDArray[np.bool_] = sources.take(self._sources, axis=1)
        first_empty = self._pieces * self._boards
        for board in range(self._boards):
            planes[:, first_empty + board] &= ~planes[:, board : first_empty : self._boards].any(axis=1)
        return planes if sides is None else planes[np.arange(len(flags))[:, None], self._orders[sides]]


def _in_order(symbols: Symbols) -> tuple[int | str, ...]:
    return natural_order(" ".join(symbols))


def _owners(game: Playable, grid: Grid) -> dict[Symbols, int]:
    """A piece belongs to the role that it names, or else to the only one that places it in random play."""
    placers: defaultdict[Symbols, set[int]] = defaultdict(set)
    choices, seats = random.Random(0), player_seats(game)
    for _ in range(_WATCHED_GAMES):
        state = game.initial_state
        with suppress(RuleError):
            for _ in range(_WATCHED_STEPS):
                if game.is_terminal(state):
                    break
                legal = [game.legal_moves(state, role) for role in game.roles]
                before, state = state, game.next_state(state, [choices.choice(each) for each in legal])
                if len(movers := [seat for seat in seats if len(legal[seat]) > 1]) == 1:
                    for fluent in (game.fluents(state) - game.fluents(before)) & grid.placements.keys():
                        placers[grid.placements[fluent].piece].update(movers)
    for place in grid.placements.values():
        if named := {seat for seat in seats if game.roles[seat] in place.piece}:
            placers[place.piece] = named
    return {piece: min(owners) for piece, owners in placers.items() if len(owners) == 1}
