"""What a match counts for."""

from __future__ import annotations

import functools
import statistics
from dataclasses import dataclass

from host.arena.plan import ArenaPlan, Fixture
from host.players.conduct import FaultKind
from host.players.record import Record
from host.scoring import USUAL, Scale
from propnet.gdl.goals import goal_range
from propnet.gdl.reading import sheet_of


@dataclass(frozen=True)
class Showing:
    """One player's part in one match. A player with several seats gets their mean."""

    score: float
    """The goal, on a scale from 0 to 100 whatever the game's own."""
    faults: tuple[FaultKind, ...]

    @property
    def merit(self) -> float:
        """What ranks it: a forfeit comes below every score."""
        return -1 if self.faults else self.score


@dataclass(frozen=True)
class Result:
    fixture: Fixture
    showings: dict[int, Showing]
    """By player; empty if a fault of the rules ended the match."""
    was_cut: bool

    @classmethod
    def of(cls, plan: ArenaPlan, record: Record) -> Result:
        """Raises ValueError for a record that is not of this plan."""
        game = [game.name for game in plan.games].index(record.game)
        seated = {n: plan.players.index(name) for n, name in enumerate(record.players) if name is not None}
        if record.round is None or len(seated) != plan.games[game].seats:
            raise ValueError(record.game)
        fixture = Fixture(record.round, game, tuple(seated.values()))
        if record.error is not None:
            return cls(fixture, {}, was_cut=False)
        scale = _scale_of(record.game, record.rules)
        low, span = scale.nominal.low, scale.nominal.span
        goals = [
            (goal - low) * USUAL.span / span for goal in record.goals or [scale.middle] * len(record.roles)
        ]
        showings = {}
        for player in sorted(set(fixture.lineup)):
            roles = [role for role, taker in seated.items() if taker == player]
            faults = tuple(fault.kind for fault in record.faults if record.roles.index(fault.role) in roles)
            showings[player] = Showing(0 if faults else statistics.fmean(goals[n] for n in roles), faults)
        return cls(fixture, showings, was_cut=record.goals is None)


@functools.lru_cache(64)
def _scale_of(name: str, rules: str) -> Scale:
    return Scale(*goal_range(sheet_of(name, rules)))
