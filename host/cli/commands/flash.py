"""Load a game's accelerator onto an FPGA board, building it first if need be."""

import argparse
import shlex

from host.cli import hardware, options, terminal
from propnet.hdl.wire import USUAL_BAUD


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_game(parser)
    hardware.add_build(parser)
    parser.add_argument(
        "--permanent", action="store_true", help="overwrite the board's flash chip (default: load to SRAM)"
    )
    options.add_build_budget(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from propnet.hdl.chip.boards import board_named
    from propnet.hdl.chip.toolchain import Loader

    board = board_named(arguments.board)
    loader = Loader(board, permanent=arguments.permanent)
    game = options.load_game(arguments.game, "interpreter", arguments)
    manifest, folder = hardware.built_unless_there(hardware.blueprint_of(game), board, arguments)
    with terminal.progress(f"Loading {board.name}") as stage:
        loader.load(folder / manifest.bitstream, stage)
    if arguments.json:
        terminal.print_json({**manifest.as_json(), "folder": str(folder), "permanent": arguments.permanent})
        return 0
    words = ["propnet", "speedup", arguments.game, "--port", "auto"]
    words += ["--baud", str(manifest.baud)] * (manifest.baud != USUAL_BAUD)
    place = "the flash chip" if arguments.permanent else "SRAM, until the power goes"
    rows = [*hardware.describe_build(manifest, folder), ("loaded to", place), ("next", shlex.join(words))]
    terminal.console().print(terminal.facts(rows))
    return 0
