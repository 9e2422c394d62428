"""Report on a game's balance, length, depth and suspense, or compare two games."""

import argparse
import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

import propnet
from host.cli import options, terminal
from host.imports import needing
from host.study import FEWEST_PLAYOUTS, MOST_PLAYOUTS, SECONDS_PER_EFFORT, StudySettings
from host.study.results import Report
from propnet.support import outputs

_LEAST_EFFORT, _MOST_EFFORT = 0.01, 100
_BUILD_SECONDS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_game(parser)
    parser.add_argument("other", nargs="?", metavar="OTHER", help="a second game, to show beside the first")
    options.add(
        parser,
        "-o --output",
        Path,
        "FILE",
        "where the HTML report goes (default: GAME-study.html, or nowhere with --json)",
    )
    options.add(
        parser,
        "--effort",
        _effort,
        "X",
        "play this many times the usual number of matches; 4 halves the intervals (default: 1)",
        default=StudySettings.effort,
    )
    options.add_count(
        parser,
        "--playouts",
        MOST_PLAYOUTS,
        "what a skilled player spends on a move (default: from 256 to 16,384, by the game's size)",
        least=FEWEST_PLAYOUTS,
    )
    options.add_seconds(
        parser,
        "--seconds",
        f"stop a study after this long (default: {SECONDS_PER_EFFORT:g}, times any effort over 1)",
    )
    options.add_depth_limit(parser, otherwise=options.AS_NEEDED)
    options.add_seed(parser, default=StudySettings.seed)
    options.add_build_budget(parser)
    parser.set_defaults(build_seconds=_BUILD_SECONDS)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    with needing("study", "propnet study"):
        from host.study.inquiry import study
        from host.study.report.page import page

    names = [name for name in (arguments.game, arguments.other) if name is not None]
    games = [options.load_game(name, "auto", arguments) for name in names]
    if len({game.name for game in games}) < len(games):
        for game, name in zip(games, ("first", "second"), strict=True):
            game.name = f"{game.name} ({name})"
    output = arguments.output
    if not (output or arguments.json):
        output = Path("-".join(Path(name).stem for name in names) + "-study.html")
    options.check_output(output, "the report", *names)
    settings = StudySettings(
        effort=arguments.effort,
        playouts=arguments.playouts,
        seconds=arguments.seconds or SECONDS_PER_EFFORT * max(arguments.effort, 1),
        depth_limit=arguments.depth_limit,
        seed=arguments.seed,
    )
    with _progress_bar() as progress:
        try:
            report = study(games, settings, progress)
        except propnet.RuleError as error:
            raise propnet.RuleError(f"{error}\n`propnet check` shows a short way to such a state.") from None
        progress("drawing the report", 1)
        html = page(report) if output else ""
    for each in report.studies:
        if each.cut_short:
            terminal.complain(
                "note", f"{each.game}: time ran out in {', '.join(each.cut_short)}; see --seconds"
            )
    if arguments.json:
        terminal.print_json(msgspec.to_builtins(report))
    else:
        _summarise(report)
    if output:
        outputs.write(output, "the report", html.encode(errors="replace"))
        terminal.console(stderr=arguments.json).print(
            terminal.plain(f"The report is in {output}"), soft_wrap=True
        )
    return 0


def _effort(text: str) -> float:
    with contextlib.suppress(ValueError):
        if _LEAST_EFFORT <= float(text) <= _MOST_EFFORT:
            return float(text)
    raise argparse.ArgumentTypeError(
        f"expected a number from {_LEAST_EFFORT} to {_MOST_EFFORT}, not {text!r}"
    )


@contextlib.contextmanager
def _progress_bar() -> Iterator[Callable[[str, float], None]]:
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    screen = terminal.console(stderr=True)
    columns = (
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task("", total=1)
        yield lambda doing, done: bar.update(task, description=terminal.plain(doing).plain, completed=done)


def _summarise(report: Report) -> None:
    from host.study.report.findings import findings

    screen = terminal.console()
    for study in report.studies:
        screen.print(terminal.plain(study.game, "bold"))
        screen.print(terminal.facts((topic.lower(), sentence) for topic, sentence in findings(study).items()))
        screen.print()
