"""A game's squares, how the page draws what stands on them, and which of them to click for a move."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, Literal

from propnet import Game, State
from propnet.gdl.kif import natural_order
from propnet.layout.grid import Grid, Symbols
from propnet.layout.pieces import Look, dress, owner_colours, visible_pieces

_CHESSMEN = {"king": "♚", "queen": "♛", "rook": "♜", "bishop": "♝", "knight": "♞", "pawn": "♟"}
_INITIALS = dict(zip("kqrbnp", _CHESSMEN, strict=True))
_LEAST_CHESSMEN = 3  # draughts has kings and pawns too
_COUNTERS = ("pawn", "piece", "disc", "disk", "stone", "man")
_SPARE_COLOURS = ("orange", "blue", "yellow", "purple", "green", "magenta", "teal", "red")
_MARKS: dict[str, Literal["cross", "ring"]] = {"x": "cross", "o": "ring"}


@dataclass(frozen=True)
class Figure:
    shape: Literal["disc", "cross", "ring", "chessman", "text"]
    colour: str | None = None
    label: str = ""


def figures(pieces: Collection[Symbols], roles: Sequence[str]) -> dict[Symbols, Figure]:
    """No two are alike."""
    looks = {piece: _spelt_out(look, roles) for piece, look in dress(pieces, roles, discs=False).items()}
    is_chess = len({look.kind for look in looks.values() if _chessman(look)}) >= _LEAST_CHESSMEN
    drawn = {piece: _figure(piece, look, is_chess) for piece, look in looks.items()}
    taken = {figure.colour for figure in drawn.values()} | {
        owner_colours(roles).get(r.lower()) for r in roles
    }
    spare = itertools.cycle([colour for colour in _SPARE_COLOURS if colour not in taken] or _SPARE_COLOURS)
    for piece, figure in drawn.items():
        if figure.shape == "disc" and figure.label and not figure.colour:
            drawn[piece] = replace(figure, colour=next(spare))
    every = list(drawn.values())
    return {
        piece: figure if every.count(figure) == 1 else Figure("disc", figure.colour, looks[piece].label)
        for piece, figure in drawn.items()
    }


def badge(role: str, roles: Sequence[str], drawn: Collection[Figure]) -> Figure:
    """A role such as xplayer is taken to own the pieces named x."""
    mark = _MARKS.get(role.lower().removesuffix("player"))
    if mark and Figure(mark) in drawn:
        return Figure(mark)
    return Figure("disc", owner_colours(roles).get(role.lower()))


def _spelt_out(look: Look, roles: Sequence[str]) -> Look:
    """Read wk as white's king, if one role alone begins with w."""
    if look.colour is None and len(look.kind) == 1 and len(name := look.kind[0]) == 2:
        owners = [role.lower() for role in roles if role.lower().startswith(name[0])]
        if len(owners) == 1 and name[1] in _INITIALS:
            return Look(look.label, owner_colours(roles).get(owners[0]), (_INITIALS[name[1]],))
    return look


def _chessman(look: Look) -> str | None:
    return _CHESSMEN.get(" ".join(look.kind))


def _figure(piece: Symbols, look: Look, is_chess: bool) -> Figure:
    name, kind = " ".join(piece).lower(), " ".join(look.kind)
    if name in _MARKS:
        return Figure(_MARKS[name])
    if name.isdecimal() and len(name) <= 3:
        return Figure("text", label=name)
    if (glyph := _chessman(look)) and (is_chess or kind not in ("king", "pawn")):
        return Figure("chessman", look.colour, glyph)
    if not kind or kind in _COUNTERS:
        return Figure("disc", look.colour)
    return Figure("disc", look.colour, _CHESSMEN["queen"] if kind == "king" else look.label)


_MOST_MOVES_TRIED = 100


@dataclass(frozen=True)
class Clicks:
    path: tuple[int, ...] = ()  # The squares to click, in order. With none, the move is only in the list.
    whole_column: bool = False  # whether any square in the column will do, as when a disc is dropped


