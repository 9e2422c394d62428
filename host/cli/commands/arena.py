"""Play many matches between players, store them, and say who is stronger."""

from __future__ import annotations

import argparse
import contextlib
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import propnet
from host.arena.plan import ArenaPlan, PlannedGame, check, code_of, labels
from host.cli import options, terminal
from host.players.documents import as_text
from host.players.record import Record
from host.players.specs import GameSpec
from propnet.playouts import DEPTH_LIMIT
from propnet.roles import player_roles

if TYPE_CHECKING:
    from host.arena.results import Result
    from host.arena.run import Workers
    from host.arena.schedule import Fixtures
    from host.arena.store import Store

_UNFOLDED_WIDTH = 1000  # in a file, a player's name should stay on one line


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
    from host.arena.schedule import Fixtures
    from host.arena.store import Store, claimed

    if not (arguments.games or arguments.players):
        store = Store(arguments.store)
        for name in store.plan.changed_players(code_of(list(store.plan.code or ()))):
            terminal.complain(
                "warning", f"{name} has changed, so these results are of its old code or weights"
            )
        return _report(store, store.results(), arguments)
    if not (arguments.games and arguments.players):
        raise propnet.ArgumentError("name games and then players, as in: propnet arena nim -p mcts random")
    sheets, plan = _planned(arguments)
    with claimed(arguments.store, plan) as store:
        results = store.results()
        schedule = Fixtures(plan, arguments.rounds, results)
        if results:
            terminal.complain(
                "note", f"{store.folder} has {schedule.played_before:,} of the {schedule.total:,} matches"
            )
        if schedule.played_before < schedule.total:
            results += _play(store, sheets, schedule, arguments)
    return _report(store, results, arguments)


def _planned(arguments: argparse.Namespace) -> tuple[list[GameSpec], ArenaPlan]:
    from host.arena.store import depth_limit_in

    sheets, games = [], []
    for name in arguments.games:
        game = options.load_game(name, "logic")
        for spec in arguments.players:
            spec.check_fits(game)
        sheets.append(GameSpec(as_text(game.name), game.text, **options.for_loading(arguments)))
        games.append(PlannedGame.of(sheets[-1].name, sheets[-1].text, len(player_roles(game))))
    plan = ArenaPlan(
        games=tuple(games),
        players=labels(arguments.players),
        pairing=arguments.pairing,
        clocks=options.clocks(arguments, arguments.players),
        seed=arguments.seed,
        depth_limit=arguments.depth_limit or depth_limit_in(arguments.store),
        engine=arguments.engine,
        code=code_of(labels(arguments.players)),
    )
    check(plan, arguments.players)
    if any(spec.is_remote for spec in arguments.players):
        from host.players.remote import check_clocks

        check_clocks(plan.clocks)
    return sheets, plan


def _play(
    store: Store, sheets: list[GameSpec], schedule: Fixtures, arguments: argparse.Namespace
) -> list[Result]:
    from host.arena.run import ArenaRun, settled

    results: list[Result] = []
    with _workers(arguments) as workers, terminal.progress("Arena") as stage:
        built = []
        for sheet in sheets:
            stage(f"building {sheet.name}")
            built.append(settled(sheet))
        stage("preparing the players (the first run compiles the search)")
        matches = ArenaRun(store, built, arguments.players, workers)
        matches.vet_players()
        stage(f"{schedule.played_before:,} of {schedule.total:,} matches played")
        for record, result in matches.play(schedule):
            results.append(result)
            _warn_of_faults(record, store.path_of(result.fixture))
            stage(f"{schedule.played_before + len(results):,} of {schedule.total:,} matches played")
    return results


def _workers(arguments: argparse.Namespace) -> contextlib.AbstractContextManager[Workers]:
    from host.arena import run

    if arguments.scheduler:
        return run.cluster(arguments.scheduler, arguments.jobs)
    # A match's players think one at a time.
    threads = max(spec.options.get("threads", 1) for spec in arguments.players)
    return run.local(arguments.jobs or max(options.usable_cores() // threads, 1))


def _warn_of_faults(record: Record, path: Path) -> None:
    for fault in record.faults:
        player = record.players[record.roles.index(fault.role)]
        terminal.complain(
            "warning", f"{path}: {player} forfeits at step {fault.step} ({fault.kind}): {fault.detail}"
        )
    if record.error:
        terminal.complain("warning", f"{path}: not scored: {record.error}")


def _report(store: Store, results: list[Result], arguments: argparse.Namespace) -> int:
    from host.arena.standings import standings
    from host.cli.standings import draw_standings

    table = standings(store.plan, results)
    if arguments.json:
        terminal.print_json({"store": str(store.folder), **asdict(table)})
        return 0
    screen = terminal.console()
    if not screen.is_terminal:
        screen.width = _UNFOLDED_WIDTH
    screen.print(draw_standings(table))
    if results:
        example = shlex.quote(str(store.path_of(min(result.fixture for result in results))))
        screen.print(terminal.plain(f"To see one: propnet play --replay {example}", "dim"), soft_wrap=True)
    return 0
