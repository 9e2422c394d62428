"""Learn a game from self-play, and store the weights."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import propnet
from host.cli import options, terminal
from host.learn import DEFAULT_SECONDS, METHODS
from host.scoring import steps_needed
from propnet.roles import chance_seat

if TYPE_CHECKING:
    from host.learn.training import Training

# The trial takes a small share of the training's time, however slow the game.
_GAMES_FOR_EACH_TRIAL, _FEWEST_TRIALS, _MOST_TRIALS = 20, 10, 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_game(parser)
    options.add(
        parser,
        "-o --output",
        Path,
        "FILE",
        "where the weights go; any already there are trained on (default: GAME.weights)",
    )
    parser.add_argument("--method", choices=METHODS, help="default: q if the game is small, or else ntuple")
    options.add_seconds(
        parser,
        "--seconds",
        f"stop after this long (default: {DEFAULT_SECONDS}, or less for a table; no limit with --games)",
    )
    options.add_count(parser, "--games", 10**12, "stop after this many games")
    options.add_seed(parser, default=None)
    options.add_build_budget(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from host.learn.store import needs_propnet
    from host.learn.training import train

    try:
        game = options.load_game(arguments.game, "interpreter", arguments)
    except propnet.LimitError as error:
        raise needs_propnet(error) from None
    path = arguments.output or Path(f"{game.name}.weights")
    written = _written(path)
    try:
        with terminal.progress(f"Training on {game.name}") as stage:
            training = train(
                game,
                path,
                method=arguments.method,
                seconds=arguments.seconds,
                games=arguments.games,
                seed=arguments.seed,
                progress=stage,
            )
            stage("trying the weights against random play")
            report = _report(game, path, training)
    except KeyboardInterrupt:
        if _written(path) != written:
            terminal.complain("note", f"the weights so far are in {path}; the same command trains them on")
        raise
    (terminal.print_json if arguments.json else _print)(report)
    return 0


def _written(path: Path) -> int | None:
    return path.stat().st_mtime_ns if os.path.exists(path) else None


def _report(game: propnet.Game, path: Path, training: Training) -> dict[str, Any]:
    from host.learn import store
    from host.learn.model import mean_goal
    from host.learn.store import fingerprint

    model, steps = store.read(path, game).model, steps_needed(game)
    trials = min(max(training.games // _GAMES_FOR_EACH_TRIAL, _FEWEST_TRIALS), _MOST_TRIALS)
    return {
        "game": game.name,
        "fingerprint": fingerprint(game),
        "weights": str(path),
        "method": training.method,
        "games": training.games,
        "total_games": training.total_games,
        "seconds": training.seconds,
        "trials": trials,
        "against_random": {
            role: {
                "learned": mean_goal(model, seat, trials, at_random=False, seed=0, depth_limit=steps),
                "random": mean_goal(model, seat, trials, at_random=True, seed=0, depth_limit=steps),
            }
            for seat, role in enumerate(game.roles)
            if seat != chance_seat(game)
        },
    }


def _print(report: dict[str, Any]) -> None:
    played = f"{report['games']:,} games in {report['seconds']:.1f} s"
    if report["total_games"] > report["games"]:
        played += f", which makes {report['total_games']:,}"
    rows = [
        ("game", report["game"]),
        ("method", METHODS[report["method"]]),
        ("self-play", played),
        ("player", f"learned:weights={report['weights']}"),
    ]
    table = terminal.table("role", "learned", "random")
    for role, goals in report["against_random"].items():
        table.add_row(terminal.plain(role), f"{goals['learned']:.1f}", f"{goals['random']:.1f}")
    screen = terminal.console()
    screen.print(terminal.facts(rows))
    screen.print(f"\nMean goal in {report['trials']:,} games, with any other roles at random:")
    screen.print(table)