class Picture:
    """Squares and pieces are numbered by their places in `describe`."""

    def __init__(self, game: Game, grid: Grid) -> None:
        self._game, self._grid = game, grid
        places = grid.placements
        self._squares = sorted({(at.board, at.column, at.row) for at in places.values()})
        numbers = {square: number for number, square in enumerate(self._squares)}
        self._square_of = {fluent: numbers[at.board, at.column, at.row] for fluent, at in places.items()}
        pieces = sorted(visible_pieces(grid, game.roles, game.fluents(game.initial_state)))
        self.figures = figures(pieces, game.roles)
        kinds = {piece: number for number, piece in enumerate(self.figures)}
        self._piece_of = {fluent: kinds[at.piece] for fluent, at in places.items() if at.piece in kinds}
        self._latest: tuple[State | None, dict[int, dict[str, Clicks]]] = None, {}
        self._spellings: dict[Symbols, set[int]] = defaultdict(set)
        for (board, column, row), number in numbers.items():
            self._spellings[*board[1:], column, row].add(number)
            if len(board) == 2:  # a layer may also come last
                self._spellings[column, row, board[1]].add(number)

    def describe(self) -> dict[str, Any]:
        boards = sorted({board for board, _, _ in self._squares}, key=lambda at: natural_order(" ".join(at)))
        shelves: dict[Symbols, list[int]] = defaultdict(list)
        for number, board in enumerate(boards):
            shelves[board[2:]].append(number)
        fluents = {square: fluent for fluent, square in self._square_of.items() if fluent in self._piece_of}
        return {
            "columns": self._grid.columns,
            "rows": self._grid.rows,
            "boards": [" ".join(board) for board in boards],
            "shelves": list(reversed(shelves.values())),
            "squares": [
                {"board": boards.index(board), "column": column, "row": row, "fluent": fluents.get(number)}
                for number, (board, column, row) in enumerate(self._squares)
            ],
            "pieces": [{"name": " ".join(piece), "figure": each} for piece, each in self.figures.items()],
        }

    def arrange(self, fluents: Set[str]) -> tuple[dict[int, dict[str, Any]], set[str]]:
        """The piece on each square, and the fluents that the boards do not show."""
        pieces: dict[int, dict[str, Any]] = {}
        others = set(fluents - self._square_of.keys())
        for fluent in sorted(fluents & self._piece_of.keys()):
            if self._square_of[fluent] in pieces:
                others.add(fluent)
            else:
                pieces[self._square_of[fluent]] = {"piece": self._piece_of[fluent], "fluent": fluent}
        return pieces, others

    def squares(self, fluents: Set[str]) -> set[int]:
        return {self._square_of[fluent] for fluent in fluents & self._square_of.keys()}

    def clicks(self, state: State, seat: int) -> dict[str, Clicks]:
        """By legal move: the squares that it names, or failing that, those that it changes."""
        latest, by_seat = self._latest  # the page asks again several times a second
        if latest != state:
            self._latest = _, by_seat = state, {}
        if seat not in by_seat:
            by_seat[seat] = self._find_clicks(state, seat)
        return by_seat[seat]

    def _find_clicks(self, state: State, seat: int) -> dict[str, Clicks]:
        legal = [self._game.legal_moves(state, role) for role in self._game.roles]
        named = {move: self._named(move) for move in legal[seat]}
        is_clear = all(path and all(len(each) == 1 for each in path) for path in named.values())
        effects = {} if is_clear or len(named) > _MOST_MOVES_TRIED else self._effects(state, seat, legal)
        clicks = {}
        for move, path in named.items():
            effect = effects.get(move, ())
            path = [each if len(each) == 1 else each.intersection(effect) for each in path]
            if path and all(len(each) == 1 for each in path):
                clicks[move] = Clicks(tuple(min(each) for each in path))
            else:
                is_drop = len(effect) == 1 and _symbols(move)[1:] == (self._squares[effect[0]][1],)
                clicks[move] = Clicks(effect, is_drop)
        return clicks

    def _named(self, move: str) -> list[set[int]]:
        """For each run of the move's arguments that spells a square, the squares that it could be."""
        arguments, path = _symbols(move)[1:], []
        while arguments:
            length = next((n for n in (4, 3, 2) if arguments[:n] in self._spellings), 0)
            if length:
                path.append(self._spellings[arguments[:length]])
            arguments = arguments[length or 1 :]
        return path

    def _effects(self, state: State, seat: int, legal: Sequence[Sequence[str]]) -> dict[str, tuple[int, ...]]:
        """The one square that each move changes, or the square that it leaves and the one that it reaches."""
        game, joint = self._game, [moves[0] for moves in legal]
        before, changes = game.fluents(state), {}
        for move in legal[seat]:
            joint[seat] = move
            changes[move] = before ^ game.fluents(game.next_state(state, joint))
        # What happens whichever move is made is the doing of the rules, or of another role.
        anyway = frozenset.intersection(*changes.values()) if len(changes) > 1 else frozenset()
        effects = {}
        for move, changed in changes.items():
            own = changed - anyway
            squares, reached = self.squares(own), self.squares((own - before) & self._piece_of.keys())
            if len(squares) == 1 or (len(squares) == 2 and len(reached) == 1):
                effects[move] = (*(squares - reached), *reached)
        return effects


def _symbols(move: str) -> Symbols:
    return tuple(move.replace("(", " ").replace(")", " ").split())
