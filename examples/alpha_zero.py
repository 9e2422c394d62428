"""Learn a two-player board game as AlphaZero does: search with a network, and train it on that search.

pip install '.[examples]'
python examples/alpha_zero.py --minutes 10 --matches 100
propnet arena connect_four -p examples.alpha_zero:AlphaZero:weights=alpha_zero.npz mcts:playouts=1000
"""

import argparse
import time
from collections import deque
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

import host
import propnet

Array = Any
FILTERS, HIDDEN, BATCH_SIZE = 48, 32, 32
SELF_PLAY_EVALUATIONS, MOST_RANDOM_STEPS, UPDATES_PER_GAME = 80, 12, 2
OPTIMISER = optax.adamw(1.5e-3, weight_decay=0.1)


def new_network(batch: propnet.Batch, random: np.random.Generator) -> list[Array]:
    """Weights and biases in turn. The last layer gives a value, and a logit for each move."""
    planes, rows, columns = batch.observation_shape
    shapes = [(4, 4, planes, FILTERS), (rows * columns * FILTERS, HIDDEN), (HIDDEN, 1 + len(batch.moves))]
    layers = [(random.normal(0, np.prod(each[:-1]) ** -0.5, each), np.zeros(each[-1])) for each in shapes]
    return [jnp.float32(each) for layer in layers for each in layer]


@jax.jit
def predict(network: list[Array], planes: Array) -> tuple[Array, Array]:
    """The mover's result, from -1 to 1, and the logits."""
    layout = "NCHW", "HWIO", "NHWC"
    signals = jax.lax.conv_general_dilated(
        jnp.float32(planes), network[0], (1, 1), "SAME", None, None, layout
    )
    signals = (signals + network[1]).reshape(len(planes), -1)
    for weights, biases in zip(network[2::2], network[3::2], strict=True):
        signals = jax.nn.leaky_relu(signals) @ weights + biases
    return jnp.tanh(signals[:, 0]), signals[:, 1:]


@jax.jit
def learn(
    network: list[Array], memory: Any, pace: float, planes: Array, policies: Array, results: Array
) -> Any:
    def loss(network: list[Array]) -> Array:
        values, logits = predict(network, planes)
        return jnp.mean((values - results) ** 2 + optax.softmax_cross_entropy(logits, policies))

    updates, memory = OPTIMISER.update(jax.grad(loss)(network), memory, network)
    return [each + pace * update for each, update in zip(network, updates, strict=True)], memory


class AlphaZero:
    """A player. `weights` is the file that training wrote."""

    def __init__(
        self, game: propnet.Game, seed: int, weights: str = "", evaluations: int = 1000, noise: float = 0
    ) -> None:
        self.game, self.batch, self.random = game, game.batch, np.random.default_rng(seed)
        self.network = (
            list(map(jnp.asarray, np.load(weights).values()))
            if weights
            else new_network(self.batch, self.random)
        )
        settings = host.SearchSettings(batch_size=BATCH_SIZE, root_noise=noise, memory=16 << 20)
        self.search = host.Search(game, seed=seed, settings=settings, evaluator=self.evaluate)
        self.budget = host.Budget(playouts=evaluations)

    def evaluate(self, states: Array) -> tuple[Array, Array]:
        movers = self.batch.movers(states)
        padded = np.zeros((BATCH_SIZE, *self.batch.observation_shape), bool)  # JAX compiles for each shape
        padded[: len(states)] = self.batch.observations(states, movers)
        results, logits = (np.asarray(each, float)[: len(states)] for each in predict(self.network, padded))
        first_players = np.where(movers == 0, results, -results)
        return 50 + 50 * np.outer(first_players, [1, -1]), np.exp(logits - logits.max(axis=1, keepdims=True))

    def choose(self, state: propnet.State, role: str) -> host.Decision:
        legal = self.game.legal_moves(state, role)
        analysis = self.search.run(state, self.budget) if len(legal) > 1 else None
        return host.Decision(analysis.moves[role][0].move if analysis else legal[0], analysis)

    def play_itself(self) -> list[tuple[Array, Array, float]]:
        """For each step of a game: what the mover saw, where the search went, and the mover's result."""
        game, batch, state, steps = self.game, self.batch, self.game.initial_state, list[Any]()
        # A small network learns more from varied games than from good ones.
        for seed in self.random.integers(2**62, size=self.random.integers(MOST_RANDOM_STEPS)):
            (after,) = batch.unpack(batch.next_states(state, batch.sample(batch.legal(state), seed=seed)))
            state = state if game.is_terminal(after) else after
        while not game.is_terminal(state):
            analysis, mover = self.search.run(state, self.budget), batch.movers(state)[0]
            joint_move, ranked = (
                [moves[0].move for moves in analysis.moves.values()],
                analysis.moves[game.roles[mover]],
            )
            policy = np.zeros(len(batch.moves))
            for each in ranked[:1] if analysis.solved else ranked:
                is_lost = each.proven and each is not ranked[0]
                policy[batch.moves.index(each.move)] = 0 if is_lost else each.visits + 0.01
            policy /= policy.sum()
            joint_move[mover] = batch.moves[self.random.choice(len(policy), p=policy)]
            steps.append((batch.observations(state, mover)[0], policy, mover, ranked[0].mean_goal))
            state = game.next_state(state, joint_move)
        # Such play makes the result noisy, so the search's own estimate counts for more.
        return [
            (seen, policy, (0.3 * game.goals(state)[mover] + 0.7 * guess) / 50 - 1)
            for seen, policy, mover, guess in steps
        ]


def train(game: propnet.Game, seconds: float, path: str) -> None:
    player = AlphaZero(game, seed=1, evaluations=SELF_PLAY_EVALUATIONS, noise=0.25)
    memory, recent = OPTIMISER.init(player.network), deque[Any](maxlen=40_000)
    end, games = time.monotonic() + seconds, 0
    while (left := end - time.monotonic()) > 0:
        recent += player.play_itself()
        games += 1
        for picks in player.random.integers(len(recent), size=(UPDATES_PER_GAME, 128)):
            lessons = map(np.array, zip(*(recent[each] for each in picks), strict=True))
            # Smaller steps towards the end leave less noise in the network.
            player.network, memory = learn(player.network, memory, min(2 * left / seconds, 1.0), *lessons)
    np.savez(path, *player.network)
    print(f"trained on {games:,} games")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("game", nargs="?", default="connect_four")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--matches", type=int, default=100)
    parser.add_argument("--weights", default="alpha_zero.npz", help="where to write the network")
    parser.add_argument("--rival", default="mcts:playouts=1000")
    arguments = parser.parse_args()
    game, goals = propnet.load(arguments.game, engine="jit"), []
    train(game, 60 * arguments.minutes, arguments.weights)
    for seed in range(arguments.matches):
        with host.seated(game, [arguments.rival], seed=seed) as players:
            players[seed % 2] = AlphaZero(game, seed, arguments.weights)
            goals.append((host.play_match(game, players).goals or (50, 50))[seed % 2])
    wins, losses = sum(goal > 50 for goal in goals), sum(goal < 50 for goal in goals)
    print(f"against {arguments.rival}: {wins} won, {len(goals) - wins - losses} drawn, {losses} lost")
