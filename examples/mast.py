"""MAST: playouts that learn to prefer the moves that have done well, wherever they were played.

python examples/mast.py [GAME [ROUNDS]]
propnet arena breakthrough -p examples.mast:Mast:tau=5 flat:playouts=100000
"""

import sys
import time

import numpy as np

import propnet


class Mast:
    """Flat Monte Carlo with MAST playouts. A lower temperature `tau` makes them greedier."""

    def __init__(self, game: propnet.Game, seed: int | None, tau: float = 10, rounds: int = 10) -> None:
        self.game, self.batch, self.tau, self.rounds = game, game.batch, tau, rounds
        self.random, self.playouts = np.random.default_rng(seed), 0
        # Each role's moves start as if they had been played once, for a draw.
        self.counts = np.ones((len(game.roles), len(self.batch.moves)))
        self.goal_sums = np.mean(game.goal_range) * self.counts

    def choose(self, state: propnet.State, role: str) -> str:
        game, batch, seat = self.game, self.batch, self.game.roles.index(role)
        if len(legal := game.legal_moves(state, role)) == 1:
            return legal[0]
        states, totals = batch.pack([state] * len(legal)), np.zeros(len(legal))
        for seed in self.random.integers(2**62, size=self.rounds).tolist():
            moves = batch.sample(batch.legal(states), seed=seed)  # the other roles move at random
            moves[:, seat] = [batch.moves.index(move) for move in legal]
            means = self.goal_sums / self.counts
            weights = np.exp((means - means.max(axis=1, keepdims=True)) / self.tau)
            children = batch.next_states(states, moves)
            found = batch.playouts(
                children, 10_000 // len(legal) + 1, weights=weights, statistics="total", seed=seed
            )
            assert found.move_counts is not None
            self.counts += found.move_counts
            self.goal_sums += found.move_goal_sums
            totals += np.nan_to_num(found.mean_goals[:, seat])
            self.playouts += found.count * len(legal)
        return legal[int(totals.argmax())]


if __name__ == "__main__":
    game = propnet.load(sys.argv[1] if sys.argv[1:] else "connect_four", engine="jit")
    Mast(game, seed=1, rounds=1).choose(game.initial_state, game.roles[0])  # this compiles
    player, started = (
        Mast(game, seed=1, rounds=int(sys.argv[2]) if sys.argv[2:] else 200),
        time.perf_counter(),
    )
    move = player.choose(game.initial_state, game.roles[0])
    rate = player.playouts / (time.perf_counter() - started)
    print(f"{game.roles[0]} plays {move}, after {rate:,.0f} playouts a second")
