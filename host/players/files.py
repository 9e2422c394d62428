"""The user's files that a player is made of: code and weights. Finding them runs none of that code."""

import ast
import contextlib
import hashlib
import importlib.util
import os
import sysconfig
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path

from host.search.player_spec import PlayerSpec

_OURS = ("propnet", "host", "gdl_games")


def files_of(spec: PlayerSpec) -> list[Path]:
    """A module comes with those that it imports from its own folder or package."""
    code = spec.kind if spec.is_own else spec.options.get("eval")
    paths = list(_modules(code.partition(":")[0])) if code else []
    if "weights" in spec.options:
        paths.append(Path(os.path.expanduser(spec.options["weights"])))
    return [path for path in paths if path.is_file()]


def digest_of(spec: PlayerSpec) -> str | None:
    """It changes when one of the player's files does. None if it has none."""
    contents = [path.read_bytes() for path in files_of(spec)]
    return hashlib.sha256(b"\0".join(contents).replace(b"\r\n", b"\n")).hexdigest() if contents else None


def _modules(name: str) -> Iterator[Path]:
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
