"""What the minimax family shares: the game as one role sees it, down to a horizon."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from host.search.classical.evaluation import Evaluation, checked
from host.search.clock import Clock
from host.search.footprint import DEFAULT_MEMORY, state_bytes
from host.search.sampling import Sampler
from propnet import State

# An estimate stays this far inside the scale, so that its two ends always mean a certain result.
_DOUBT = 1e-6


class OutOfTimeError(Exception):
    pass


class Lookahead(ABC):
    """One choice's search. Values are the goals of `role`, and depths count joint moves."""

    def __init__(self, sampler: Sampler, role: str, evaluation: Evaluation | int, clock: Clock) -> None:
        """In place of a function, `evaluation` may be a number of playouts."""
        game = sampler.game
        self._game, self._role, self._seat = game, role, game.roles.index(role)
        self._evaluation, self._sampler, self._clock = evaluation, sampler, clock
        self.scale = sampler.scale.nominal if callable(evaluation) else sampler.scale
        self._table_room = DEFAULT_MEMORY // state_bytes(game, game.initial_state)
        self.nodes = self.playouts = 0
        self.guesses = 0
        """Grows whenever a value rests on the horizon."""

    @abstractmethod
    def move_value(self, state: State, move: str, depth: int, to_beat: float) -> float | None:
        """What `move` is worth when `depth` steps are seen. May be None if that is no more than `to_beat`."""

    def _own_moves(self, state: State) -> Sequence[str]:
        return self._game.legal_moves(state, self._role)

    def _choices(self, state: State, move: str) -> list[Sequence[str]]:
        """Each role's moves, given ours."""
        game = self._game
        return [(move,) if role == self._role else game.legal_moves(state, role) for role in game.roles]

    def _joint_moves(self, state: State, move: str) -> Iterator[tuple[str, ...]]:
        return itertools.product(*self._choices(state, move))

    def _child(self, state: State, joint_move: Sequence[str]) -> State:
        if self._clock.has_run_out():
            raise OutOfTimeError
        self.nodes += 1
        return self._game.next_state(state, joint_move)

    def _leaf_value(self, state: State, depth: int) -> float | None:
        """None if the search goes on from here."""
        if self._game.is_terminal(state):
            return self._game.goals(state)[self._seat]
        if depth:
            return None
        self.guesses += 1
        return min(max(self._estimate(state), self.scale.low + _DOUBT), self.scale.high - _DOUBT)

    def _estimate(self, state: State) -> float:
        if callable(self._evaluation):
            return checked(self._evaluation(self._game, state, self._role), self.scale)
        goals = self._sampler.mean_goals(state, self._evaluation, self._clock)
        if goals is None:
            raise OutOfTimeError
        self.playouts += self._evaluation
        return goals[self._seat]
