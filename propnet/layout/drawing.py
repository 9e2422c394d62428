"""A state as a person sees it in a terminal: a board if the game has one, and the other fluents in a list."""

import io
import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Collection, Sequence, Set
from typing import Literal

from rich.cells import cell_len
from rich.columns import Columns
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from propnet.gdl.kif import natural_order
from propnet.layout.grid import Grid, Playable, Symbols, grid_of
from propnet.layout.pieces import dress, visible_pieces
from propnet.state import State

# A board must not scroll away behind a sheet's bookkeeping.
_MOST_FLUENTS_UNDER_A_BOARD = 24


def console(*, stderr: bool = False) -> Console:
    """A console that takes strings literally, since a sheet's symbols may look like markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def plain(text: str, style: str = "") -> Text:
    """`text` with every character that a terminal would obey, or could not show, spelt out."""
    shown = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return Text(shown.encode(encoding, "backslashreplace").decode(encoding), style)


class Pictures:
    """States as plain text and as HTML, whatever the terminal is like."""

    def __init__(self, game: Playable) -> None:
        self._plain, self._painted = (PositionArtist(game, _paper(colours)) for colours in (None, "256"))

    def text(self, state: State) -> str:
        (paper := _paper(None)).print(self._plain.draw(state))
        lines = (line.rstrip() for line in paper.export_text().splitlines())
        return textwrap.dedent("\n".join(lines)).strip("\n")

    def html(self, state: State) -> str:
        (paper := _paper("256")).print(self._painted.draw(state))
        page = paper.export_html(
            inline_styles=True, code_format='<pre style="line-height:normal">{code}</pre>'
        )
        return re.sub(r" +\n", "\n", page)


def _paper(colours: Literal["256"] | None) -> Console:
    return Console(
        file=io.StringIO(), width=100, color_system=colours, no_color=False, record=True, force_jupyter=False
    )


class PositionArtist:
    def __init__(self, game: Playable, screen: Console) -> None:
        self._game = game
        grid, initial = grid_of(game), game.fluents(game.initial_state)
        self._board = None if grid is None else BoardArtist(grid, game.roles, initial, screen)

    def draw(self, state: State, *, since: State | None = None) -> RenderableType:
        """Draw `state`, and light up what differs from `since`."""
        fluents = self._game.fluents(state)
        changed = frozenset() if since is None else fluents ^ self._game.fluents(since)
        if self._board is None:
            return Padding(_list(fluents, changed, len(fluents)), (1, 2), expand=False)
        board, others = self._board.draw(fluents, changed)
        return Padding(
            Group(board, _list(others, changed, _MOST_FLUENTS_UNDER_A_BOARD)), (1, 2), expand=False
        )


def _list(fluents: Set[str], changed: Set[str], most: int) -> RenderableType:
    shown = sorted(fluents, key=lambda fluent: (fluent not in changed, natural_order(fluent)))[:most]
    entries = [
        plain(f, "" if f in changed or not changed else "dim") for f in sorted(shown, key=natural_order)
    ]
    if len(fluents) > most:
        entries.append(plain(f"and {len(fluents) - most:,} more", "dim"))
    return Columns(entries, padding=(0, 2))


# From the 256-colour palette, which themes leave alone. All of them show on the board's grey.
_COLOURS = {
    "black": "grey0", "white": "grey100", "red": "red3", "blue": "blue3", "green": "dark_green",
    "yellow": "yellow1", "orange": "orange1", "purple": "purple4", "magenta": "magenta3", "teal": "cyan1",
}  # fmt: skip
_SQUARE, _CHANGED_SQUARE = "on grey58", "on grey74"

_Square = tuple[Symbols, str, str]


class BoardArtist:
    def __init__(self, grid: Grid, roles: Sequence[str], initial: Collection[str], screen: Console) -> None:
        self._grid = grid
        places = grid.placements
        self._painted = screen.color_system in ("256", "truecolor") and not screen.no_color
        unicode = not screen.options.ascii_only
        self._dot = "·" if unicode else "."
        self._looks = dress(visible_pieces(grid, roles, initial), roles, discs=self._painted and unicode)
        self._squares = {(place.board, place.column, place.row) for place in places.values()}
        self._boards = {board for board, _, _ in self._squares}
        self._shelves = _shelve(self._boards)
        labels = (*grid.columns, *(look.label for look in self._looks.values()))
        self._width = max(cell_len(plain(label).plain) for label in labels) + 2

    def draw(self, fluents: Set[str], changed: Set[str]) -> tuple[RenderableType, set[str]]:
        """Return the boards with their key, and the fluents that they do not show."""
        places = self._grid.placements
        stacks: dict[_Square, list[str]] = defaultdict(list)
        for fluent in sorted(fluents & places.keys()):
            place = places[fluent]
            if place.piece in self._looks:
                stacks[place.board, place.column, place.row].append(fluent)
        covered = {fluent for stack in stacks.values() for fluent in stack[1:]}
        tops = {square: places[stack[0]].piece for square, stack in stacks.items()}
        lit = {(at.board, at.column, at.row) for fluent in changed if (at := places.get(fluent))}
        parts: list[RenderableType] = [
            Columns([self._board(board, tops, lit) for board in shelf], padding=(1, 3))
            for shelf in self._shelves
        ]
        if key := self._key(set(tops.values())):
            parts.append(key)
        return Group(*parts), set(fluents - places.keys()) | covered

    def _board(self, board: Symbols, tops: dict[_Square, Symbols], lit: Set[_Square]) -> Text:
        margin = max(map(len, self._grid.rows)) + 1
        lines = [plain(" " * margin + " ".join(board), "dim")] if len(self._boards) > 1 else []
        for row in reversed(self._grid.rows):
            line = Text.assemble(plain(f"{row} ".rjust(margin), "dim"))
            for column in self._grid.columns:
                square = board, column, row
                if square in self._squares:
                    line += self._square(tops.get(square), _CHANGED_SQUARE if square in lit else _SQUARE)
                else:
                    line += " " * self._width
            lines.append(line)
        names = "".join(column.center(self._width) for column in self._grid.columns)
        lines.append(plain(" " * margin + names, "dim"))
        return Text("\n", no_wrap=True).join(lines)

    def _square(self, piece: Symbols | None, background: str) -> Text:
        if piece is None:
            text = Text(self._dot, f"grey35 {background}" if self._painted else "dim")
        else:
            look = self._looks[piece]
            colour = _COLOURS[look.colour or "black"]
            text = plain(look.label, f"bold {colour} {background}" if self._painted else "bold")
        text.align("center", self._width)
        return text

    def _key(self, pieces: Set[Symbols]) -> Text:
        return Text("  ").join(
            Text.assemble(self._square(piece, _SQUARE), " " * self._painted, plain(" ".join(piece), "dim"))
            for piece in sorted(pieces)
            if piece and self._looks[piece].label != " ".join(piece)
        )


def _shelve(boards: Collection[Symbols]) -> list[list[Symbols]]:
    """Put boards side by side, or in rows where they have a column and a row of their own."""
    shelves: dict[Symbols, list[Symbols]] = defaultdict(list)
    for board in sorted(boards, key=lambda board: natural_order(" ".join(board))):
        shelves[board[2:]].append(board)
    return list(reversed(shelves.values()))
