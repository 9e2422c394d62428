"""One game, a decision at a time.

A step of GDL is a move by every role at once. Here the players are asked in order, chance moves last, and
only then does the step happen. So nobody's observation shows what another has chosen in the same step.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from host.adapters.encoding import NONE, Encoding, step_limit
from propnet import IllegalMoveError
from propnet.support.bits import Flags, Words, to_members, to_words, words_for
from propnet.support.faults import listed


@dataclass(frozen=True)
class PastStep:
    moves: tuple[int, ...]  # for each seat
    memories: Flags  # for each player, after the step


@dataclass(frozen=True, eq=False)
class Position:
    """Immutable. It holds nothing of the rules, so it is small to pickle."""

    rows: Words  # just one
    past: tuple[PastStep, ...]
    rewards: tuple[float, ...]
    legal: tuple[tuple[int, ...], ...]  # each player's actions; none once the game is over
    outcomes: tuple[int, ...] = ()  # chance's
    waiting: tuple[int, ...] = ()  # the players yet to be asked in this step
    chosen: tuple[tuple[int, int], ...] = ()  # those that have been, with their actions
    terminated: bool = False
    truncated: bool = False

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @property
    def is_over(self) -> bool:
        return self.terminated or self.truncated


class Turns:
    """Each position that it gives is over, or waits for a player, or else for chance to make a choice."""

    def __init__(self, encoding: Encoding, max_steps: int, *, asks_everyone: bool) -> None:
        self.encoding, self.max_steps = encoding, step_limit(max_steps)
        self._asks_everyone = asks_everyone
        self._blank = encoding.blank_memories(1)
        self._legal_words = words_for(len(encoding.packed.moves))
        self._meanings = list(zip(encoding.player_of.tolist(), encoding.action_of.tolist(), strict=True))
        self.start = self._settled(self._position(encoding.start, ()))

    def after_actions(self, position: Position, actions: Sequence[int]) -> Position:
        """The next players in waiting play these."""
        chosen = tuple(zip(position.waiting[: len(actions)], map(int, actions), strict=True))
        for player, action in chosen:
            self._check(action, position.legal[player], self.encoding.actions, self.encoding.players[player])
        waiting = position.waiting[len(actions) :]
        return self._settled(replace(position, waiting=waiting, chosen=position.chosen + chosen))

    def after_outcome(self, position: Position, outcome: int) -> Position:
        self._check(outcome, position.outcomes, self.encoding.outcomes, "random")
        return self._settled(self._stepped(position, outcome))

    def after_luck(self, position: Position, random: np.random.Generator) -> Position:
        """Play chance's moves, until a player is wanted or the game is over."""
        while not position.is_over and not position.waiting:
            position = self.after_outcome(position, random.choice(position.outcomes))
        return position

    def observation(self, position: Position, player: int) -> Flags:
        return self.encoding.observations(position.rows, self._memories(position))[0, player, ...]

    def fluents(self, position: Position) -> str:
        return " ".join(self.encoding.packed.fluents[fluent] for fluent in to_members(position.rows[0]))

    def _check(self, number: int, legal: Sequence[int], terms: Sequence[str], role: str) -> None:
        if number not in legal:
            term = f", {terms[number]}," if 0 <= number < len(terms) else ""
            raise IllegalMoveError(
                f"{self.encoding.game.name}: action {number}{term} is not legal for {role} here; "
                f"the legal moves are {listed([terms[each] for each in legal])}"
            )

    def _memories(self, position: Position) -> Flags:
        return position.past[-1].memories[np.newaxis] if position.past else self._blank

    def _settled(self, position: Position) -> Position:
        while not position.is_over and not position.waiting and len(position.outcomes) < 2:
            position = self._stepped(position, *position.outcomes)
        return position

    def _stepped(self, position: Position, outcome: int = NONE) -> Position:
        encoding, chosen = self.encoding, dict(position.chosen)
        moves = [
            int(encoding.move_of[player, chosen.get(player, legal[0])])
            for player, legal in enumerate(position.legal)
        ]
        if encoding.chance is not None:
            moves.insert(encoding.chance, encoding.chance_moves[outcome])
        memories = encoding.remembered(self._memories(position), position.rows, np.array([moves]))
        rows = encoding.packed.engine.advance(position.rows, to_words(moves, len(self._meanings))[np.newaxis])
        return self._position(rows, (*position.past, PastStep(tuple(moves), memories[0])))

    def _position(self, rows: Words, past: tuple[PastStep, ...]) -> Position:
        # For one state, `batch.view` costs several times as much as the engine. It is kept for the ends.
        encoding, words = self.encoding, self.encoding.packed.engine.observe(rows)[0]
        if words[-1] or len(past) >= self.max_steps:
            return self._ending(rows, past)
        actions: list[list[int]] = [[] for _ in encoding.players]
        outcomes = []
        for move in to_members(words[: self._legal_words]):
            player, action = self._meanings[move]
            if player == NONE:
                outcomes.append(move - encoding.chance_moves.start)
            else:
                actions[player].append(action)
        if not all(actions) or (encoding.chance is not None and not outcomes):
            encoding.packed.view(rows)  # raises, naming the role and the state
        legal = tuple(tuple(sorted(each)) for each in actions)
        return Position(rows, past, (0.0,) * len(legal), legal, tuple(outcomes), self._asked(legal))

    def _ending(self, rows: Words, past: tuple[PastStep, ...]) -> Position:
        view, seats = self.encoding.packed.view(rows), self.encoding.seats
        ended = bool(view.terminal[0])
        rewards = tuple(
            self.encoding.reward(goal) if ended else 0.0 for goal in view.goals[0, seats].tolist()
        )
        return Position(rows, past, rewards, legal=((),) * len(seats), terminated=ended, truncated=not ended)

    def _asked(self, legal: Sequence[Sequence[int]]) -> tuple[int, ...]:
        players = range(len(legal))
        if self._asks_everyone:
            return tuple(players)
        choosers = tuple(player for player in players if len(legal[player]) > 1)
        # Where information is hidden, being asked must say nothing of what others can do.
        if choosers or self.encoding.hidden:
            return choosers
        return tuple(player for player in players if legal[player][0] != self.encoding.noop)[:1]
