"""Find a rule sheet's mistakes: in its text, in its ground rules, and in a million random games."""

import argparse
import logging
from dataclasses import asdict

from host.cli import options, terminal
from propnet.build.child import BuildBudget
from propnet.lint.findings import CheckSettings, Coverage, Finding
from propnet.support.faults import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_game(parser)
    options.add_count(
        parser,
        "--playouts",
        10**12,
        f"how many random games to play (default: {CheckSettings.playouts:,})",
        default=CheckSettings.playouts,
    )
    options.add_seconds(parser, "--seconds", "stop the random games after this long", CheckSettings.seconds)
    parser.add_argument("--strict", action="store_true", help="fail on a warning too")
    options.add_depth_limit(parser, otherwise=options.AS_NEEDED)
    options.add_seed(parser, default=CheckSettings.seed)
    options.add_engine(parser)
    options.add_build_budget(parser)
    parser.set_defaults(build_seconds=CheckSettings.budget.seconds)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from propnet.lint.checker import Checker

    settings = CheckSettings(
        playouts=arguments.playouts,
        depth_limit=arguments.depth_limit or CheckSettings.depth_limit,
        longer_limit=None if arguments.depth_limit else CheckSettings.longer_limit,
        seed=arguments.seed,
        seconds=arguments.seconds,
        engine=arguments.engine,
        budget=BuildBudget(arguments.build_seconds, arguments.build_megabytes),
    )
    # The check says for itself when a game has no propnet.
    logging.getLogger("propnet").addHandler(logging.NullHandler())
    checker = Checker(arguments.game, settings)
    findings: list[Finding] = []

    def show(found: list[Finding]) -> None:
        findings.extend(found)
        for finding in () if arguments.json else found:
            terminal.complain(finding.severity, finding.message)

    show(checker.read())  # at once, since grounding may take a while
    with terminal.progress(f"Checking {checker.name}") as stage:
        found = checker.run(stage)
    show(found)

    errors, warnings = (
        sum(each.severity == severity for each in findings) for severity in ("error", "warning")
    )
    ok = not errors and not (arguments.strict and warnings)
    if arguments.json:
        listed = [asdict(finding) for finding in findings]
        terminal.print_json({"game": checker.name, "ok": ok, "findings": listed, **asdict(checker.coverage)})
    elif not any(finding.kind == "unreadable" for finding in findings):
        _summarise(checker.name, errors, warnings, checker.coverage)
    return 0 if ok else 1


def _summarise(name: str, errors: int, warnings: int, coverage: Coverage) -> None:
    verdict = (
        counted(errors, "error") if errors else f"no faults in {counted(coverage.playouts, 'random game')}"
    )
    if warnings:
        verdict += f", {counted(warnings, 'warning')}"
    colour = "red" if errors else "yellow" if warnings else "green"
    screen = terminal.console()
    screen.print(terminal.plain(f"{name}: {verdict}", f"bold {colour}"), soft_wrap=True)
    rows = []
    if coverage.states:
        searched = "all that play can reach" if coverage.exhaustive else "those nearest the start"
        rows.append(("searched", f"{counted(coverage.states, 'state')}, {searched}"))
    if coverage.mean_goals is not None:
        rows.append(("mean length", f"{coverage.mean_length:.1f} steps"))
        rows.append(
            ("mean goals", ", ".join(f"{role} {goal:.1f}" for role, goal in coverage.mean_goals.items()))
        )
    if rows:
        screen.print(terminal.facts(rows))
