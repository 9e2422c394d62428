"""Play many matches between players, store them, and say who is stronger."""

from __future__ import annotations

import argparse
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import propnet
from host.cli import options, terminal
from propnet.playouts import DEPTH_LIMIT

if TYPE_CHECKING:
    from host.arena.report import ArenaReport

_UNFOLDED_WIDTH = 1000  # in a file, a player's name should stay on one line
_PASSED_ON = (
    "store",
    "rounds",
    "pairing",
    "random_openings",
    "start_clock",
    "play_clock",
    "seed",
    "depth_limit",
    "jobs",
    "scheduler",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "games", nargs="*", metavar="GAME", help=f"{options.GAME_HELP}; with none, report on the store"
    )
    options.add(parser, "-p --players", options.player, "PLAYER", options.ANY_PROGRAM, nargs="+")
    options.add_count(
        parser,
        "--rounds",
        1_000_000,
        "in a round, each pairing plays each game once in each rotation of seats",
        default=5,
    )
    parser.add_argument(
        "--pairing",
        choices=("round-robin", "informative"),
        default="round-robin",
        help="every pairing in each round, or only the one that would teach the ratings most "
        "(default: %(default)s)",
    )
    options.add(
        parser,
        "--store",
        Path,
        "FOLDER",
        "where matches are kept; a run that is there already resumes",
        default=Path("arena"),
    )
    openings = parser.add_mutually_exclusive_group()
    options.add(
        openings,
        "--openings",
        Path,
        "FILE",
        "for each game, a file with an opening on each line; a round plays one",
        nargs="+",
    )
    options.add_count(
        openings,
        "--random-openings",
        DEPTH_LIMIT,
        "start each round with so many random steps",
        least=0,
        default=0,
    )
    options.add(parser, "--csv", Path, "FILE", "write the standings there")
    options.add(parser, "--matches-csv", Path, "FILE", "write a row there for each player in each match")
    options.add(
        parser, "--plot", Path, "FILE", "draw the scores and their intervals there, as SVG, PDF or PNG"
    )
    options.add_clocks(parser, "each player's")
    options.add_count(
        parser,
        "--jobs",
        10_000,
        "matches at a time (default: as many as the cores, or the cluster, have room for)",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="play on the Dask cluster there")
    options.add_depth_limit(parser, otherwise=f"{DEPTH_LIMIT}, or that of the stored run")
    options.add_seed(parser, default=0)
    options.add_engine(parser)
    options.add_build_budget(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from host.arena.report import plot_format
    from host.arena.tournament import read_arena

    files = {"the standings": arguments.csv, "the matches": arguments.matches_csv, "the plot": arguments.plot}
    named = [path.resolve() for path in files.values() if path]
    if len(set(named)) < len(named):
        raise propnet.ArgumentError("--csv, --matches-csv and --plot each need a file of their own")
    inputs = [*(arguments.openings or ()), *(path for spec in arguments.players or () for path in spec.files)]
    for what, path in files.items():
        # A new store's folder does not exist yet.
        if path and path.parent.resolve() != arguments.store.resolve():
            options.check_output(path, what, *arguments.games, others=inputs)
    if arguments.plot:
        plot_format(arguments.plot)
    has_work = arguments.games or arguments.players
    report = _play(arguments) if has_work else read_arena(arguments.store, tell=terminal.complain)
    _show(report, arguments)
    for write, path in zip(
        (report.write_csv, report.write_matches_csv, report.plot), files.values(), strict=True
    ):
        if path:
            write(path)
    return 0


def _play(arguments: argparse.Namespace) -> ArenaReport:
    from host.arena.tournament import run_arena

    if not (arguments.games and arguments.players):
        raise propnet.ArgumentError("name games and then players, as in: propnet arena nim -p mcts random")
    if arguments.openings and len(arguments.openings) != len(arguments.games):
        raise propnet.ArgumentError("--openings takes one file for each game, in the order of the games")
    games = [options.load_game(name, "logic") for name in arguments.games]
    with terminal.progress("Arena") as stage:
        return run_arena(
            games,
            arguments.players,
            openings={game.name: path for game, path in zip(games, arguments.openings or (), strict=False)},
            progress=stage,
            tell=terminal.complain,
            **{name: getattr(arguments, name) for name in _PASSED_ON},
            **options.for_loading(arguments),
        )


def _show(report: ArenaReport, arguments: argparse.Namespace) -> None:
    from host.cli.standings import draw_standings

    if arguments.json:
        terminal.print_json({"store": str(arguments.store), **asdict(report.standings)})
        return
    screen = terminal.console()
    if not screen.is_terminal:
        screen.width = _UNFOLDED_WIDTH
    screen.print(draw_standings(report.standings))
    if report.records:
        example = shlex.quote(str(report.records[0]))
        screen.print(terminal.plain(f"To see one: propnet play --replay {example}", "dim"), soft_wrap=True)
