"""The best way through a puzzle that is known, whoever found it."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace

from host.scoring import Scale
from host.search.analysis import Analysis, MoveStatistics
from propnet import Game, RuleError, State

# In a game that can go on for ever, a result that is in hand must be taken in the end.
_MOST_DETOURS, _DETOURS_TRIED = 200, 4


class BestLine:
    """The best way through a single-player game that has been seen."""

    def __init__(self, game: Game) -> None:
        self._game, self._scale = game, Scale.of(game)
        self.goal = self._scale.low  # a line must be worth more than this to be of interest
        self._ceiling = self._scale.high
        self._next: dict[State, State] = {}
        self._detours = 0

    @property
    def is_perfect(self) -> bool:
        return self.goal >= self._ceiling

    def offer(self, states: Sequence[State]) -> None:
        """Consider a game that runs from the search's root to its end."""
        if (goal := self._game.goals(states[-1])[0]) > self.goal:
            # A state that comes twice keeps its last successor, which cuts the loop out.
            self.goal, self._next = goal, dict(itertools.pairwise(states))

    def offer_moves(self, root: State, moves: Iterable[str]) -> None:
        """Consider a plan, if the rules bear it out."""
        if states := self._replayed(root, moves):
            self.offer(states)

    def prove(self, root: State) -> None:
        """Take note that no game from the root is better. That says nothing of the states before it."""
        if root in self._next:
            self._ceiling, self._next = self.goal, dict(itertools.pairwise(self._states(root)))

    def move_root(self, state: State) -> None:
        if state not in self._next:
            self.goal, self._ceiling, self._next, self._detours = self._scale.low, self._scale.high, {}, 0

    def moves(self, state: State) -> list[str]:
        """The line from one of its states to its end."""
        return list(map(self._move, self._states(state)[:-1]))

    def put_first(self, analysis: Analysis, state: State) -> Analysis:
        """Rank the line's next move first, with the line's goal, unless a better one is proven."""
        ((role, moves),) = analysis.moves.items()
        if state not in self._next or (moves[0].proven and round(moves[0].mean_goal or 0) > self.goal):
            return analysis
        chosen = {each.move: each for each in moves}[self._move(state)]
        if chosen.proven and not (self.is_perfect or analysis.solved):
            chosen = self._detour(state, moves) or chosen
        first = replace(chosen, mean_goal=float(self.goal), proven=chosen.proven or self.is_perfect)
        ranked = (first, *(each for each in moves if each is not chosen))
        return replace(analysis, moves={role: ranked}, solved=analysis.solved or self.is_perfect)

    def _detour(self, state: State, moves: Sequence[MoveStatistics]) -> MoveStatistics | None:
        """Lead the line through an open move, if it ends as well after that. Better may yet be found."""
        if self._detours == _MOST_DETOURS:
            return None
        plan = self.moves(state)
        for each in [each for each in moves if not each.proven][:_DETOURS_TRIED]:
            states = self._replayed(state, [each.move, *plan])
            if states and state not in states[1:] and (goal := self._game.goals(states[-1])[0]) >= self.goal:
                self.goal, self._next = goal, dict(itertools.pairwise(states))
                self._detours += 1
                return each
        return None

    def _states(self, state: State) -> list[State]:
        states = [state]
        while states[-1] in self._next:
            states.append(self._next[states[-1]])
        return states

    def _move(self, state: State) -> str:
        game, after = self._game, self._next[state]
        return next(m for m in game.legal_moves(state, game.roles[0]) if game.next_state(state, [m]) == after)

    def _replayed(self, root: State, moves: Iterable[str]) -> list[State] | None:
        """The states of the game that the moves play, if they are legal and end it."""
        game, states = self._game, [root]
        try:
            for move in moves:
                if move not in game.legal_moves(states[-1], game.roles[0]):
                    return None
                states.append(game.next_state(states[-1], [move]))
                if game.is_terminal(states[-1]):
                    game.goals(states[-1])
                    return states
        except RuleError:  # a fault that play need never meet
            pass
        return None
