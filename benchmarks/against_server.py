"""`mcts`, on one thread, against a GGP server such as another release. Seats rotate.

Start the server with the same time a move, and without pondering:

    propnet serve --no-ponder --player mcts:time=0.1

A player ponders for the start clock, and then plays a series of games. With more than two roles, the server
takes one of the others, and `mcts` without learning the rest. A win is a higher goal than the server's.
"""

import argparse
import json
import threading
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean

from strength import wilson

import propnet
from host import play_match, seated
from host.players.conduct import Clocks
from host.players.specs import PlayerSpec
from host.search.player import Player, Thinker
from propnet.roles import player_seats

VERSION = 1
# The server's own limit ends its search. These only leave it time to load the game.
_CLOCKS = Clocks(start=120, play=10)


@dataclass(frozen=True)
class Result:
    sheet: str
    seconds: float
    start: float
    number: int
    ours: int
    theirs: int
    version: int = VERSION


def ready_player(game: propnet.Game, seconds: float, start: float, seed: int) -> Player:
    """As a second match finds it: all that a player builds in the background is in the cache."""
    player, stop = PlayerSpec.parse(f"mcts:time={seconds}").create(game, seed=seed), threading.Event()
    assert isinstance(player, Thinker)
    while game.foresight.build.is_busy:
        time.sleep(0.1)
    threading.Timer(start, stop.set).start()
    player.ponder(game.initial_state, game.roles[0], stop)
    return player


def play(game: propnet.Game, player: Player, url: str, seconds: float, number: int) -> tuple[int, int]:
    """Return our goal and the server's."""
    seats = player_seats(game)
    ours, theirs = number % len(seats), (number + 1 + number // len(seats) % (len(seats) - 1)) % len(seats)
    names = [f"mcts:time={seconds},learning_share=0"] * len(seats)
    names[ours], names[theirs] = "random", url
    with seated(game, names, seed=number, clocks=_CLOCKS) as players:
        players[seats[ours]] = player
        goals = play_match(game, players).goals
    assert goals
    return goals[seats[ours]], goals[seats[theirs]]


def row(name: str, results: list[Result]) -> str:
    scores = [0.5 if each.ours == each.theirs else float(each.ours > each.theirs) for each in results]
    low, high = wilson(fmean(scores), len(scores))
    record = "-".join(str(scores.count(score)) for score in (1, 0.5, 0))
    return f"| {name} | {record} | {fmean(scores):.0%} | {low:.0%} to {high:.0%} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("url")
    parser.add_argument("sheets", nargs="+")
    parser.add_argument("--games", type=int, default=40, help="on each sheet (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=0.1, help="a move (default: %(default)s)")
    parser.add_argument("--start", type=float, default=10.0, help="the start clock (default: %(default)s)")
    parser.add_argument("--series", type=int, default=10, help="games a player (default: %(default)s)")
    parser.add_argument("--results", type=Path, required=True, help="keeps each game, so that a run resumes")
    arguments = parser.parse_args()
    stored = arguments.results.read_text().splitlines() if arguments.results.exists() else []
    earlier = [Result(**each) for each in map(json.loads, stored) if each["version"] == VERSION]
    print("| game | won-drawn-lost | score | 95% interval |\n|---|--:|--:|--:|")
    for sheet in arguments.sheets:
        terms = sheet, arguments.seconds, arguments.start
        results = [each for each in earlier if (each.sheet, each.seconds, each.start) == terms]
        game = propnet.load(sheet, engine="jit")
        player = None
        for number in range(len(results), arguments.games):
            if player is None or number % arguments.series == 0:
                player = ready_player(game, arguments.seconds, arguments.start, number)
            results.append(
                Result(*terms, number, *play(game, player, arguments.url, arguments.seconds, number))
            )
            with arguments.results.open("a") as file:
                print(json.dumps(asdict(results[-1])), file=file)
        print(row(game.name, results), flush=True)


if __name__ == "__main__":
    main()
