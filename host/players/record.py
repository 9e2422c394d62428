"""A finished match, in a file that needs nothing else to be replayed.

The players' names in it are only text: nothing here imports or contacts them.
"""

from collections.abc import Sequence, Sized
from pathlib import Path
from typing import Annotated

import msgspec

from host.players import documents
from host.players.conduct import Clocks, FaultKind
from host.search.match import Manager, Match, Step
from host.search.player import Decision
from propnet import ArgumentError, Game, IllegalMoveError

_Goal = Annotated[int, msgspec.Meta(ge=-999_999, le=999_999)]


class Fault(msgspec.Struct, frozen=True):
    role: str
    step: int  # 0 before the first move. From this step on, the role's moves are random.
    kind: FaultKind
    detail: str


class RecordedMoves(msgspec.Struct, frozen=True):
    moves: tuple[str, ...]
    seconds: tuple[float, ...]


class Record(documents.Document, frozen=True, kw_only=True):
    """Every tuple but `steps` and `faults` has one entry a role."""

    format: str = "propnet match"
    version: int = 2
    game: str
    roles: tuple[str, ...]
    players: tuple[str | None, ...]  # None for the role that chance plays
    goals: tuple[_Goal, ...] | None  # None if the match was cut at the depth limit, or by an `error`
    faults: tuple[Fault, ...] = ()
    error: str | None = None  # a fault of the rules that ended the match
    round: int | None = None
    seed: int | None = None
    clocks: Clocks | None = None
    opening: int = 0  # so many of the first steps were given, not chosen; version 1 has none
    steps: tuple[RecordedMoves, ...]
    rules: str

    def __post_init__(self) -> None:
        by_role: list[Sized] = [self.players, self.roles if self.goals is None else self.goals]
        by_role += [part for turn in self.steps for part in (turn.moves, turn.seconds)]
        if any(len(each) != len(self.roles) for each in by_role):
            raise ValueError("players, goals, moves and seconds each need one entry a role")
        if any(fault.role not in self.roles for fault in self.faults):
            raise ValueError("a fault names no role")


def turns(steps: Sequence[Step]) -> tuple[RecordedMoves, ...]:
    return tuple(RecordedMoves(step.moves, tuple(round(each, 4) for each in step.seconds)) for step in steps)


def record_of(game: Game, players: Sequence[str | None], match: Match, seed: int | None = None) -> Record:
    names = tuple(name and documents.as_text(name) for name in players)
    return Record(
        game=documents.as_text(game.name),
        roles=game.roles,
        players=names,
        goals=match.goals,
        seed=seed,
        steps=turns(match.steps),
        rules=game.text,
    )


def read_record(path: Path | str) -> Record:
    return documents.read(Path(path), Record)


def replay(record: Record, game: Game) -> Match:
    """Play the moves again in a game of the record's rules. Raises unless they lead to its goals."""
    if game.roles != record.roles:
        raise ArgumentError(f"the record's roles are not those of its rules, {', '.join(game.roles)}")
    manager = Manager(game)
    for number, turn in enumerate(record.steps, 1):
        if not manager.goes_on():
            raise ArgumentError(f"step {number} of the record comes after the end of the game")
        try:
            manager.advance(list(map(Decision, turn.moves)), turn.seconds)
        except IllegalMoveError as error:
            raise IllegalMoveError(f"step {number} of the record: {error}") from None
    goals = manager.result().goals if record.error is None else None
    if goals != record.goals:
        raise ArgumentError(f"the record has the goals {record.goals}, but its moves lead to {goals}")
    return Match(tuple(manager.steps), goals)
