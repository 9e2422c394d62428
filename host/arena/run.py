"""Hands a schedule's matches to workers, and stores each as it ends."""

import logging
import os
import secrets
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace

from host.arena.executors import Workers
from host.arena.isolated import Origin
from host.arena.plan import Fixture, resource
from host.arena.referee import Assignment, referee, vet
from host.arena.results import Result
from host.arena.schedule import Fixtures
from host.arena.store import Store
from host.ggp.messages import new_match_id
from host.players.conduct import PlayerError
from host.players.record import Record
from host.players.specs import GameSpec, PlayerSpec
from propnet import ArgumentError, Error, SheetError

_LOOKAHEAD = 8  # fixtures a job, that may wait for a server or a board while later ones go ahead

_log = logging.getLogger("propnet")


def settled(sheet: GameSpec) -> GameSpec:
    """Build the game now, and fix its engine, so that every player has the same one from its first move."""
    if sheet.engine != "auto":
        sheet.load()
        return sheet
    try:
        return settled(replace(sheet, engine="jit"))
    except SheetError:
        raise
    except Error as error:
        _log.warning("%s has no compiled propnet, so it plays on the slower `logic`: %s", sheet.name, error)
        return replace(sheet, engine="logic")


class ArenaRun:
    """`sheets` and `specs` are the games and the players of the store's plan, in its order."""

    def __init__(
        self, store: Store, sheets: Sequence[GameSpec], specs: Sequence[PlayerSpec], workers: Workers
    ) -> None:
        self._store, self._sheets, self._specs, self._workers = store, sheets, specs, workers
        self._origin = Origin(secrets.token_hex(8), os.getcwd())
        self._under_way: dict[Future[Record], Fixture] = {}

    def vet_players(self) -> None:
        left_in = self._store.engagements()
        for spec in self._specs:
            case = self._origin, spec, self._sheets[0].engine, left_in.get(spec.kind)
            try:
                self._workers.executor.submit(vet, *case).result()
            except PlayerError as error:
                named = str(spec) in error.detail
                raise ArgumentError(error.detail if named else f"{spec} cannot play: {error}") from None

    def play(self, schedule: Fixtures) -> Iterator[tuple[Record, Result]]:
        """Yield each match once it is stored."""
        upcoming, waiting = iter(schedule), list[Fixture]()
        while True:
            while len(self._under_way) < self._workers.jobs and (fixture := self._next(upcoming, waiting)):
                self._submit(fixture)
            if not self._under_way:
                return
            ended = wait(self._under_way, return_when=FIRST_COMPLETED).done
            # All are stored before any is told of, or any failure raised.
            records = [each.result() for each in ended if not (each.cancelled() or each.exception())]
            stored = [(record, self._store.add(record)) for record in records]
            for record, result in stored:
                schedule.learn(result)
                yield record, result
            for future in ended:
                del self._under_way[future]
                future.result()

    def _next(self, upcoming: Iterator[Fixture], waiting: list[Fixture]) -> Fixture | None:
        """The first fixture whose servers and boards are free."""
        taken = set().union(*map(self._resources, self._under_way.values()))
        for fixture in waiting:
            if taken.isdisjoint(self._resources(fixture)):
                waiting.remove(fixture)
                return fixture
        while len(waiting) < _LOOKAHEAD * self._workers.jobs and (later := next(upcoming, None)):
            if taken.isdisjoint(self._resources(later)):
                return later
            waiting.append(later)
        return None

    def _resources(self, fixture: Fixture) -> set[str]:
        return set(filter(None, (resource(self._specs[player]) for player in fixture.lineup)))

    def _submit(self, fixture: Fixture) -> None:
        plan, specs = self._store.plan, tuple(self._specs[player] for player in fixture.lineup)
        assignment = Assignment(
            origin=self._origin,
            match=new_match_id(),
            round=fixture.round,
            sheet=self._sheets[fixture.game],
            specs=specs,
            labels=tuple(plan.players[player] for player in fixture.lineup),
            clocks=plan.clocks,
            seed=fixture.seed(plan),
            depth_limit=plan.depth_limit,
        )
        self._store.engage([spec.kind for spec in specs if spec.is_remote], assignment.match)
        self._under_way[self._workers.executor.submit(referee, assignment)] = fixture
