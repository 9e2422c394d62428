"""A whole run of the arena, from its settings to its report."""

import contextlib
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, get_args

import propnet
from host.arena import run
from host.arena.openings import Opening, drawn, parsed, read_openings
from host.arena.plan import ArenaPlan, Pairing, PlannedGame, check, code_of, labels
from host.arena.report import ArenaReport
from host.arena.results import Result
from host.arena.schedule import Fixtures
from host.arena.store import Store, claimed, depth_limit_in
from host.players.conduct import Clocks
from host.players.documents import as_text
from host.players.record import Record
from host.players.specs import GameSpec, PlayerSpec, clocks_for, usable_cores
from propnet import ArgumentError, Game
from propnet.build.child import MEGABYTES, SECONDS
from propnet.errors import whole_number
from propnet.playouts import DEPTH_LIMIT
from propnet.roles import player_roles

_Path = str | os.PathLike[str]
Tell = Callable[[Literal["note", "warning"], str], None]

_log = logging.getLogger("propnet")


def _logged(severity: str, message: str) -> None:
    _log.log(logging.WARNING if severity == "warning" else logging.INFO, "%s", message)


def run_arena(
    games: Sequence[Game | _Path],
    players: Sequence[str | PlayerSpec],
    *,
    store: _Path = "arena",
    rounds: int = 5,
    pairing: Pairing = "round-robin",
    openings: Mapping[str, Sequence[str] | _Path] | None = None,
    random_openings: int = 0,
    start_clock: float = Clocks.start,
    play_clock: float | None = None,
    seed: int = 0,
    depth_limit: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    engine: str = "auto",
    build_seconds: float = SECONDS,
    build_megabytes: float = MEGABYTES,
    progress: Callable[[str], None] = lambda stage: None,
    tell: Tell = _logged,
) -> ArenaReport:
    """Play what `propnet arena` would, with the same options, or the rest of it if `store` has some already.

    >>> report = run_arena(["nim"], ["random", "flat:playouts=50"], rounds=1, engine="logic", jobs=1)
    >>> report.standings.matches
    2

    `openings` has, by a game's name, a file of them or a list such as `["(drop 4) (drop 3)", "(drop 1)"]`.
    """
    if any(isinstance(each, str) or not isinstance(each, Sequence) or not each for each in (games, players)):
        raise ArgumentError("give a list of games and a list of players, as in ['nim'], ['mcts', 'random']")
    if pairing not in get_args(Pairing) or engine not in propnet.ENGINES:
        raise ArgumentError(
            f"pairing must be one of {get_args(Pairing)}, and engine one of {propnet.ENGINES}"
        )
    specs = [each if isinstance(each, PlayerSpec) else PlayerSpec.parse(each) for each in players]
    loaded = [each if isinstance(each, Game) else propnet.load(each, engine="logic") for each in games]
    for game in loaded:
        for spec in specs:
            spec.check_fits(game)
    given, folder = _given_openings(loaded, openings or {}), Path(store)
    budget = {"build_seconds": build_seconds, "build_megabytes": build_megabytes}
    sheets = [GameSpec(as_text(game.name), game.text, engine=engine, **budget) for game in loaded]
    plan = ArenaPlan(
        games=tuple(
            PlannedGame.of(sheet.name, sheet.text, len(player_roles(game)), given.get(game.name, ()))
            for sheet, game in zip(sheets, loaded, strict=True)
        ),
        players=labels(specs),
        pairing=pairing,
        clocks=clocks_for(specs, start_clock, play_clock),
        seed=whole_number("seed", seed, 0, 2**63 - 1),
        depth_limit=whole_number("depth_limit", depth_limit or depth_limit_in(folder), 1, 1_000_000),
        engine=engine,
        code=code_of(labels(specs)),
        random_openings=whole_number("random_openings", random_openings, 0, DEPTH_LIMIT),
    )
    check(plan, specs)
    for game, planned in zip(loaded, plan.games, strict=True):
        if not planned.openings and random_openings:
            drawn(game, random_openings, seed)  # raises now, if it ever would
    rounds, jobs = (
        whole_number("rounds", rounds, 1, 1_000_000),
        jobs and whole_number("jobs", jobs, 1, 10_000),
    )

    with claimed(folder, plan) as claim:
        results = claim.results()
        schedule = Fixtures(plan, rounds, results)
        if results:
            tell("note", f"{folder} has {schedule.played_before:,} of the {schedule.total:,} matches")
        if schedule.played_before < schedule.total:
            with _workers(specs, jobs, scheduler) as workers:
                matches = run.ArenaRun(claim, _built(sheets, progress), specs, workers)
                results += _play(matches, claim, schedule, progress, tell)
    return ArenaReport(claim, results)


def read_arena(store: _Path = "arena", *, tell: Tell = _logged) -> ArenaReport:
    """The report on a store, even while a run goes on in it.

    >>> _ = run_arena(["peg_solitaire"], ["random"], rounds=2, engine="logic", jobs=1)
    >>> read_arena().standings.players[0].score.matches
    2
    """
    found = Store(Path(store))
    for name in found.plan.changed_players(code_of(list(found.plan.code or ()))):
        tell("warning", f"{name} has changed, so these results are of its old code or weights")
    return ArenaReport(found, found.results())


def _given_openings(
    games: Sequence[Game], openings: Mapping[str, Sequence[str] | _Path]
) -> dict[str, tuple[Opening, ...]]:
    by_name, found = {game.name: game for game in games}, {}
    if not isinstance(openings, Mapping) or not openings.keys() <= by_name.keys():
        raise ArgumentError(f"openings must be a dict, with keys among {', '.join(by_name)}")
    for name, given in openings.items():
        if isinstance(given, str | os.PathLike):
            found[name] = read_openings(by_name[name], Path(given))
        elif isinstance(given, Sequence) and all(isinstance(line, str) for line in given):
            found[name] = tuple(
                parsed(by_name[name], line, f"opening {n}") for n, line in enumerate(given, 1)
            )
        else:
            raise ArgumentError(
                f"the openings of {name} must be a file's path, or a list with a text for each"
            )
    return found


def _workers(
    specs: Sequence[PlayerSpec], jobs: int | None, scheduler: str | None
) -> contextlib.AbstractContextManager[run.Workers]:
    if scheduler:
        return run.cluster(scheduler, jobs)
    # A match's players think one at a time.
    threads = max(spec.options.get("threads", 1) for spec in specs)
    return run.local(jobs or max(usable_cores() // threads, 1))


def _built(sheets: Sequence[GameSpec], progress: Callable[[str], None]) -> list[GameSpec]:
    built = []
    for sheet in sheets:
        progress(f"building {sheet.name}")
        built.append(run.settled(sheet))
    return built


def _play(
    matches: run.ArenaRun, store: Store, schedule: Fixtures, progress: Callable[[str], None], tell: Tell
) -> list[Result]:
    progress("preparing the players (the first run compiles the search)")
    matches.vet_players()
    progress(f"{schedule.played_before:,} of {schedule.total:,} matches played")
    results = []
    for record, result in matches.play(schedule):
        results.append(result)
        _warn_of_faults(record, store.path_of(result.fixture), tell)
        progress(f"{schedule.played_before + len(results):,} of {schedule.total:,} matches played")
    return results


def _warn_of_faults(record: Record, path: Path, tell: Tell) -> None:
    for fault in record.faults:
        player = record.players[record.roles.index(fault.role)]
        tell("warning", f"{path}: {player} forfeits at step {fault.step} ({fault.kind}): {fault.detail}")
    if record.error:
        tell("warning", f"{path}: not scored: {record.error}")
