"""What a user's own algorithm gets: single steps, arrays of states, and steered playouts beside uniform ones.

python benchmarks/own_algorithms.py [GAME ...]
"""

import argparse
import random
import time
from collections.abc import Callable

import numpy as np

import propnet
from host import seated
from host.cli.terminal import short_number

_SECONDS, _ROUNDS, _ARRAY = 0.3, 3, 8192


def rate(work: Callable[[], float]) -> float:
    """The best of a few rounds. `work` returns how much it did."""
    work()
    rates = []
    for _ in range(_ROUNDS):
        done, started = 0.0, time.process_time()
        while (took := time.process_time() - started) < _SECONDS:
            done += work()
        rates.append(done / took)
    return max(rates)


def material(game: propnet.Game, state: propnet.State, role: str) -> float:
    return min(sum(role in fluent for fluent in game.fluents(state)), 100)


def measure(game: propnet.Game) -> dict[str, str]:
    batch, start, choose = game.batch, game.initial_state, random.Random(1).choice
    weights = np.exp(np.random.default_rng(1).normal(0, 0.7, (len(batch.roles), len(batch.moves))))

    def single_steps() -> int:
        state, steps = start, 0
        while not game.is_terminal(state):
            state = game.next_state(state, [choose(game.legal_moves(state, role)) for role in game.roles])
            steps += 1
        return steps

    def array_steps() -> int:
        states = batch.initial(_ARRAY)
        for _ in range(4):
            states = batch.next_states(states, batch.legal(states).argmax(axis=2))
        return 4 * _ARRAY

    def alpha_beta() -> int:
        with seated(game, ["alphabeta:time=0.3,eval=__main__:material"], seed=1) as players:
            analysis = players[0].choose(start, game.roles[0]).analysis
        return analysis.nodes if analysis else 0

    uniform = rate(lambda: game.playouts(start, 100_000).count)
    count = max(int(uniform / 30), 1)

    def share(**options: object) -> str:
        return f"{rate(lambda: batch.playouts(start, count, **options).count) / uniform:.2f}"  # type: ignore[arg-type]

    return {
        "single steps a second": short_number(rate(single_steps)),
        "`alphabeta` nodes a second, with an evaluation": short_number(rate(alpha_beta)),
        "steps a second on arrays, with masks": short_number(rate(array_steps)),
        "uniform playouts a second": short_number(uniform),
        "share of that: with weights": share(weights=weights),
        'with weights and `statistics="total"`': share(weights=weights, statistics="total"),
        'with weights and `statistics="per_state"`': share(weights=weights, statistics="per_state"),
        "with `each_game`": share(each_game=True),
        "with `record`": share(record=True),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "games", nargs="*", default=["connect_four", "breakthrough", "reversi"], metavar="GAME"
    )
    games = [propnet.load(name, engine="jit") for name in parser.parse_args().games]
    columns = list(map(measure, games))
    print(f"| | {' | '.join(game.name for game in games)} |\n|---|{'--:|' * len(games)}")
    for row in columns[0]:
        print(f"| {row} | {' | '.join(column[row] for column in columns)} |")


if __name__ == "__main__":
    main()
