"""Random playouts a second on one core: propnet's JIT, its scalar propnet, and OpenSpiel's C++ games."""

import argparse
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import matplotlib.pyplot as plt
import pyspiel

import propnet
from host.cli.terminal import short_number

# Each bundled game that OpenSpiel has, with the parameters that give the same rules.
GAMES = {
    "tic_tac_toe": "tic_tac_toe",
    "connect_four": "connect_four(columns=7,rows=6)",
    "breakthrough": "breakthrough(columns=8,rows=8)",
    "reversi": "othello",
    "nim": "nim(is_misere=False,pile_sizes=1;3;5;7)",
    "goofspiel": "goofspiel(num_cards=6,points_order=descending)",
}
JIT, SCALAR, OPEN_SPIEL = "propnet", "scalar propnet", "OpenSpiel (C++)"
COLOURS = {JIT: "#1f6fb2", SCALAR: "#9aa5ad", OPEN_SPIEL: "#d98a2b"}
ROUNDS = 5

Play = Callable[[int, int], float]  # given a count and a seed, the first role's mean goal, from 0 to 100


@dataclass
class Measurement:
    playouts: int = 0
    seconds: float = 0
    goal_sum: float = 0

    @property
    def rate(self) -> float:
        return self.playouts / self.seconds


def ours(name: str, engine: str) -> Play:
    game = propnet.load(name, engine=engine)
    return lambda count, seed: game.playouts(game.initial_state, count, seed=seed).mean_goals[0]


def open_spiel(description: str) -> Play:
    """A search of one simulation only evaluates its root, with `count` rollouts that all run in C++."""
    game = pyspiel.load_game_as_turn_based(description)

    def play(count: int, seed: int) -> float:
        rollouts = pyspiel.RandomRolloutEvaluator(count, seed)
        bot = pyspiel.MCTSBot(game, rollouts, 1.0, 1, 1000, False, seed, False)
        root = bot.mcts_search(game.new_initial_state())
        assert (root.explore_count, root.player) == (1, 0)
        return float(50 + 50 * root.total_reward)

    return play


def count_for(play: Play, seconds: float) -> int:
    count = 1
    play(count, 0)
    while True:
        started = time.perf_counter()
        play(count, 0)
        if (taken := time.perf_counter() - started) > seconds / 4:
            return max(round(count * seconds / taken), 1)
        count *= 4


def measure(name: str, seconds: float) -> dict[str, Measurement]:
    """The three take turns, so that the machine's noise falls on all alike."""
    players = {JIT: ours(name, "jit"), SCALAR: ours(name, "scalar"), OPEN_SPIEL: open_spiel(GAMES[name])}
    counts = {label: count_for(play, seconds / ROUNDS) for label, play in players.items()}
    results = {label: Measurement() for label in players}
    for seed in range(1, ROUNDS + 1):
        for label, play in players.items():
            started = time.perf_counter()
            results[label].goal_sum += counts[label] * play(counts[label], seed)
            results[label].seconds += time.perf_counter() - started
            results[label].playouts += counts[label]
    return results


def check_same_odds(name: str, a: Measurement, b: Measurement) -> None:
    means = a.goal_sum / a.playouts, b.goal_sum / b.playouts
    if abs(means[0] - means[1]) > 5 * 50 * math.sqrt(1 / a.playouts + 1 / b.playouts):
        raise SystemExit(f"{name}: the rules differ: mean goals of {means[0]:.2f} and {means[1]:.2f}")


def draw(results: dict[str, dict[str, Measurement]], path: str) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "propnet", "font.size": 9})
    figure, axes = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
    for place, (label, colour) in enumerate(COLOURS.items()):
        rates = [each[label].rate for each in results.values()]
        rows = [row + 0.27 * (place - 1) for row in range(len(rates))]
        bars = axes.barh(rows, rates, 0.25, label=label, color=colour)
        axes.bar_label(bars, list(map(short_number, rates)), padding=3, fontsize=8)
    axes.set_yticks(range(len(results)), [name.replace("_", " ") for name in results])
    axes.set(xscale="log", xlabel="random playouts a second on one core (log scale)")
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(COLOURS), frameon=False)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2, help="for each game and engine (default: 2)")
    parser.add_argument("--chart", metavar="FILE", help="also draw a chart, as .svg or .png")
    arguments = parser.parse_args()
    print(f"| game | {' | '.join(COLOURS)} | times scalar | times OpenSpiel |\n|---{'|--:' * 5}|")
    results = {}
    for name in GAMES:
        row = results[name] = measure(name, arguments.seconds)
        check_same_odds(name, row[JIT], row[OPEN_SPIEL])
        rates = [short_number(each.rate) for each in row.values()]
        ratios = [f"{row[JIT].rate / row[peer].rate:.0f}" for peer in (SCALAR, OPEN_SPIEL)]
        print(f"| {' | '.join([name, *rates, *ratios])} |", flush=True)
    if arguments.chart:
        draw(results, arguments.chart)


if __name__ == "__main__":
    main()
