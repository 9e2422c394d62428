"""`mcts` without learning, against textbook UCT and OpenSpiel's MCTS, at equal time on one thread."""

import argparse
import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import NormalDist, fmean
from threading import Event
from typing import Protocol

import propnet
from host.players.built_in import KINDS, Setup
from host.search.player import Thinker

VERSION = 1
UCT, OPEN_SPIEL = "textbook UCT", "OpenSpiel"


class Opponent(Protocol):
    simulations: int
    """Behind its last choice."""

    def begin(self, seed: int) -> None: ...

    def observe(self, move: str) -> None: ...

    def choose(self, state: propnet.State) -> str: ...


@dataclass
class Result:
    """One game. Each list has an entry for each move that was not forced."""

    sheet: str
    opponent: str
    seconds: float
    number: int
    score: float = 0
    our_seconds: list[float] = field(default_factory=list)
    their_seconds: list[float] = field(default_factory=list)
    our_playouts: list[int] = field(default_factory=list)
    their_playouts: list[int] = field(default_factory=list)
    version: int = VERSION


class Alarm(Event):
    """Set once the process has used so much more time, so that a busy machine takes nothing from a player."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._due = time.process_time() + seconds

    def is_set(self) -> bool:
        return time.process_time() >= self._due


def play(game: propnet.Game, opponent: Opponent, result: Result) -> None:
    ours, seat = KINDS["mcts"].create(game, {"learning_share": 0}, Setup(result.number)), result.number % 2
    assert isinstance(ours, Thinker)
    opponent.begin(result.number)
    state = game.initial_state
    while not game.is_terminal(state):
        legal = [game.legal_moves(state, role) for role in game.roles]
        moves = [each[0] for each in legal]
        mover = max((0, 1), key=lambda role: (len(legal[role]), moves[role] != "noop"))
        started = time.process_time()
        if len(legal[mover]) > 1 and mover == seat:
            decision = ours.choose_by(state, game.roles[seat], time.monotonic() + 60, Alarm(result.seconds))
            moves[mover] = decision.move
            result.our_seconds.append(round(time.process_time() - started, 4))
            result.our_playouts.append(decision.analysis.playouts if decision.analysis else 0)
        elif len(legal[mover]) > 1:
            moves[mover] = opponent.choose(state)
            result.their_seconds.append(round(time.process_time() - started, 4))
            result.their_playouts.append(opponent.simulations)
        opponent.observe(moves[mover])
        state = game.next_state(state, moves)
    goals = game.goals(state)
    result.score = 0.5 if goals[0] == goals[1] else float(goals[seat] == max(goals))


def wilson(score: float, games: int) -> tuple[float, float]:
    """The 95% interval. Draws, which count a half, only make it too wide."""
    z = NormalDist().inv_cdf(0.975)
    centre, spread = (
        score + z * z / (2 * games),
        z * (score * (1 - score) / games + (z / games / 2) ** 2) ** 0.5,
    )
    return (centre - spread) / (1 + z * z / games), (centre + spread) / (1 + z * z / games)


def row(name: str, results: list[Result]) -> str:
    scores = [each.score for each in results]
    low, high = wilson(fmean(scores), len(scores))

    def mean(column: str) -> float:
        return fmean(value for each in results for value in getattr(each, column))

    cells = (
        name,
        results[0].opponent,
        "-".join(str(scores.count(score)) for score in (1, 0.5, 0)),
        f"{fmean(scores):.1%}",
        f"{low:.0%} to {high:.0%}",
        f"{1000 * mean('our_seconds'):.0f} / {1000 * mean('their_seconds'):.0f}",
        f"{mean('our_playouts'):,.0f} / {mean('their_playouts'):,.0f}",
    )
    return f"| {' | '.join(cells)} |"


def make_opponent(kind: str, sheet: str, game: propnet.Game, seconds: float) -> Opponent:
    if kind == UCT:
        from strength_uct import TextbookUct

        return TextbookUct(sheet, seconds)
    from strength_open_spiel import OpenSpielMcts

    return OpenSpielMcts(game, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sheets", nargs="*", help="two-player games with turns, to play against textbook UCT")
    parser.add_argument("--open-spiel", nargs="+", default=[], choices=["connect_four", "breakthrough"])
    parser.add_argument("--games", type=int, default=100, help="on each sheet (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=0.1, help="a move (default: %(default)s)")
    parser.add_argument(
        "--results", type=Path, help="a file that keeps each game, and from which a run resumes"
    )
    arguments = parser.parse_args()
    stored = (
        arguments.results.read_text().splitlines() if arguments.results and arguments.results.exists() else []
    )
    earlier = [Result(**each) for each in map(json.loads, stored) if each["version"] == VERSION]
    print("| game | opponent | won-drawn-lost | score | 95% interval | CPU ms a move | playouts a move |")
    print(f"|---|---{'|--:' * 5}|")
    pairings = [(sheet, UCT) for sheet in arguments.sheets] + [
        (name, OPEN_SPIEL) for name in arguments.open_spiel
    ]
    for sheet, kind in pairings:
        pairing = sheet, kind, arguments.seconds
        results = [each for each in earlier if (each.sheet, each.opponent, each.seconds) == pairing]
        game = propnet.load(sheet, engine="jit")
        if len(game.roles) != 2:
            raise SystemExit(f"{sheet} is not a game for two")
        opponent = make_opponent(kind, sheet, game, arguments.seconds)
        for number in range(len(results), arguments.games):
            results.append(Result(*pairing, number))
            play(game, opponent, results[-1])
            if arguments.results:
                with arguments.results.open("a") as file:
                    print(json.dumps(asdict(results[-1])), file=file)
        print(row(game.name, results), flush=True)


if __name__ == "__main__":
    main()
