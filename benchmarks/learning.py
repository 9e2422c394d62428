"""What training achieves: unbeaten tic-tac-toe, and connect four with and without search."""

import argparse
import functools
import random
import statistics
import tempfile
import time
from pathlib import Path

import propnet
from host.learn.training import train
from host.players.specs import PlayerSpec
from propnet import Game, State

_RANDOM_OPENING = 2


def trained(name: str, folder: str, games: int | None) -> tuple[Game, Path]:
    game, path = propnet.load(name, engine="jit"), Path(folder, f"{name}.weights")
    started = time.process_time()
    training = train(game, path, games=games, seed=1)
    spent = time.process_time() - started
    print(f"{name}: {training.method}, {training.games:,} games in {spent:.1f} s of processor time")
    return game, path


def worst_goal(game: Game, name: str, role: str) -> int:
    """Over every line of the opponent's, and every move that the player holds to be best."""
    player, seat = PlayerSpec.parse(name).create(game), game.roles.index(role)

    @functools.cache
    def worst(state: State) -> int:
        if game.is_terminal(state):
            return game.goals(state)[seat]
        moves = [game.legal_moves(state, each) for each in game.roles]
        if analysis := player.choose(state, role).analysis:
            ranked = analysis.moves[role]
            moves[seat] = tuple(each.move for each in ranked if each.mean_goal == ranked[0].mean_goal)
        return min(worst(game.next_state(state, (x, o))) for x in moves[0] for o in moves[1])

    return worst(game.initial_state)


def duel(game: Game, name: str, rival: str, count: int, opening: int) -> None:
    """Each random opening is played from both seats."""
    players = [PlayerSpec.parse(each).create(game, seed=seed) for seed, each in enumerate((name, rival))]
    goals = []
    for number in range(count):
        (pair, seat), state = divmod(number, 2), game.initial_state
        choices = random.Random(pair)
        for _ in range(opening):
            state = game.next_state(state, [choices.choice(game.legal_moves(state, r)) for r in game.roles])
        while not game.is_terminal(state):
            seats = zip(players[::-1] if seat else players, game.roles, strict=True)
            state = game.next_state(state, [player.choose(state, role).move for player, role in seats])
        goals.append(game.goals(state)[seat])
    record = "-".join(str(goals.count(goal)) for goal in (100, 50, 0))
    score = f"{statistics.fmean(goals):.1f}%"
    print(f"  {name.partition('weights=')[0]}weights against {rival}: {record}, {score}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--training-games", type=int, default=800_000)
    parser.add_argument("--matches", type=int, default=100, help="for each pair of searching players")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        game, path = trained("tic_tac_toe", folder, None)
        for role in game.roles:
            print(f"  the worst goal as {role}: {worst_goal(game, f'learned:weights={path}', role)}")
        game, path = trained("connect_four", folder, arguments.training_games)
        duel(game, f"learned:weights={path}", "random", 1000, 0)
        for search in ("alphabeta:depth=2", "alphabeta:depth=4", "mcts:playouts=1000"):
            duel(game, f"{search},weights={path}", search, arguments.matches, _RANDOM_OPENING)


if __name__ == "__main__":
    main()
