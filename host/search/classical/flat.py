"""Flat Monte Carlo: as many playouts after each move, and no tree."""

import math
import random
import time

from host.search.analysis import Analysis, MoveStatistics, best_first
from host.search.budget import Budget
from host.search.clock import Clock
from host.search.player import Decision
from host.search.sampling import Sampler, prepare
from host.search.timed_player import TimedPlayer
from propnet import Game, State
from propnet.reasoner import DEPTH_LIMIT

_LONGEST_CALL_SECONDS, _MOST_IN_A_CALL = 0.005, 1 << 20


class FlatPlayer(TimedPlayer):
    """Plays the move with the best mean goal. Roles that move at the same time are taken to be random."""

    def __init__(
        self,
        game: Game,
        budget: Budget | None = None,
        *,
        seed: int | None = None,
        depth_limit: int = DEPTH_LIMIT,
    ) -> None:
        self._playouts = budget.playouts if budget else None
        super().__init__(game, budget.seconds if budget else None, has_other_limit=bool(self._playouts))
        self._random = random.Random(seed)
        self._sampler = Sampler(game, self._random, depth_limit)
        prepare(game)

    def _search(self, state: State, role: str, clock: Clock) -> Decision:
        game, seat = self._game, self._game.roles.index(role)
        legal = [game.legal_moves(state, each) for each in game.roles]
        moves = self._random.sample(legal[seat], len(legal[seat]))
        visits, totals = dict.fromkeys(moves, 0), dict.fromkeys(moves, 0.0)
        is_alone = sum(len(each) > 1 for each in legal) == 1
        left, count, played = self._playouts or math.inf, 1, 0
        while left and not clock.has_run_out():
            joint_move, started = [self._random.choice(each) for each in legal], time.perf_counter()
            count = int(min(count, max(left // len(moves), 1))) if self._playouts else count
            for move in moves[: int(min(left, len(moves)))]:
                joint_move[seat] = move
                after = game.next_state(state, joint_move)
                if (goals := self._sampler.mean_goals(after, count, clock)) is None:
                    break
                visits[move] += count
                totals[move] += count * goals[seat]
                left -= count
                played += 0 if game.is_terminal(after) else count
            is_slow = time.perf_counter() - started > _LONGEST_CALL_SECONDS * len(moves)
            if not (clock.is_limited and is_slow):
                # A round draws the other roles' moves once, so if they have a choice it takes many rounds.
                done = visits[moves[0]]
                count = min(1 + (done if is_alone else math.isqrt(done)), _MOST_IN_A_CALL)
        found = [MoveStatistics(m, visits[m], totals[m] / visits[m] if visits[m] else None) for m in moves]
        ranked, cut = tuple(best_first(found)), self._sampler.horizon.end_search(game)
        return Decision(
            ranked[0].move, Analysis({role: ranked}, played, clock.elapsed, len(moves), 0, cut=cut)
        )
