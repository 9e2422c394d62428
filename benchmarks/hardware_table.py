"""Regenerate the table of docs/hardware.md. It builds whatever FOLDER lacks, at minutes a row.

    python benchmarks/hardware_table.py [--folder FOLDER] [BOARD=GAME ...]

GAME is a bundled game or the path of a rule sheet.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from host.cli.terminal import short_number
from propnet.hdl.chip.boards import board_named

_ROWS = ("ulx3s-12f=tic_tac_toe", "icebreaker=tic_tac_toe", "tang-nano-9k=tic_tac_toe")
_HEADINGS = (
    "game",
    "board",
    "cores",
    "stages",
    "logic cells",
    "clock, MHz",
    "fastest clock allowed",
    "steps a cycle",
    "projected steps/s",
    "projected playouts/s",
    "times the scalar engine",
    "times the JIT",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", default=_ROWS, metavar="BOARD=GAME")
    parser.add_argument("--folder", type=Path, default=Path("build"))
    arguments = parser.parse_args()
    print(f"| {' | '.join(_HEADINGS)} |\n|---|---|{'--:|' * (len(_HEADINGS) - 2)}", flush=True)
    for row in arguments.rows:
        board, _, game = row.partition("=")
        folder = arguments.folder / f"{Path(game).stem}-{board}"
        command = [
            sys.executable,
            "-m",
            "host.cli",
            "speedup",
            game,
            "--board",
            board,
            "--folder",
            str(folder),
        ]
        finished = subprocess.run([*command, "--json"], stdout=subprocess.PIPE)
        if finished.returncode:
            sys.exit(finished.returncode)
        print(f"| {' | '.join(_cells(json.loads(finished.stdout)))} |", flush=True)


def _cells(report: dict[str, Any]) -> list[str]:
    hardware, build = report["hardware"], report["hardware"]["build"]
    logic = build["resources"][board_named(build["board"]).family.logic[0]]
    return [
        *(str(build[field]) for field in ("game", "board", "cores", "stages")),
        f"{logic['used']:,}",
        f"{build['clock'] / 1e6:g}",
        f"{build['highest_clock'] / 1e6:.0f}",
        f"{hardware['steps_per_cycle']:.2f}",
        short_number(hardware["steps_per_second"]),
        short_number(hardware["playouts_per_second"]),
        *map(short_number, report["ratios"].values()),
    ]


if __name__ == "__main__":
    main()
