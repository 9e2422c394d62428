"""Compare an accelerator with the software: measured on a port, or else projected from a routed design."""

from __future__ import annotations

import argparse
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import propnet
from host.cli import hardware, options, terminal
from propnet.sim.simulators import fastest

if TYPE_CHECKING:
    from host.board.connection import Rate

_BASELINES = ("scalar", "jit")


@dataclass(frozen=True)
class _Hardware:
    label: str
    kind: str
    rate: Rate
    details: dict[str, object]
    method: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_game(parser)
    hardware.add_port(parser, "measure the board there, instead of projecting")
    options.add_seconds(parser, "--seconds", "for each measurement", 2.0)
    hardware.add_build(parser, default_board="ulx3s-85f")
    hardware.add_simulator(parser)
    options.add_build_budget(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from host.board.connection import engine_rate

    game = options.load_game(arguments.game, "interpreter", arguments)
    found = _measured(game, arguments) if arguments.port else _projected(game, arguments)
    software = {}
    for engine in _BASELINES:
        baseline = options.load_game(arguments.game, engine, arguments, warn=False)
        with terminal.progress(f"Timing {engine}"):
            software[engine] = engine_rate(baseline, arguments.seconds)
    ratios = {
        name: found.rate.playouts_per_second / rate.playouts_per_second for name, rate in software.items()
    }
    if arguments.json:
        terminal.print_json(
            {
                "game": game.name,
                "hardware": {"kind": found.kind, **asdict(found.rate), **found.details},
                "software": {engine: asdict(rate) for engine, rate in software.items()},
                "ratios": ratios,
            }
        )
    else:
        _print(found, software, ratios)
    return 0


def _measured(game: propnet.Game, arguments: argparse.Namespace) -> _Hardware:
    from host.board.connection import board_rate

    with hardware.connected(game, arguments) as board, terminal.progress(f"Timing {board.name}"):
        mean_length = game.playouts(game.initial_state, game.packed.lanes).mean_length
        rate, identity = board_rate(board, mean_length, arguments.seconds), board.identity
    details = {"port": board.name, "cores": identity.cores, "clock": identity.clock}
    if not identity.clock:
        method = f"{board.name} is a virtual board, so this is the speed of a simulator, not of any chip."
        return _Hardware("virtual board", "virtual", rate, details, method)
    method = f"Measured on {board.name}, with {identity.cores} cores at {identity.clock / 1e6:g} MHz."
    return _Hardware("board", "measurement", rate, details, method)


def _projected(game: propnet.Game, arguments: argparse.Namespace) -> _Hardware:
    from host.board.connection import Rate
    from propnet.hdl.chip.boards import board_named
    from propnet.hdl.chip.builder import design_of
    from propnet.sim.bench import Bench, one_core_of, throughput

    board, blueprint = board_named(arguments.board), hardware.blueprint_of(game)
    manifest, _ = hardware.built_unless_there(blueprint, board, arguments)
    design, simulator = design_of(manifest, blueprint), arguments.simulator or fastest()
    bench = Bench(one_core_of(design), hardware.simulated(one_core_of(design), simulator))
    with terminal.progress(f"Counting steps a cycle with {simulator}"):
        speed = throughput(design, bench)
    playouts = design.clock * speed.playouts_per_job / speed.cycles_per_job
    details = {"steps_per_cycle": speed.steps_per_cycle, **asdict(speed), "build": manifest.as_json()}
    method = (
        f"This is a projection; no board was used. The routed design for {board.name} meets "
        f"{design.clock / 1e6:g} MHz, and in simulation its cores ({design.cores}) make "
        f"{speed.steps_per_cycle:.2f} steps a cycle, in jobs of {speed.playouts_per_job:,} playouts. "
        f"The line, at {manifest.baud:,} baud, {'is the limit' if speed.bound_by_line else 'keeps up'}."
    )
    rate = Rate(playouts, playouts * speed.mean_length)
    return _Hardware(f"{board.name}, projected", "projection", rate, details, method)


def _print(found: _Hardware, software: dict[str, Rate], ratios: dict[str, float]) -> None:
    headings = ("playouts/s", "steps/s", f"{'projected ' * (found.kind == 'projection')}speed-up")
    table = terminal.table("", *headings)
    rows = [(found.label, found.rate, "")]
    for engine, rate in software.items():
        verdict = f"{terminal.short_number(ratios[engine])} times" + " (slower)" * (ratios[engine] < 1)
        rows.append((f"{engine}, one thread", rate, verdict))
    for label, rate, verdict in rows:
        table.add_row(label, *map(terminal.short_number, asdict(rate).values()), verdict)
    screen = terminal.console()
    screen.print(table)
    screen.print()
    screen.print(terminal.plain(found.method))
