"""List the supported FPGA boards, the tools that they need, and the ports where one may be."""

import argparse
import shutil

from rich.table import Column, Table

from host.cli import options, terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from host.board.ports import likely_ports
    from propnet.hdl.chip.boards import BOARDS
    from propnet.hdl.chip.toolchain import missing_tools

    ports, entries = likely_ports(), []
    table = Table("board", "", Column("logic cells", justify="right"), "to install", box=None, pad_edge=False)
    for board in BOARDS:
        tools, programmer = missing_tools(board), board.programmer.program
        has_programmer = bool(shutil.which(programmer))
        entries.append(
            {
                "name": board.name,
                "title": board.title,
                "cells": board.cells,
                "programmer": programmer,
                "missing": tools + [programmer] * (not has_programmer),
            }
        )
        wanted = ["the fpga extra"] * bool(tools) + [programmer] * (not has_programmer)
        table.add_row(board.name, board.title, f"{board.cells:,}", ", ".join(wanted) or "nothing")
    if arguments.json:
        terminal.print_json({"boards": entries, "ports": ports})
        return 0
    screen = terminal.console()
    screen.print(table)
    screen.print()
    for port, names in ports.items():
        screen.print(terminal.plain(f"{port} may be {' or '.join(names)}"))
    if not ports:
        screen.print("No such board is plugged in. `propnet sim GAME --serve` makes a virtual one.")
    return 0
