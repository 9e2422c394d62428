"""A fast reasoner for the Game Description Language. Start with `load`."""

from typing import TYPE_CHECKING

from propnet.errors import ArgumentError, Error, IllegalMoveError, LimitError, RuleError, SheetError
from propnet.support.exports import lazily

if TYPE_CHECKING:
    from propnet.game import ENGINES, Game, load, loads
    from propnet.playouts import Playouts
    from propnet.state import State

__version__ = "0.1.0"
__all__ = [
    "ENGINES",
    "ArgumentError",
    "Error",
    "Game",
    "IllegalMoveError",
    "LimitError",
    "Playouts",
    "RuleError",
    "SheetError",
    "State",
    "load",
    "loads",
]

if not TYPE_CHECKING:  # or a type checker would accept any name
    __getattr__, __dir__ = lazily(
        __name__, {"game": "ENGINES Game load loads", "playouts": "Playouts", "state": "State"}
    )
