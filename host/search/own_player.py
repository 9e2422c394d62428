"""A user's own player, named as `module:Class`."""

from __future__ import annotations

import inspect
import pkgutil
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING

from host.search.player import Player
from propnet import ArgumentError

if TYPE_CHECKING:
    from propnet import Game


def find_own(name: str) -> Callable[..., Player]:
    try:
        found: Callable[..., Player] = pkgutil.resolve_name(name)
    except Exception as error:  # importing runs the user's code
        raise ArgumentError(f"cannot load the player {name}: {describe(error)}") from error
    if not callable(found):
        raise ArgumentError(f"the player {name} is a {type(found).__name__}, not a class")
    return found


def create_own(name: str, game: Game, seed: int | None) -> Player:
    """Call the class with the game, and with `seed` if it has a parameter of that name."""
    make = find_own(name)
    try:
        player = make(game, seed=seed) if "seed" in inspect.signature(make).parameters else make(game)
    except Exception as error:
        raise ArgumentError(f"cannot make the player {name} from a game: {describe(error)}") from error
    if game.hides_information:
        if not callable(getattr(player, "choose_from", None)):
            raise ArgumentError(f"{game.name} hides information, but {name} has no method choose_from(view)")
    elif not callable(getattr(player, "choose", None)):
        raise ArgumentError(f"the player {name} has no method choose(state, role)")
    return player


def describe(error: BaseException) -> str:
    """What went wrong in a user's code, and where, in one line."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)[1:]
        if not frame.filename.startswith("<") and frame.name not in ("resolve_name", "import_module")
    ]
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
