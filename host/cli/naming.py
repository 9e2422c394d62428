"""The arguments that name players and clocks."""

import argparse
import math
import os
import sys
from collections.abc import Sequence

import propnet
from host.cli import options
from host.ggp.messages import LONGEST_CLOCK
from host.players.built_in import KINDS
from host.players.conduct import Clocks
from host.players.specs import PlayerSpec

BUILT_IN = f"{', '.join(KINDS)}, with any settings, as in mcts:time=0.5,threads=2"
ANY_PROGRAM = f"{BUILT_IN}; http://HOST:PORT for a GGP server; or module:Class for your own"


def player(text: str) -> PlayerSpec:
    try:
        return PlayerSpec.parse(text)
    except propnet.ArgumentError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def find_code_here(specs: Sequence[PlayerSpec]) -> None:
    """Let a module that the user names be in the current folder. Installed packages still come first."""
    if any(spec.imports_code for spec in specs) and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())


def add_clocks(parser: argparse.ArgumentParser, whose: str) -> None:
    parser.add_argument(
        "--start-clock",
        type=options.clock,
        default=Clocks.start,
        metavar="SECONDS",
        help=f"{whose} time to get ready (default: %(default)g)",
    )
    parser.add_argument(
        "--play-clock",
        type=options.clock,
        metavar="SECONDS",
        help=f"{whose} time for a move (default: {Clocks.play:g}, or more if a player's `time` is longer)",
    )


def clocks(arguments: argparse.Namespace, specs: Sequence[PlayerSpec]) -> Clocks:
    longest = max([Clocks.play, *(float(math.ceil(spec.options.get("time", 0))) for spec in specs)])
    return Clocks(arguments.start_clock, arguments.play_clock or min(longest, float(LONGEST_CLOCK)))
