"""Faults in play, each with a witness: the moves that lead to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from propnet.batch.packed import Observation
from propnet.lint.findings import Coverage, Finding
from propnet.support.faults import as_score, counted, shown

KINDS = ("no-move", "no-goal", "two-goals", "bad-goal")


_MOST_SHOWN = 60


class PlayFault(NamedTuple):
    kind: str
    role: int = 0


LOOP, CUT = PlayFault("loop"), PlayFault("cut")


@dataclass(frozen=True)
class Witness:
    """Joint moves from the initial state to `state`; None if they were not found."""

    moves: tuple[tuple[str, ...], ...] | None
    state: tuple[str, ...]
    seen: Observation
    first_met: int = 0  # the step that first led to `state`


def faults_of(seen: Observation) -> Iterator[PlayFault]:
    for role, (legal, goals) in enumerate(zip(seen.legal, seen.goals, strict=True)):
        if not seen.terminal:
            if not legal:
                yield PlayFault("no-move", role)
        elif len(goals) != 1:
            yield PlayFault("two-goals" if goals else "no-goal", role)
        elif as_score(goals[0]) is None:
            yield PlayFault("bad-goal", role)


def abridgements(random: np.random.Generator, length: int, count: int) -> NDArray[np.int64]:
    """Plans for a shorter way: each puts fewer random steps, or none, in place of one stretch.

    For each step and plan, this is the step of the old way to copy, or `length` for a random one.
    """
    start = random.integers(length, size=count)
    saved = (length ** random.random(count)).astype(np.int64)  # mostly a few, but of every magnitude
    improvised = ((length + 1) ** random.random(count) ** 2).astype(np.int64) - 1
    step = np.arange(length - 1)[:, np.newaxis]
    copied = np.where(step < start, step, np.where(step < start + improvised, length, step + saved))
    plans: NDArray[np.int64] = np.minimum(copied, length)
    return plans


@dataclass(frozen=True)
class Reporter:
    name: str
    roles: Sequence[str]
    coverage: Coverage
    depth_limit: int
    shortest_up_to: int = 1  # no way of up to this many steps could be any shorter

    def findings(self, ways: Mapping[PlayFault, Witness]) -> Iterator[Finding]:
        told: set[PlayFault] = set()
        for fault, way in sorted(ways.items(), key=lambda item: len(item[1].moves or ())):
            if fault.kind in KINDS and fault not in told:
                # Roles that fail in the same way in the same state share a finding.
                alike = [each for each in faults_of(way.seen) if each.kind == fault.kind]
                told.update(alike)
                cause = " and ".join(self._words(each, way) for each in alike)
                when = (
                    ", though the game is not over" if fault.kind == "no-move" else " when the game is over"
                )
                yield self._finding(fault.kind, f"{cause}{when}{self._how_soon(way)}", way)
        if loop := ways.get(LOOP):
            earlier = f"the state after step {loop.first_met}" if loop.first_met else "the initial state"
            cause = f"the game can go on for ever: step {len(loop.moves or ())} leads back to {earlier}"
            yield self._finding(LOOP.kind, f"{cause}; {self._cut()}" if self.coverage.cut else cause, loop)
        elif CUT in ways or self.coverage.cut:
            cause = f"{self._cut()}; if the game is only long, raise --depth-limit"
            yield self._finding(CUT.kind, cause, ways.get(CUT))

    def _words(self, fault: PlayFault, way: Witness) -> str:
        role, goals = self.roles[fault.role], way.seen.goals[fault.role]
        if fault.kind == "no-move":
            return f"{role} has no legal move"
        if len(goals) == 1:
            return f"the goal of {role} is {goals[0]}, not a whole number of up to six digits,"
        return f"{role} has {len(goals)} goals ({', '.join(goals)})" if goals else f"{role} has no goal"

    def _how_soon(self, way: Witness) -> str:
        if way.moves is None:
            return "; time ran out before the moves were found"
        if not way.moves:
            return ", in the initial state"
        best = (
            "no way there is shorter" if len(way.moves) <= self.shortest_up_to else "the shortest way found"
        )
        return f", after {counted(len(way.moves), 'step')} ({best})"

    def _cut(self) -> str:
        cut, played = self.coverage.cut, self.coverage.playouts
        share = f"{cut:,} of {played:,} random games were" if cut else "a random game was"
        return f"{share} cut at the depth limit of {counted(self.depth_limit, 'step')}"

    def _finding(self, kind: str, cause: str, way: Witness | None) -> Finding:
        if way is None:
            return Finding("error", kind, f"{self.name}: {cause}")
        # The whole state, so that it can be given to `solve --state`.
        state = "state | " + shown(way.state or ["no fluent holds"], indent="      | ").removeprefix(
            "      | "
        )
        message = "\n".join([f"{self.name}: {cause}", *self._table(way.moves or ()), state])
        return Finding("error", kind, message, moves=way.moves, state=way.state)

    def _table(self, moves: Sequence[Sequence[str]]) -> Iterator[str]:
        rows = [(str(step), joint) for step, joint in enumerate(moves, 1)]
        if len(rows) > _MOST_SHOWN:
            rows[_MOST_SHOWN // 2 : -_MOST_SHOWN // 2] = [("...", [""] * len(self.roles))]
        if rows:
            rows.insert(0, ("step", self.roles))
        widths = [max(map(len, column)) for column in zip(*(joint for _, joint in rows), strict=True)]
        for label, joint in rows:
            yield f"{label:>5} | {'  '.join(map(str.ljust, joint, widths))}".rstrip()
