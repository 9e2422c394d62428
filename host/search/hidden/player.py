"""The player that searches over the states that its percepts allow."""

import itertools
import math
import random
import time

from host.search.analysis import Analysis
from host.search.clock import Clock
from host.search.hidden.belief import Belief, World, Worlds
from host.search.hidden.tree import InformationTree
from host.search.player import Decision
from host.search.sampling import Sampler, prepare
from host.search.timed_player import TimedPlayer
from host.search.view import View
from propnet import Game, State
from propnet.reasoner import DEPTH_LIMIT

_WORLDS = 500
_PLAYOUTS_A_LEAF = 64  # on a propnet these cost no more than one


class SamplingPlayer(TimedPlayer):
    """`visits` limits the descents for a move. Up to half of `seconds` goes on following the percepts."""

    def __init__(
        self,
        game: Game,
        *,
        seconds: float | None = None,
        visits: int | None = None,
        worlds: int | None = None,
        seed: int | None = None,
        depth_limit: int = DEPTH_LIMIT,
    ) -> None:
        super().__init__(game, seconds, has_other_limit=visits is not None)
        self._visits, self._most_worlds = visits, worlds or _WORLDS
        self._random = random.Random(seed)
        self._belief: Belief | None = None
        self._sampler = Sampler(game, self._random, depth_limit)
        prepare(game)

    def choose_from(self, view: View) -> Decision:
        if len(view.legal) == 1:
            return Decision(view.legal[0])
        seconds = self._usual_seconds
        if view.deadline is not None:
            seconds = min(view.deadline - time.monotonic(), self._seconds or math.inf)
        clock = Clock(seconds)
        if self._belief is None or self._belief.role != view.role:
            self._belief = Belief(self._game, view.role, self._most_worlds, self._random)
        if worlds := self._belief.worlds(view, Clock(seconds and seconds / 2)):
            return self._best(worlds, view.role, clock)
        return Decision(self._random.choice(view.legal))

    def _search(self, state: State, role: str, clock: Clock) -> Decision:
        return self._best({World.first(self._game, state): 1.0}, role, clock)

    def _best(self, worlds: Worlds, role: str, clock: Clock) -> Decision:
        game, tree = self._game, InformationTree(self._sampler)
        listed, weights = list(worlds), list(itertools.accumulate(worlds.values()))
        root = tree.choice(listed[0], game.roles.index(role), game.legal_moves(listed[0].state, role))
        played = 0
        for _ in range(self._visits) if self._visits else itertools.count():
            if clock.has_run_out():
                break
            playouts = 1 if game.engine == "logic" else _PLAYOUTS_A_LEAF
            (world,) = self._random.choices(listed, cum_weights=weights)
            played += playouts * tree.visit(world, playouts, clock)
        ranked, cut = root.ranked(), self._sampler.horizon.end_search(game)
        return Decision(
            ranked[0].move, Analysis({role: ranked}, played, clock.elapsed, len(tree), 0, cut=cut)
        )
