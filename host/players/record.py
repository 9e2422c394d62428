"""A finished match, in a file that needs nothing else to be replayed.

The players' names in it are only text: nothing here imports or contacts them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence, Sized
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec

from host.players import documents
from host.players.clocks import Clocks
from host.players.faults import FaultKind
from host.search.match import Match, Step
from host.search.player import Decision
from propnet import ArgumentError, IllegalMoveError

if TYPE_CHECKING:
    from propnet import Game

_Goal = Annotated[int, msgspec.Meta(ge=-999_999, le=999_999)]


class Fault(msgspec.Struct, frozen=True):
    role: str
    step: int
    """0 before the first move. From this step on, the role's moves are random."""
    kind: FaultKind
    detail: str


class Turn(msgspec.Struct, frozen=True):
    moves: tuple[str, ...]
    seconds: tuple[float, ...]


class Record(documents.Document, frozen=True, kw_only=True):
    """Every tuple but `steps` and `faults` has one entry a role."""

    format: str = "propnet match"
    version: int = 1
    game: str
    roles: tuple[str, ...]
    players: tuple[str | None, ...]
    """None for the role that chance plays."""
    goals: tuple[_Goal, ...] | None
    """None if the match was cut at the depth limit, or by an `error`."""
    faults: tuple[Fault, ...] = ()
    error: str | None = None
    """A fault of the rules that ended the match."""
    round: int | None = None
    seed: int | None = None
    clocks: Clocks | None = None
    steps: tuple[Turn, ...]
    rules: str

    def __post_init__(self) -> None:
        by_role: list[Sized] = [self.players, self.roles if self.goals is None else self.goals]
        by_role += [part for turn in self.steps for part in (turn.moves, turn.seconds)]
        if any(len(each) != len(self.roles) for each in by_role):
            raise ValueError("players, goals, moves and seconds each need one entry a role")
        if any(fault.role not in self.roles for fault in self.faults):
            raise ValueError("a fault names no role")


def turns(steps: Sequence[Step]) -> tuple[Turn, ...]:
    return tuple(
        Turn(tuple(each.move for each in step.decisions), tuple(round(each, 4) for each in step.seconds))
        for step in steps
    )


def read_record(path: Path | str) -> Record:
    return documents.read(Path(path), Record)


def replay(record: Record, game: Game, on_step: Callable[[Step], None] | None = None) -> Match:
    """Play the moves again in a game of the record's rules. Raises unless they lead to its goals."""
    if game.roles != record.roles:
        raise ArgumentError(f"the record's roles are not those of its rules, {', '.join(game.roles)}")
    state, steps = game.initial_state, []
    for number, turn in enumerate(record.steps, 1):
        if game.is_terminal(state):
            raise ArgumentError(f"step {number} of the record comes after the end of the game")
        try:
            after = game.next_state(state, turn.moves)
        except IllegalMoveError as error:
            raise IllegalMoveError(f"step {number} of the record: {error}") from None
        steps.append(Step(number, state, tuple(map(Decision, turn.moves)), after, turn.seconds))
        if on_step:
            on_step(steps[-1])
        state = after
    goals = game.goals(state) if record.error is None and game.is_terminal(state) else None
    if goals != record.goals:
        raise ArgumentError(f"the record has the goals {record.goals}, but its moves lead to {goals}")
    return Match(tuple(steps), goals)
