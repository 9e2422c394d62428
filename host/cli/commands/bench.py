"""Measure random playouts a second from a game's first position."""

import argparse
import time
from dataclasses import asdict, dataclass

import propnet
from host.cli import options, terminal
from host.search.budget import Budget
from propnet.playouts import MOST_THREADS

# A round is long enough to hide the cost of a call, and short enough to keep to the time asked for.
_ROUNDS = 5
_MOST_GROWTH = 16


@dataclass(frozen=True)
class _Measurement:
    engine: str
    threads: int
    load_seconds: float
    playouts: int
    cut: int
    seconds: float
    playouts_per_second: float
    steps_per_second: float
    search_playouts_per_second: float | None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_game(parser)
    options.add_build_budget(parser)
    engines = [engine for engine in propnet.ENGINES if engine != "auto"]
    parser.add_argument(
        "--engine", nargs="+", choices=engines, default=engines, help="one or more (default: all)"
    )
    options.add_count(
        parser,
        "--threads",
        MOST_THREADS,
        "one or more numbers of threads (default: 1)",
        nargs="+",
        default=[1],
    )
    options.add_seconds(parser, "--seconds", "for each measurement", 1.0)
    parser.add_argument("--search", action="store_true", help="also measure the rate inside tree search")
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    # The first load would otherwise be charged for the imports.
    import propnet.engines.net  # noqa: F401

    measurements: list[_Measurement] = []
    for engine in arguments.engine:
        started = time.perf_counter()
        game = options.load_game(arguments.game, engine, arguments, warn=not measurements)
        load_seconds = time.perf_counter() - started
        for threads in arguments.threads:
            with terminal.progress(f"Timing {engine}, threads={threads}"):
                measurements.append(_measure(game, threads, load_seconds, arguments))
    if arguments.json:
        terminal.print_json({"game": game.name, "measurements": list(map(asdict, measurements))})
    else:
        _print(game, measurements)
    return 0


def _measure(
    game: propnet.Game, threads: int, load_seconds: float, arguments: argparse.Namespace
) -> _Measurement:
    count = _round_size(game, threads, arguments.seconds / _ROUNDS)
    playouts = cut = 0
    steps = seconds = 0.0
    started = time.perf_counter()
    while seconds < arguments.seconds:
        result = game.playouts(game.initial_state, count, threads=threads)
        seconds = time.perf_counter() - started
        playouts += result.count
        cut += result.cut
        steps += result.mean_length * result.count
    in_search = _search_rate(game, threads, arguments.seconds) if arguments.search else None
    rates = playouts / seconds, steps / seconds, in_search
    return _Measurement(game.engine, threads, load_seconds, playouts, cut, seconds, *rates)


def _round_size(game: propnet.Game, threads: int, seconds: float) -> int:
    """Warm the engine up, and return a number of playouts that takes about `seconds`."""
    game.playouts(game.initial_state, 1)
    count = lanes = 1 if game.engine == "logic" else game.packed.lanes * threads
    while True:
        started = time.perf_counter()
        game.playouts(game.initial_state, count, threads=threads)
        growth = seconds / (time.perf_counter() - started)
        if growth < _MOST_GROWTH:
            return max(round(count * growth / lanes), 1) * lanes
        count *= _MOST_GROWTH // 2


def _search_rate(game: propnet.Game, threads: int, seconds: float) -> float:
    from host.search.mcts import Search
    from host.search.settings import SearchSettings
    from host.search.source import CpuSource

    search = Search(
        game, CpuSource(game, threads=threads), plan=False, settings=SearchSettings(learning_share=0)
    )
    return search.run(game.initial_state, Budget(seconds=seconds)).playouts_per_second


def _print(game: propnet.Game, measurements: list[_Measurement]) -> None:
    searched = measurements[0].search_playouts_per_second is not None
    headings = ["threads", "load", "playouts/s", "steps/s", *(["in search"] if searched else [])]
    table = terminal.table("engine", *headings)
    for row in measurements:
        rates = (row.playouts_per_second, row.steps_per_second, row.search_playouts_per_second)
        shown = [terminal.short_number(rate) for rate in rates if rate is not None]
        table.add_row(row.engine, str(row.threads), f"{row.load_seconds:.2f} s", *shown)
    terminal.console().print(table)
    if cut := sum(row.cut for row in measurements):
        played = sum(row.playouts for row in measurements)
        terminal.complain(
            "warning", f"{game.name}: {cut:,} of {played:,} playouts were cut at the depth limit"
        )
