"""TD(lambda) by self-play."""

from collections.abc import Sequence

import numpy as np

from host.learn.model import Values
from host.learn.ntuple.network import NTupleNetwork
from host.learn.self_play import is_player, play
from propnet.batch.lockstep import Ply
from propnet.support.bits import Flags, Words
from propnet.support.deadline import Deadline

_LAMBDA = 0.8
# The first step of one weight, and of a state's log-odds, for an error of 1.
_WEIGHT_RATE, _STATE_RATE = 0.25, 24.0
_MOST_RANDOMNESS = 0.15
# As a share of a game's length. A search meets states that good play never reaches.
_LONGEST_OPENING = 0.5
# A round's games share the cost of each call, but do not learn from each other.
_FEWEST_GAMES, _MOST_GAMES, _MOVES_IN_A_STEP = 8, 256, 4096


class TemporalDifferences:
    enough_games = None

    def __init__(
        self, network: NTupleNetwork, generator: np.random.Generator, games: int, depth_limit: int
    ) -> None:
        self._depth_limit = depth_limit
        self.model, self.games, self._generator = network, games, generator
        self._is_player, self._round = is_player(network.batch), _FEWEST_GAMES
        self._game_length = 0.0

    def learn(self, most_games: float, deadline: Deadline) -> None:
        """Play one round. Games that the deadline cuts short are worth what the network says."""
        count, generator = int(min(self._round, most_games)), self._generator
        # Most games are played nearly at their best, and a few wander far.
        randomness = np.where(self._is_player, _MOST_RANDOMNESS * generator.random((count, 1)) ** 2, 1)
        openings = np.rint(_LONGEST_OPENING * self._game_length * generator.random(count) ** 2)
        steps = []
        for step in play(self.model.batch, self.model, randomness, generator, self._depth_limit, openings):
            steps.append(step)
            if deadline.has_passed():
                break
        rows, targets = self._returns(steps)
        order = generator.permutation(len(rows))
        rate = min(_WEIGHT_RATE, _STATE_RATE / len(self.model.layout.tuples))
        self.model.fit(rows[order], targets[order], rate)
        self.games += count
        self._game_length = sum(len(ply.turn.games) for ply, _ in steps) / count
        breadth = np.concatenate([ply.turn.legal.counts.sum(axis=1) for ply, _ in steps]).mean()
        self._round = int(np.clip(_MOVES_IN_A_STEP / breadth, _FEWEST_GAMES, _MOST_GAMES))

    def _returns(self, steps: Sequence[tuple[Ply, Flags]]) -> tuple[Words, Values]:
        """States and their lambda-returns. Nothing is carried back past a player's random move."""
        ahead = np.full((len(steps[0][0].turn.games), len(self._is_player)), np.nan)
        rows, targets = [], []
        for (turn, after_rows, view), was_random in reversed(steps):
            after = np.where(view.terminal[:, None], view.goals, self.model.values(after_rows))
            later = ahead[turn.games]
            target = np.where(np.isnan(later), after, after + _LAMBDA * (later - after))
            in_earnest = np.count_nonzero(was_random & self._is_player, axis=1) == 0
            ahead[turn.games] = np.where(in_earnest[:, None], target, np.nan)
            rows.append(turn.rows[in_earnest])
            targets.append(target[in_earnest])
        return np.concatenate(rows), np.concatenate(targets)
