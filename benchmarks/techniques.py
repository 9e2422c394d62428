"""What each technique buys: the JIT's rate with all of them, over its rate without that one."""

import argparse
import contextlib
import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

from propnet.batch import Batch
from propnet.build.stages import STAGES, Made
from propnet.circuit.phases import NO_PHASES
from propnet.cpu import llvm_ir
from propnet.cpu.cuts import own_inputs
from propnet.cpu.machine_code import LoadedCode
from propnet.cpu.sliced import SlicedEngine
from propnet.gdl.source import Source
from propnet.loading import path_of

TWO_INPUTS = {"cpu.cells.ternary_cuts": own_inputs}
# What to replace, in order to do without each.
TECHNIQUES: dict[str, dict[str, Any]] = {
    "rule splitting": {"ground.splitting._LONGEST_BODY": 0},
    "phases": {"circuit.phases.find_phases": lambda rules: NO_PHASES},
    "goals apart": {"circuit.score._frontier": lambda circuit, given: goal_nodes(circuit.outputs["goal"])},
    "factoring": {"circuit.optimise.factor": lambda circuit: circuit},
    "move sets": {"circuit.move_sets._MOST_MOVES": 0},
    "shared pairs": {"circuit.optimise.share": lambda circuit: circuit},
    "scheduling": {"cpu.program.schedule": lambda cells: sorted(cells.operands)},
    "three-input gates": TWO_INPUTS,
    "those, and our own register allocation": TWO_INPUTS
    | {
        "cpu.avx512.assembly": functools.partial(llvm_ir.assembly, vector_bits=512),
        "cpu.avx2.assembly": functools.partial(llvm_ir.assembly, vector_bits=256),
    },
}
ROUNDS, ROUND_SECONDS = 40, 0.02


def goal_nodes(literals: list[int]) -> list[int]:
    return sorted({literal >> 1 for literal in literals} - {0})


def player(path: Path, replaced: dict[str, Any]) -> Callable[[int], object]:
    """Built in this process and past the cache, so that the replacements take effect."""
    made: Made = {"source": Source.from_file(path)}
    with contextlib.ExitStack() as stack:
        for name, value in replaced.items():
            stack.enter_context(patch(f"propnet.{name}", value))
        for stage in ("rules", "steps", "phased", "native"):
            made[stage] = STAGES[stage].make(made)
    code, rules = LoadedCode(made["native"]), made["rules"][0]
    general = functools.partial(STAGES["general"].make, made)
    batch = Batch(
        path.stem, rules, SlicedEngine(made["steps"], lambda: made["phased"][1], general, lambda: code)
    )
    return functools.partial(batch.playouts, batch.pack([rules.vocabulary.initial_state]), seed=1)


def seconds(play: Callable[[int], object], count: int) -> float:
    started = time.process_time()
    play(count)
    return time.process_time() - started


def gains(path: Path) -> list[float]:
    players = [player(path, replaced) for replaced in ({}, *TECHNIQUES.values())]
    count = 4096
    players[0](count)
    while seconds(players[0], count) < ROUND_SECONDS:
        count *= 2
    rounds = [[seconds(play, count) for play in players] for _ in range(ROUNDS)]
    with_all, *without = map(min, zip(*rounds, strict=True))
    return [each / with_all for each in without]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "games", nargs="*", default=["connect_four", "breakthrough", "reversi"], metavar="GAME"
    )
    paths = list(map(path_of, parser.parse_args().games))
    print(f"| technique | {' | '.join(path.stem for path in paths)} |\n|---{'|--:' * len(paths)}|")
    for technique, *row in zip(TECHNIQUES, *map(gains, paths), strict=True):
        print(f"| {technique} | {' | '.join(f'{gain:.2f}' for gain in row)} |")


if __name__ == "__main__":
    main()
