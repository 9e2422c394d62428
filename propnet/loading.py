"""From a name, a path or a text to a `Game`."""

import difflib
import functools
import os
from pathlib import Path

import gdl_games
from propnet.auto import Auto
from propnet.build.budget import MEGABYTES, SECONDS, Budget
from propnet.build.build import Build, Progress
from propnet.engines import STAGES, Engines
from propnet.errors import ArgumentError, SheetError
from propnet.game import Game
from propnet.gdl.source import Source

ENGINES = tuple(STAGES)


def load(
    game: str | os.PathLike[str],
    *,
    engine: str = "auto",
    build_seconds: float = SECONDS,
    build_megabytes: float = MEGABYTES,
    progress: Progress | None = None,
) -> Game:
    """Load a bundled game by name, or a rule sheet by path.

    `auto` is usable within seconds, and moves to faster engines as they become ready; `jit` waits for
    the fastest. A stage of the build that passes `build_seconds` or `build_megabytes` is stopped.
    `progress` is called with a few words on each stage that has to be waited for.
    """
    if not isinstance(game, str | os.PathLike) or "\0" in str(game):
        raise ArgumentError(f"expected a bundled game's name or a path, not {game!r}")
    path = path_of(game)
    if "(role" in str(game).lower() and not os.path.lexists(path):
        raise SheetError("this is a rule sheet's text, not a name or a path; load it with propnet.loads")
    if str(game) == path.stem and not os.path.lexists(path):
        close = difflib.get_close_matches(path.stem.lower(), gdl_games.names(), 1)
        hint = (
            f"did you mean {close[0]}?" if close else f"the bundled games are {', '.join(gdl_games.names())}"
        )
        raise SheetError(f"{game}: no such file or bundled game; {hint}")
    return _load(path.stem, Source.from_file(path), engine, Budget(build_seconds, build_megabytes), progress)


def loads(
    text: str,
    *,
    name: str = "<string>",
    engine: str = "auto",
    build_seconds: float = SECONDS,
    build_megabytes: float = MEGABYTES,
    progress: Progress | None = None,
) -> Game:
    """Load a rule sheet from its text. Messages call it `name`. The other options are those of `load`."""
    if not isinstance(text, str):
        raise ArgumentError(f"expected a rule sheet's text, not a {type(text).__name__}")
    source = Source.from_text(str(name), text)
    return _load(source.name, source, engine, Budget(build_seconds, build_megabytes), progress)


def path_of(game: str | os.PathLike[str]) -> Path:
    return gdl_games.path(str(game)) if game in gdl_games.names() else Path(game)


def _load(name: str, source: Source, engine: str, budget: Budget, progress: Progress | None = None) -> Game:
    if engine not in ENGINES:
        raise ArgumentError(f"there is no engine {engine!r}; the engines are {', '.join(ENGINES)}")
    build = Build(source, budget)
    engines = Auto(name, build) if engine == "auto" else Engines(name, build, engine)
    try:
        engines.open(progress)
    except BaseException:
        build.stop()
        raise
    return Game(engines, functools.partial(_load, name, source, engine, budget))
