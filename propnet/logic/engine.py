"""The `logic` engine: states as text outside, and as terms inside."""

import functools
import random
from collections.abc import Callable, Sequence

from propnet.gdl.checks import hides_information
from propnet.gdl.dependencies import INIT, NEXT
from propnet.gdl.syntax import Sheet
from propnet.logic.clauses import clause_of
from propnet.logic.evaluator import Evaluator, Fluents
from propnet.logic.terms import Term, TermSpelling, unifier
from propnet.playouts import Tally
from propnet.state import Origin, State
from propnet.support import faults

# Positions are remembered, with the moves between them, until they hold about this many terms in all.
_MOST_TERMS_REMEMBERED = 400_000
_TERMS_PER_ENTRY = 16


class _Position:
    """A state, and whatever has been asked about it."""

    __slots__ = ("fluents", "legal", "scores", "successors", "terminal")

    def __init__(self, fluents: Fluents) -> None:
        self.fluents = fluents
        self.terminal: bool | None = None
        self.legal: list[list[Term]] | None = None
        self.scores: list[int] | None = None
        self.successors: dict[tuple[Term, ...], Fluents] = {}


class LogicEngine:
    """A `Reasoner`. Making one evaluates the first state, so that a hopeless sheet is refused at once."""

    engine = "logic"

    def __init__(self, name: str, sheet: Sheet, origin: Origin | None = None) -> None:
        self._origin = origin
        self._name, self._spelling, self._evaluator = name, TermSpelling(sheet), Evaluator(sheet)
        self._heads = {clause_of(rule).head for rule in sheet.rules if rule.head.relation in (INIT, NEXT)}
        self._positions: dict[Fluents, _Position] = {}
        self._remembered = 0
        self._fluents = functools.lru_cache(256)(self._read)
        self.roles = tuple(map(self._spelling.text, self._evaluator.roles))
        self.hides_information = hides_information(sheet)
        self.initial_state = self._state(self._evaluator.initial)
        if not self.is_terminal(self.initial_state):
            legal = self._legal(first := self._position(self._evaluator.initial))
            if all(legal):
                self._after(first, tuple(moves[0] for moves in legal))

    def spelled(self, fluent: str) -> str | None:
        term = self._spelling.term(fluent)
        if term is None or (
            (term,) not in self._heads and all(unifier((term,), h) is None for h in self._heads)
        ):
            return None
        text: str = self._spelling.text(term)
        return text

    def is_terminal(self, state: State) -> bool:
        return self._is_terminal(self._position(self._fluents(state)))

    def legal(self, state: State, seat: int) -> tuple[str, ...]:
        return tuple(map(self._spelling.text, self._legal(self._position(self._fluents(state)))[seat]))

    def goals(self, state: State) -> Sequence[Sequence[str]]:
        return self._goals(self._position(self._fluents(state)))

    def advance(self, state: State, moves: Sequence[str]) -> State:
        return self._state(self._after(self._position(self._fluents(state)), self._terms(moves)))

    def percepts(self, state: State, moves: Sequence[str]) -> tuple[frozenset[str], ...]:
        seen = self._evaluator.percepts(self._fluents(state), self._terms(moves))
        return tuple(frozenset(map(self._spelling.text, terms)) for terms in seen)

    def play_out(
        self, state: State, count: int, seed: int, depth_limit: int, give_way: Callable[[], bool]
    ) -> Tally:
        """Fewer than `count` are played if `give_way` says so. Python's lock makes threads no use here."""
        start, draw = self._position(self._fluents(state)), random.Random(seed).random
        sums, played, cut, steps = [0] * len(self.roles), 0, 0, 0
        while played < count and not give_way():
            position, depth = start, 0
            while not self._is_terminal(position):
                if depth == depth_limit:
                    cut += 1
                    break
                legal = self._legal(position)
                if not all(legal):
                    raise faults.dead_end(
                        self._name, self._state(position.fluents), self.roles[legal.index([])]
                    )
                moves = tuple([choices[int(draw() * len(choices))] for choices in legal])
                position = self._position(self._after(position, moves))
                depth += 1
            else:
                sums = [total + score for total, score in zip(sums, self._scores(position), strict=True)]
            played += 1
            steps += depth
        return Tally(played, tuple(sums), cut, steps)

    def _read(self, state: State) -> Fluents:
        terms = {self._spelling.term(fluent): fluent for fluent in state._fluents}
        if None in terms:
            raise faults.foreign(self._name, terms[None])
        return frozenset(terms)  # type: ignore[arg-type]

    def _terms(self, moves: Sequence[str]) -> tuple[Term, ...]:
        return tuple(term for move in moves if (term := self._spelling.term(move)))

    def _state(self, fluents: Fluents) -> State:
        return State(frozenset(map(self._spelling.text, fluents)), self._origin)

    def _position(self, fluents: Fluents) -> _Position:
        position = self._positions.get(fluents)
        if position is None:
            position = self._positions[fluents] = _Position(fluents)
            self._remember(len(fluents))
        return position

    def _remember(self, terms: int) -> None:
        self._remembered += terms + _TERMS_PER_ENTRY
        if self._remembered > _MOST_TERMS_REMEMBERED:
            self._positions, self._remembered = {}, 0

    def _is_terminal(self, position: _Position) -> bool:
        if position.terminal is None:
            position.terminal = self._evaluator.is_terminal(position.fluents)
        return position.terminal

    def _legal(self, position: _Position) -> list[list[Term]]:
        if position.legal is None:
            rank = self._spelling.rank
            position.legal = [sorted(moves, key=rank) for moves in self._evaluator.legal(position.fluents)]
            self._remember(sum(map(len, position.legal)))
        return position.legal

    def _goals(self, position: _Position) -> list[list[str]]:
        text, rank = self._spelling.text, self._spelling.rank
        return [list(map(text, sorted(held, key=rank))) for held in self._evaluator.goals(position.fluents)]

    def _scores(self, position: _Position) -> list[int]:
        if position.scores is None:
            state, held = self._state(position.fluents), self._goals(position)
            position.scores = [
                faults.score(self._name, state, *each) for each in zip(self.roles, held, strict=True)
            ]
        return position.scores

    def _after(self, position: _Position, moves: tuple[Term, ...]) -> Fluents:
        after = position.successors.get(moves)
        if after is None:
            after = self._position(self._evaluator.next_state(position.fluents, moves)).fluents
            position.successors[moves] = after
            self._remember(len(moves))
        return after
