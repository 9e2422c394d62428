"""The arguments and the steps that the hardware commands share."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import propnet
from host.cli import options, terminal
from propnet.hdl.chip.manifest import Manifest
from propnet.hdl.wire import MOST_CORES
from propnet.sim.simulators import SIMULATORS, Simulation, simulate

if TYPE_CHECKING:
    from host.board.connection import Connection
    from propnet.hdl.chip.boards import Board
    from propnet.hdl.chip.builder import BuildOptions
    from propnet.hdl.design import Blueprint, Design


def add_shape(parser: argparse.ArgumentParser, *, default_cores: str) -> None:
    options.add_count(parser, "--cores", MOST_CORES, f"playout cores (default: {default_cores})")
    options.add_count(
        parser,
        "--levels",
        1000,
        "levels of logic in a pipeline stage; fewer give more stages and a faster clock (default: 3)",
    )


def add_baud(parser: argparse.ArgumentParser) -> None:
    options.add_count(
        parser,
        "--baud",
        12_000_000,
        "the serial line's speed, which a board and its driver must agree on (default: 3000000)",
        least=9600,
    )


def add_clock(parser: argparse.ArgumentParser, description: str) -> None:
    parser.add_argument("--clock", type=_hertz, metavar="MHZ", help=description)


def add_port(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--port", help=f"{purpose}: a serial port, or `auto` to look for one")


def add_simulator(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--simulator", choices=SIMULATORS, help="(default: the fastest that is installed)")


def add_build(parser: argparse.ArgumentParser, *, default_board: str | None = None) -> None:
    described = "a name from `propnet boards`" + (" (default: %(default)s)" if default_board else "")
    parser.add_argument("--board", required=not default_board, default=default_board, help=described)
    add_shape(parser, default_cores="as many as fit and route in minutes")
    add_clock(parser, "the clock to meet (default: the chip's usual one, lowered if it is missed)")
    add_baud(parser)
    parser.add_argument("--folder", type=Path, help="the build's folder (default: build/GAME-BOARD)")


def blueprint_of(game: propnet.Game) -> Blueprint:
    from propnet.hdl.design import Blueprint

    return Blueprint(game.name, game.packed.rules)


def planned(game: propnet.Game, arguments: argparse.Namespace) -> Design:
    from propnet.hdl.design import DEFAULT_LEVELS, Design, Ring

    with terminal.progress("Planning the pipelines"):
        return Design(
            Ring(blueprint_of(game), levels=arguments.levels or DEFAULT_LEVELS), arguments.cores or 1
        )


def simulated(design: Design, simulator: str) -> Simulation:
    with terminal.progress(f"Compiling the simulation with {simulator}"):
        return simulate(design, simulator)


def connected(game: propnet.Game, arguments: argparse.Namespace) -> Connection:
    from host.board.connection import connect

    with terminal.progress("Looking for the board"):
        return connect(game, arguments.port, arguments.baud)


def built(blueprint: Blueprint, board: Board, arguments: argparse.Namespace) -> tuple[Manifest, Path]:
    from propnet.hdl.chip.builder import build

    folder = _folder(blueprint, board, arguments)
    with terminal.progress(f"Building {blueprint.name} for {board.name}") as stage:
        return build(blueprint, board, _wishes(arguments), folder, stage), folder


def built_unless_there(
    blueprint: Blueprint, board: Board, arguments: argparse.Namespace
) -> tuple[Manifest, Path]:
    from propnet.hdl.chip.builder import earlier_build

    folder = _folder(blueprint, board, arguments)
    if manifest := earlier_build(blueprint, board, _wishes(arguments), folder):
        return manifest, folder
    terminal.complain("note", f"{folder} has no such build yet; making one takes minutes")
    return built(blueprint, board, arguments)


def describe_build(manifest: Manifest, folder: Path) -> list[tuple[str, str]]:
    resources = (f"{name} {n['used']:,} of {n['available']:,}" for name, n in manifest.resources.items())
    return [
        ("bitstream", str(folder / manifest.bitstream)),
        ("fingerprint", manifest.fingerprint),
        ("cores", describe_cores(manifest.cores, manifest.phases, manifest.stages)),
        (
            "clock",
            f"{manifest.clock / 1e6:g} MHz; the routed design allows {manifest.highest_clock / 1e6:.1f}",
        ),
        ("serial line", f"{manifest.baud:,} baud"),
        ("resources", "\n".join(resources)),
    ]


def describe_cores(cores: int, phases: int, stages: int) -> str:
    return f"{cores}, with {stages} stages and up to {phases} step{'s' * (phases > 1)} a cycle each"


def _wishes(arguments: argparse.Namespace) -> BuildOptions:
    from propnet.hdl.chip.builder import BuildOptions

    return BuildOptions(arguments.cores, arguments.levels, arguments.clock, arguments.baud)


def _folder(blueprint: Blueprint, board: Board, arguments: argparse.Namespace) -> Path:
    return arguments.folder or Path("build", f"{blueprint.name}-{board.name}")


def _hertz(megahertz: str) -> float:
    try:
        if 1 <= float(megahertz) <= 1000:
            return float(megahertz) * 1e6
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected megahertz, from 1 to 1,000, not {megahertz!r}")
