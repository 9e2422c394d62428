"""TD(lambda) for a `Network`, on games that go on side by side and start again as they end."""

import math
from collections.abc import Iterator

import numpy as np

from host.learn.lookahead import OPEN_ENDED, Lookahead, Outlook
from host.learn.network import Floats, Network, fit
from propnet.support.bits import Flags, Numbers
from propnet.support.loops import compiled_no_alloc, precompile

_LAMBDA = 0.7
_STEPS_IN_A_ROUND = 8
_SHARE_OF_RANDOM_MOVES = 0.15
_INPUT_RATE, _OUTPUT_RATE = 0.05, 0.005
# By then, the output weights learn at 0.7 of their first rate.
_POSITIONS_TO_SETTLE = 1e6
# The games' mean length is taken over about this many.
_REMEMBERED_GAMES = 4096


class SelfPlay:
    def __init__(
        self, lookahead: Lookahead, network: Network, generator: np.random.Generator, depth_limit: int
    ) -> None:
        self._lookahead, self._network = lookahead, network
        self._generator, self._depth_limit = generator, depth_limit
        self.games = 0
        self._game_length = 0.0
        packed, games = lookahead.packed, lookahead.games_at_once
        self._start = packed.start
        self._start_legal = packed.view(self._start).legal
        self._rows, self._legal = self._start.repeat(games, axis=0), self._start_legal.repeat(games, axis=0)
        self._depths, self._openings = np.zeros((2, games), np.int64)

    def round(self) -> Iterator[None]:
        """Play some steps and learn from them. It pauses every few milliseconds."""
        steps = []
        for _ in range(_STEPS_IN_A_ROUND):
            steps.append(self._step())
            yield
        features, best, played, goes_on = map(np.stack, zip(*steps, strict=True))
        _add_later_surprises(best, played, goes_on)
        features, best = (each.reshape(goes_on.size, -1) for each in (features, best))
        for order in np.split(self._generator.permutation(goes_on.size), 2):
            positions = self._network.positions
            positions += len(order)
            rate = _OUTPUT_RATE / math.sqrt(1 + positions[0] / _POSITIONS_TO_SETTLE)
            fit(self._network, features, best, order, _INPUT_RATE, rate)
            yield

    def _step(self) -> tuple[np.ndarray, ...]:
        """For each game: its features, the best move's rewards, the played move's, and if it goes on."""
        packed, rows, generator = self._lookahead.packed, self._rows, self._generator
        legal = packed.legal_moves(self._legal)
        outlook = self._lookahead(self._network, rows, legal)
        # A search meets states that good play never reaches, so games open at random.
        explores = (self._depths < self._openings) | (generator.random(len(rows)) < _SHARE_OF_RANDOM_MOVES)
        arms = outlook.chosen(legal, explores, generator)
        played, goes_on = np.empty_like(outlook.values), np.empty(len(rows), np.bool_)
        _follow(outlook, arms, played, goes_on)

        self._rows = packed.advance(rows, legal.moves[arms])
        view = packed.view(self._rows)
        self._legal = view.legal
        self._depths += 1
        goes_on &= ~view.terminal & (self._depths < self._depth_limit)
        if len(ended := np.flatnonzero(~goes_on)):
            self.games += len(ended)
            excess = self._depths[ended].sum() - len(ended) * self._game_length
            self._game_length += excess / min(self.games, _REMEMBERED_GAMES)
            self._openings[ended] = self._game_length * generator.random(len(ended)) ** 2
            self._rows[ended], self._legal[ended], self._depths[ended] = self._start, self._start_legal, 0
        return outlook.features, outlook.values, played, goes_on


def load_loops(network: Network, outlook: Outlook) -> None:
    rewards, numbers, flags = outlook.values, outlook.movers, np.zeros((1, 1), np.bool_)
    precompile(_follow, outlook, numbers[None], rewards, flags[0])
    precompile(_add_later_surprises, rewards[None], rewards[None], flags)
    precompile(fit, network, outlook.features, rewards, numbers, 0.0, 0.0)


@compiled_no_alloc
def _follow(outlook: Outlook, arms: Numbers, played: Floats, goes_on: Flags) -> None:
    for game in range(len(arms)):
        mover = outlook.movers[game]
        goes_on[game] = mover < 0 or outlook.lengths[arms[game, mover]] == OPEN_ENDED
        for role in range(arms.shape[1]):
            played[game, role] = (
                outlook.values[game, role] if mover < 0 else outlook.rewards[arms[game, mover], role]
            )


@compiled_no_alloc
def _add_later_surprises(best: Floats, played: Floats, goes_on: Flags) -> None:
    """Make `best` the lambda-returns. A poor move was known to be poor, so it costs the state nothing."""
    for step in range(len(best) - 2, -1, -1):
        for game in range(best.shape[1]):
            for role in range(best.shape[2] * goes_on[step, game]):
                surprise = best[step + 1, game, role] - played[step, game, role]
                best[step, game, role] = min(max(best[step, game, role] + _LAMBDA * surprise, 0), 1)
