"""How hard a check looks, and what it has to say."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from propnet.build.child import BuildBudget
from propnet.errors import Error, LimitError
from propnet.gdl.source import Remark, Source, foremost
from propnet.playouts import DEPTH_LIMIT, PLAYOUT_STEPS


@dataclass(frozen=True)
class CheckSettings:
    playouts: int = 1_000_000
    depth_limit: int = PLAYOUT_STEPS
    longer_limit: int | None = DEPTH_LIMIT  # for a second try, if the only fault is that games were cut
    seed: int = 0
    seconds: float = 60  # for the random games
    engine: str = "auto"
    # An author is waiting, and `logic` can stand in: so less time than `load` allows.
    budget: BuildBudget = BuildBudget(seconds=60)  # noqa: RUF009


Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Finding:
    """`message` says it all. A fault in play also has the joint `moves` that lead to its `state`."""

    severity: Severity
    kind: str
    message: str
    line: int | None = None
    column: int | None = None
    moves: tuple[tuple[str, ...], ...] | None = None
    state: tuple[str, ...] | None = None


@dataclass
class Coverage:
    """How much of the game was played. The means are only given for a game with no fault in play."""

    playouts: int = 0
    cut: int = 0
    states: int = 0  # met by the search from the initial state
    exhaustive: bool = False
    mean_length: float | None = None
    mean_goals: dict[str, float] | None = None


@dataclass
class Played:
    findings: list[Finding] = field(default_factory=list)
    coverage: Coverage = field(default_factory=Coverage)
    fluents: set[str] = field(default_factory=set)  # that held in some state
    moves: set[tuple[str, str]] = field(default_factory=set)  # a role, and what was legal in a live state


def of_remarks(source: Source, severity: Severity, remarks: Iterable[Remark]) -> list[Finding]:
    return [
        Finding(
            "note" if kind == "too-many" else severity,
            kind,
            source.message(offset, cause),
            *((None, None) if offset is None else source.place(offset)),
        )
        for offset, cause, kind in foremost(remarks)
    ]


def of_error(name: str, error: Error, kind: str) -> Finding:
    place = re.match(rf"{re.escape(name)}:(\d+):(\d+): ", str(error))
    line, column = map(int, place.groups()) if place else (None, None)
    return Finding("error", "limit" if isinstance(error, LimitError) else kind, str(error), line, column)
