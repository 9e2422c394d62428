"""What a player finds out about a game while it lives, and which of that has passed its trial."""

import itertools
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from host.learn import lookahead, self_play, trials
from host.learn.lookahead import Lookahead
from host.learn.network import Network, untrained
from host.learn.self_play import SelfPlay
from host.scoring import Scale
from propnet import Error, Game
from propnet.batch.packed import PackedNet
from propnet.playouts import PLAYOUT_STEPS
from propnet.roles import player_seats
from propnet.support.deadline import Deadline

# A game with fewer lines of play than this is solved sooner than it is learnt.
_FEWEST_LINES = 1e7
_STEPS_PROBED = 100
# The network is tried after so many rounds of self-play, and then each time that they have tripled.
_ROUNDS_BEFORE_A_TRIAL, _GROWTH = 12, 3
# The network is used if its trial leaves playouts no more than this share; less, if AMAF is the rival.
_MOST_SHARE_WITH_A_NETWORK, _MOST_SHARE_OVER_AMAF = 0.88, 0.5
_GAMES_IN_A_TRIAL = 256, 2048
_LEAST_AMAF_CORRELATION = 0.7
# Loading the machine code of a large game takes up to this long, and a piece of learning less.
_SECONDS_TO_LOAD = 0.02


@dataclass(frozen=True)
class Advice:
    """How to judge a leaf, once each of its moves has been tried."""

    playout_share: float  # of its value; the network gives the rest
    by_amaf: bool = False  # whether the moves are ranked by that, and not by the network


def is_worth_learning(game: Game) -> bool:
    """Whether a random game shows several players who take turns, and many lines of play."""
    state, lots, lines = game.initial_state, random.Random(0), 1
    if len(player_seats(game)) < 2 or game.engine in ("logic", "scalar"):
        return False
    for _ in range(_STEPS_PROBED):
        if game.is_terminal(state):
            break
        legal = [game.legal_moves(state, role) for role in game.roles]
        if sum(len(moves) > 1 for moves in legal) > 1:
            return False
        state, lines = (
            game.next_state(state, list(map(lots.choice, legal))),
            lines * math.prod(map(len, legal)),
        )
    return lines >= _FEWEST_LINES


class Knowledge:
    """Making one starts the build, and loads the loops. `advice` is None while plain playouts are best."""

    lookahead: Lookahead  # these three are set before there is advice
    network: Network
    careful: PackedNet | None
    is_stored = False

    def __init__(self, game: Game, seed: int | None, depth_limit: int) -> None:
        self._foresight, self._scale, self._depth_limit = (
            game.foresight,
            Scale.of(game),
            min(depth_limit, PLAYOUT_STEPS),
        )
        self.game = game
        self._generator = np.random.default_rng(None if seed is None else seed % 2**64)
        self.advice: Advice | None = None
        self.seconds, self.trials = 0.0, 0
        self._longest_piece, self._amaf_holds = 0.0, False
        self._work: Iterator[None] | None = None
        self._foresight.start()
        self_play.load_loops(*lookahead.load_loops())

    @property
    def trusts_the_network(self) -> bool:
        return self.advice is not None and self.advice.playout_share <= _MOST_SHARE_WITH_A_NETWORK

    def learn(self, seconds: float, deadline: Deadline) -> None:
        """For about so long, but well within the deadline. It returns at once while the build goes on."""
        if self._work is None and self._foresight.has_ended and deadline.left > _SECONDS_TO_LOAD:
            self._work = self._study()
        began = deadline.elapsed
        try:
            while self._work and (now := deadline.elapsed) - began < seconds:
                if deadline.left < 2 * self._longest_piece or next(self._work, True):
                    break
                self._longest_piece = max(deadline.elapsed - now, 0.9 * self._longest_piece)
        finally:
            self.seconds += deadline.elapsed - began
            self._longest_piece *= 0.9  # so that one pause of the process cannot end all learning

    def _study(self) -> Iterator[None]:
        foresight, generator, steps = self._foresight, self._generator, self._depth_limit
        try:
            tables, code = foresight.lookahead()
            self.careful = foresight.careful()
        except Error:  # such as a build over its budget. The search does without.
            return
        if not tables.takes_turns:
            return
        yield
        self.lookahead = Lookahead(foresight.packed, self._scale, tables, code)
        self.network = untrained(tables.features, foresight.packed.role_count, generator)
        self.advice = Advice(1.0) if self.careful else None
        practice, rounds = SelfPlay(self.lookahead, self.network, generator, steps), _ROUNDS_BEFORE_A_TRIAL
        tries_amaf, share = tables.has_lasting_moves and not self.careful, 1.0
        for done in itertools.count(1):
            if tries_amaf and share > _MOST_SHARE_OVER_AMAF and foresight.can_count_moves():
                correlation = yield from trials.amaf_correlation(self.lookahead, generator, steps)
                tries_amaf, self._amaf_holds = False, correlation >= _LEAST_AMAF_CORRELATION
                self._advise(share)
            yield from practice.round()
            if done == rounds:
                playing, rounds = self.careful or foresight.packed, _GROWTH * rounds
                games = int(np.clip(practice.games // 4, *_GAMES_IN_A_TRIAL))
                share = yield from trials.playout_share(self.lookahead, self.network, playing, games, generator, steps)
                self._advise(share)

    def _advise(self, playout_share: float) -> None:
        self.trials += 1
        if self._amaf_holds and playout_share > _MOST_SHARE_OVER_AMAF:
            self.advice = Advice(1.0, by_amaf=True)
        elif playout_share <= _MOST_SHARE_WITH_A_NETWORK or self.careful:
            self.advice = Advice(playout_share)
        else:
            self.advice = None
