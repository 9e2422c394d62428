"""The arguments that commands share, and the loading of the game that they name."""

from __future__ import annotations

import argparse
import logging
import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path

import propnet
from host.cli import terminal
from host.ggp.messages import LONGEST_CLOCK
from propnet.build.child import MEGABYTES, SECONDS
from propnet.game import path_of
from propnet.playouts import DEPTH_LIMIT, PLAYOUT_STEPS
from propnet.support import outputs

GAME_HELP = "a name from `propnet games`, or a rule sheet's path"
AS_NEEDED = f"{PLAYOUT_STEPS}, or {DEPTH_LIMIT} if the game needs it"


def add_game(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("game", metavar="GAME", help=GAME_HELP)


def add_engine(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--engine", choices=propnet.ENGINES, default="auto", help="what runs the rules (default: auto)"
    )


def add_build_budget(parser: argparse.ArgumentParser) -> None:
    """Hand the parsed arguments to `load_game` as its `budget`."""
    parser.add_argument(
        "--build-seconds",
        type=seconds,
        default=SECONDS,
        metavar="SECONDS",
        help="stop a stage of the game's build that takes longer (default: %(default)s)",
    )
    parser.add_argument(
        "--build-megabytes",
        type=whole_number(1, 10**9),
        default=MEGABYTES,
        metavar="MB",
        help="stop a build that takes more memory (default: %(default)s)",
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="report in JSON")


def add_seed(parser: argparse.ArgumentParser, *, default: int | None) -> None:
    parser.add_argument(
        "--seed",
        type=whole_number(0, 2**63 - 1),
        default=default,
        metavar="N",
        help=f"fixes the random choices (default: {'a new one each run' if default is None else default})",
    )


def add_depth_limit(parser: argparse.ArgumentParser, *, otherwise: str | None = None) -> None:
    """With `otherwise`, which says what the command does then, the default is None."""
    parser.add_argument(
        "--depth-limit",
        type=whole_number(1, 1_000_000),
        default=None if otherwise else DEPTH_LIMIT,
        metavar="STEPS",
        help=f"stop a game that is still going after this many steps (default: {otherwise or DEPTH_LIMIT})",
    )


def check_output(path: Path | None, what: str, *games: str, others: Iterable[Path] = ()) -> None:
    """Refuse a file that cannot be written, or that is one of the games' rule sheets or of the `others`."""
    if path is not None:
        outputs.check(path, what, [*map(path_of, games), *others])


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        try:
            if least <= int(text) <= most:
                return int(text)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"expected a whole number from {least} to {most:,}, not {text!r}")

    return convert


def seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a positive number of seconds, not {text!r}")


def clock(text: str) -> float:
    if seconds(text) > LONGEST_CLOCK:
        raise argparse.ArgumentTypeError(f"expected at most {LONGEST_CLOCK:,} seconds, not {text!r}")
    return seconds(text)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Notes(logging.Handler):
    """Tells the user what is logged, such as that a game is on a slower engine."""

    def emit(self, record: logging.LogRecord) -> None:
        cause = f": {record.exc_info[1]!r:.300}" if record.exc_info else ""
        terminal.complain("note", record.getMessage() + cause)


_NOTES = _Notes()


def show_notes() -> None:
    log = logging.getLogger("propnet")
    log.addHandler(_NOTES)
    log.setLevel(logging.INFO)


def load_game(
    name: str, engine: str, budget: argparse.Namespace | None = None, *, warn: bool = True
) -> propnet.Game:
    show_notes()
    with terminal.progress(f"Loading {name}") as stage:
        game = propnet.load(
            name,
            engine=engine,
            build_seconds=budget.build_seconds if budget else SECONDS,
            build_megabytes=budget.build_megabytes if budget else MEGABYTES,
            progress=stage,
        )
    for warning in game.warnings if warn else ():
        terminal.complain("warning", warning)
    return game
