"""What each technique buys: the JIT's rate with all of them, over its rate without that one."""

import argparse
import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from propnet.circuit.from_net import rules_of
from propnet.circuit.pipeline import without
from propnet.engines.net import compile_net
from propnet.game import path_of
from propnet.gdl.goals import with_goal_for_chance
from propnet.gdl.reading import read
from propnet.gdl.source import Source
from propnet.ground.grounder import ground
from propnet.net.network import build_network

# The options that do without each.
TECHNIQUES: dict[str, dict[str, Any]] = {
    "rule splitting": {"split_rules": False},
    **{name: {"passes": without(name)} for name in ("phases", "score", "factor", "move sets", "share")},
    "scheduling": {"scheduled": False},
    "three-input gates": {"ternary": False},
    "those, and our own register allocation": {"generic": True},
}
ROUNDS, ROUND_SECONDS = 40, 0.02


def player(path: Path, *, split_rules: bool = True, **options: Any) -> Callable[[int], object]:
    sheet = with_goal_for_chance(read(Source.from_file(path))[0])
    rules = rules_of(build_network(ground(sheet, labelled=False, split_rules=split_rules)))
    packed = compile_net(path.stem, rules, **options)
    return functools.partial(packed.playouts, packed.start, seed=1)


def seconds(play: Callable[[int], object], count: int) -> float:
    started = time.process_time()
    play(count)
    return time.process_time() - started


def gains(path: Path) -> list[float]:
    players = [player(path, **options) for options in ({}, *TECHNIQUES.values())]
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
