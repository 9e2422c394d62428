"""How the page draws each kind of piece, and marks each role."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from host.layout.grid import Symbols
from host.layout.pieces import Look, dress, owner_colours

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
