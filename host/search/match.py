"""One game, played from its start to its end."""

from __future__ import annotations

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, cast

from host.search.player import Decision, Perceiver, Player
from host.search.view import Turn, View
from propnet import ArgumentError, IllegalMoveError
from propnet.gdl.kif import normal_form
from propnet.reasoner import DEPTH_LIMIT

if TYPE_CHECKING:
    from propnet import Game, State


class Follower(ABC):
    """A player that is told of a match's course, because it keeps the state somewhere else."""

    @abstractmethod
    def begin(self, role: str) -> None: ...

    @abstractmethod
    def choose(self, state: State, role: str) -> Decision: ...

    @abstractmethod
    def observe(self, moves: Sequence[str], *, last: bool) -> None:
        """Every role's move, or none if the game hides information. `last` says that they ended the game."""

    @abstractmethod
    def end(self) -> None:
        """Called however the match ends, even if `begin` failed."""


@dataclass(frozen=True)
class Step:
    number: int
    before: State
    decisions: tuple[Decision, ...]
    after: State
    seconds: tuple[float, ...] = field(default=(), compare=False)
    """How long each role took to choose."""


@dataclass(frozen=True)
class Match:
    steps: tuple[Step, ...]
    goals: tuple[int, ...] | None
    """None if the match was stopped at the step limit."""


def play_match(
    game: Game,
    players: Sequence[Player],
    *,
    step_limit: int = DEPTH_LIMIT,
    on_step: Callable[[Step], None] | None = None,
) -> Match:
    """Play one match with one player a role. `on_step` sees a step only after every role has chosen.

    In a game that hides information, no player is given a state: each must be a `Perceiver`.
    """
    if len(players) != len(game.roles):
        raise ArgumentError(f"expected one player for each of {', '.join(game.roles)}, got {len(players)}")
    seats = list(zip(players, game.roles, strict=True))
    for player, role in seats:
        if game.hides_information and not isinstance(player, Perceiver):
            raise ArgumentError(f"{game.name} hides information, but {role}'s player has no choose_from")
    histories: dict[str, tuple[Turn, ...]] = dict.fromkeys(game.roles, ())
    followers = [(player, role) for player, role in seats if isinstance(player, Follower)]
    state = game.initial_state
    steps: list[Step] = []
    with contextlib.ExitStack() as endings:
        for follower, role in followers:
            endings.callback(follower.end)
            follower.begin(role)
        while not game.is_terminal(state):
            if len(steps) >= step_limit:
                return Match(tuple(steps), None)
            shown = [
                View(role, history, game.legal_moves(state, role)) if game.hides_information else state
                for role, history in histories.items()
            ]
            decisions, seconds = zip(*map(_timed, players, shown, game.roles), strict=True)
            after = game.next_state(state, [decision.move for decision in decisions])
            decisions = tuple(
                _respelled(game, state, *each) for each in zip(game.roles, decisions, strict=True)
            )
            moves = [decision.move for decision in decisions]
            steps.append(Step(len(steps) + 1, state, decisions, after, seconds))
            if game.hides_information:
                for role, move, seen in zip(game.roles, moves, game.percepts(state, moves), strict=True):
                    histories[role] += ((move, seen),)
            for follower, _ in followers:
                follower.observe(() if game.hides_information else moves, last=game.is_terminal(after))
            if on_step is not None:
                on_step(steps[-1])
            state = after
    return Match(tuple(steps), game.goals(state))


def as_decision(answer: object) -> Decision:
    """A user's `choose` may return the move alone."""
    decision = Decision(answer) if isinstance(answer, str) else answer
    if not (isinstance(decision, Decision) and isinstance(decision.move, str)):
        raise IllegalMoveError(f"choose must return a move's text or a Decision, not {answer!r:.200}")
    return decision


def ask(player: Player, shown: State | View, role: str) -> Decision:
    if isinstance(shown, View):
        return as_decision(cast(Perceiver, player).choose_from(shown))
    return as_decision(player.choose(shown, role))


def _timed(player: Player, shown: State | View, role: str) -> tuple[Decision, float]:
    started = time.perf_counter()
    return ask(player, shown, role), time.perf_counter() - started


def _respelled(game: Game, state: State, role: str, decision: Decision) -> Decision:
    """A legal move as the sheet spells it, since a remote player may know it in no other spelling."""
    legal = {move.lower(): move for move in game.legal_moves(state, role)}
    return replace(decision, move=legal[normal_form(decision.move)])
