"""A user's own player, named as `module:Class`, and the files that it is made of."""

import ast
import contextlib
import importlib.util
import inspect
import os
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from importlib.machinery import PathFinder
from pathlib import Path

from host.imports import describe, find
from host.search.player import Player
from propnet import ArgumentError, Game

_OURS = ("propnet", "host", "gdl_games")
_NAMED, _EMPTY = (
    (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY),
    inspect.Parameter.empty,
)


def find_own(name: str, arguments: Mapping[str, str]) -> Callable[[Game, int | None], Player]:
    """A call of the class with the game, its options, and `seed` if it has a parameter of that name."""
    make = find(name, "player", "class")
    try:
        parameters = inspect.signature(make).parameters
    except ValueError as error:
        raise ArgumentError(f"cannot make the player {name} from a game: {error}") from None
    known = [key for key, each in list(parameters.items())[1:] if each.kind in _NAMED]
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if not takes_any and (unknown := arguments.keys() - known):
        raise ArgumentError(f"{name} has no option {min(unknown)!r}; it takes {', '.join(known) or 'none'}")
    if missing := [
        key for key in known if parameters[key].default is _EMPTY and key not in {"seed", *arguments}
    ]:
        raise ArgumentError(f"{name} needs its option {missing[0]}, as in {name}:{missing[0]}=1")
    values = {
        key: text if key in parameters and _is_text(parameters[key]) else literal(text)
        for key, text in arguments.items()
    }
    return lambda game, seed: make(game, **({"seed": seed} if "seed" in parameters else {}) | values)


def _is_text(parameter: inspect.Parameter) -> bool:
    return parameter.annotation in (str, "str") or isinstance(parameter.default, str)


def literal(text: str) -> object:
    """A number, True, False or None where the text spells one, and otherwise the text."""
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


def create_own(name: str, arguments: Mapping[str, str], game: Game, seed: int | None) -> Player:
    make = find_own(name, arguments)
    try:
        player = make(game, seed)
    except Exception as error:
        raise ArgumentError(f"cannot make the player {name} from a game: {describe(error)}") from error
    if game.hides_information:
        if not callable(getattr(player, "choose_from", None)):
            raise ArgumentError(f"{game.name} hides information, but {name} has no method choose_from(view)")
    elif not callable(getattr(player, "choose", None)):
        raise ArgumentError(f"the player {name} has no method choose(state, role)")
    return player


def files_behind(name: str) -> Iterator[Path]:
    """A module, and those that it imports from its own folder or package. None of them is run."""
    package = name.partition(".")[0]
    with contextlib.suppress(ValueError):  # not a module's name
        found = importlib.util.find_spec(package) or PathFinder.find_spec(package, [os.getcwd()])
        place = found and next(iter(found.submodule_search_locations or [found.origin or ""]), "")
        if place and os.path.exists(place):  # a built-in module has no file
            yield from _imported(name, Path(place).parent)


def _imported(first: str, root: Path) -> Iterator[Path]:
    # Beside an installed package there are only libraries.
    is_installed = any(root == Path(sysconfig.get_path(kind)) for kind in ("purelib", "platlib", "stdlib"))
    names, seen = [first], set()
    for name in names:
        parts = name.split(".")
        if name in seen or parts[0] in _OURS or (is_installed and parts[0] != first.partition(".")[0]):
            continue
        seen.add(name)
        names.append(".".join(parts[:-1]) or name)
        folder = root.joinpath(*parts)
        for path, package in ((folder / "__init__.py", parts), (folder.with_suffix(".py"), parts[:-1])):
            if path.is_file():
                yield path
                names += _imports(path, package)


def _imports(path: Path, package: list[str]) -> Iterator[str]:
    with contextlib.suppress(SyntaxError, ValueError):  # importing the player will say so
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                start = package[: len(package) + 1 - node.level] if node.level else []
                module = [*start, node.module] if node.module else start
                yield from (".".join([*module, alias.name]) for alias in node.names)
