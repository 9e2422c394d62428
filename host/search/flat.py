"""Flat Monte Carlo: as many playouts after each move, and no tree."""

import contextlib
import math
from collections.abc import Sequence

from host.search.analysis import Analysis, MoveStatistics, best_first
from host.search.budget import Budget
from host.search.player import Decision, TimedPlayer
from host.search.sampling import Sampler
from propnet import State
from propnet.support.deadline import Deadline, OutOfTimeError

_LONGEST_CALL_SECONDS, _MOST_IN_A_CALL = 0.005, 1 << 20


class FlatSearch:
    """One choice's search. Roles that move at the same time are taken to be random.

    `ranked` may be read at any time, even while another thread is in `run`.
    """

    def __init__(self, sampler: Sampler, state: State, role: str, legal: Sequence[str]) -> None:
        self._sampler, self._state, self._seat = sampler, state, sampler.game.roles.index(role)
        self._moves = sampler.random.sample(legal, len(legal))
        self._results = dict.fromkeys(self._moves, (0, 0.0))  # playouts, and the sum of their goals
        self.played = 0

    @property
    def ranked(self) -> tuple[MoveStatistics, ...]:
        results = [(move, *self._results[move]) for move in self._moves]
        return tuple(best_first(MoveStatistics(m, n, total / n if n else None) for m, n, total in results))

    def run(self, playouts: float, deadline: Deadline) -> None:
        """Try each move in turn, in rounds that grow."""
        game, moves, count = self._sampler.game, self._moves, 1
        legal = [game.legal_moves(self._state, role) for role in game.roles]
        is_alone = sum(len(each) > 1 for each in legal) == 1
        with contextlib.suppress(OutOfTimeError):
            while playouts:
                joint_move, started = [self._sampler.random.choice(each) for each in legal], deadline.elapsed
                count = int(min(count, max(playouts / len(moves), 1)))
                for move in moves[: int(min(playouts, len(moves)))]:
                    joint_move[self._seat], (visits, total) = move, self._results[move]
                    self._results[move] = (
                        visits + count,
                        total + count * self._goal(joint_move, count, deadline),
                    )
                    playouts -= count
                if not (
                    deadline.is_limited and deadline.elapsed - started > _LONGEST_CALL_SECONDS * len(moves)
                ):
                    # A round draws the other roles' moves once, so if they have a choice it takes many.
                    done = self._results[moves[0]][0]
                    count = min(1 + (done if is_alone else math.isqrt(done)), _MOST_IN_A_CALL)

    def _goal(self, joint_move: Sequence[str], count: int, deadline: Deadline) -> float:
        after = self._sampler.game.next_state(self._state, joint_move)
        goal = self._sampler.mean_goals(after, count, deadline)[self._seat]
        self.played += 0 if self._sampler.game.is_terminal(after) else count
        return goal


class FlatPlayer(TimedPlayer):
    """Plays the move with the best mean goal."""

    def __init__(self, sampler: Sampler, budget: Budget | None = None) -> None:
        self._sampler, self._playouts = sampler, budget.playouts if budget else None
        super().__init__(
            sampler.game, budget.seconds if budget else None, has_other_limit=bool(self._playouts)
        )

    def _search(self, state: State, role: str, deadline: Deadline) -> Decision:
        search = FlatSearch(self._sampler, state, role, self._game.legal_moves(state, role))
        search.run(self._playouts or math.inf, deadline)
        ranked, cut = search.ranked, self._sampler.horizon.end_search(self._game)
        return Decision(
            ranked[0].move, Analysis({role: ranked}, search.played, deadline.elapsed, len(ranked), 0, cut=cut)
        )
