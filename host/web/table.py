"""The matches that are open on the page, and what a person can do to each."""

import functools
import logging
import re
import secrets
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace

from host.players import documents
from host.players.record import Record, read_record, record_of, replay
from host.players.seating import by_role, names_by_role
from host.players.specs import PlayerSpec
from host.search.analysis import Analysis
from host.search.match import Manager
from host.web.menu import HUMAN, Menu, pick, timed
from host.web.picture import Picture
from host.web.runner import MatchRunner, MatchStatus, Moment, sliced, steps_of, think
from host.web.wiring import Wiring
from propnet import ArgumentError, Error, Game, SheetError
from propnet.gdl.source import Source
from propnet.layout.grid import grid_of
from propnet.roles import player_roles

_ADVISER = PlayerSpec.parse("mcts")

_log = logging.getLogger("propnet")


class Table:
    """Shows a stored match if it is given one, until someone plays on from a step of it."""

    def __init__(self, game: Game, menu: Menu, record: Record | None = None) -> None:
        self.game, self.menu, self.record = game, menu, record
        self.picture = Picture(game, grid) if (grid := grid_of(game)) else None
        self.players, self.seconds = menu.usual_players(game), 1.0
        self._lock = threading.RLock()
        self._runner: MatchRunner | None = None
        self._advising: threading.Event | None = None
        self._stored = [Moment(game.initial_state)]
        if record is None:
            self._run_from(self._stored, paused=False)
        else:
            self._stored += [Moment(step.after, step) for step in replay(record, game).steps]

    @property
    def progress(self) -> MatchStatus:
        progress = self._runner.progress if self._runner else MatchStatus(tuple(self._stored))
        if self._advising and not self._advising.is_set():
            return replace(progress, activity=progress.activity or "Analysing")
        return progress

    @property
    def paused(self) -> bool:
        return bool(self._runner and self._runner.paused)

    @property
    def people(self) -> list[int]:
        """The places among the roles of those whom a person plays."""
        seats = zip(player_roles(self.game), self.players, strict=True)
        return [self.game.roles.index(role) for role, name in seats if name == HUMAN and not self.record]

    def secret_seat(self, progress: MatchStatus) -> int | None:
        """The one role whose percepts are all that may be shown, while there is such a role."""
        if self.game.hides_information and self.people and not self.has_ended(progress):
            return self.people[0]
        return None

    def has_ended(self, progress: MatchStatus) -> bool:
        moments = progress.moments
        return len(moments) > self.menu.depth_limit or self.game.is_terminal(moments[-1].state)

    def play(self, step: int, role: str, move: str) -> None:
        with self._lock:
            self._under_way().play(step, role, move)
            self._stop_advising()

    def pause(self, paused: bool) -> None:
        self._under_way().pause(paused)

    def seat(self, players: Sequence[str], seconds: float) -> None:
        """The match goes on with these players, unless they could not join it."""
        if len(players) != len(seats := player_roles(self.game)):
            raise ArgumentError(f"name one player for each of {', '.join(seats)}")
        specs = self._specs(players, seconds)
        if self.game.hides_information and list(players).count(HUMAN) > 1:
            raise ArgumentError("two people at one screen would see each other's secrets")
        with self._lock:
            moments = self.progress.moments
            must_restart = any(spec.is_remote for spec in specs) or (
                self.game.hides_information and list(players) != self.players
            )
            self.players, self.seconds = list(players), seconds
            self._run_from([Moment(self.game.initial_state)] if must_restart else moments, paused=self.paused)

    def rewind(self, step: int, *, paused: bool = False) -> None:
        """Play on from the position after this many steps."""
        with self._lock:
            moments = self.progress.moments
            if step >= len(moments):
                raise ArgumentError(f"the match has no step {step}")
            if step and any(spec.is_remote for spec in self._specs(self.players, self.seconds)):
                raise ArgumentError("a remote player cannot take a move back; start a new match")
            self._run_from([*moments[:step], replace(moments[step], searches={})], paused=paused)

    def undo(self) -> None:
        """Go back to a person's last choice; or with no person, one step, and pause."""
        with self._lock:
            if (step := self.undo_step(self.progress)) is None:
                raise ArgumentError("there is no move to take back")
            self.rewind(step, paused=not self.people)

    def undo_step(self, progress: MatchStatus) -> int | None:
        steps = [
            step.number - 1
            for step in steps_of(progress.moments)
            if not self.people or not all(step.forced[seat] for seat in self.people)
        ]
        return steps[-1] if steps and not self.record else None

    def analyse(self, step: int) -> None:
        """Search a position for the thinking time, whoever is to move."""
        with self._lock:
            moments = self.progress.moments
            if self.game.hides_information:
                raise ArgumentError("a search of the true state would see what the players cannot")
            if step >= len(moments) or not (roles := self.choosers(moments[step])):
                raise ArgumentError(f"no player has a choice at step {step}")
            self._stop_advising()
            self._advising = threading.Event()
            work = functools.partial(self._advise, moments[step], roles, self._advising)
            threading.Thread(target=work, name="advice", daemon=True).start()

    def choosers(self, moment: Moment) -> list[str]:
        if self.game.is_terminal(moment.state):
            return []
        return [
            role for role in player_roles(self.game) if len(self.game.legal_moves(moment.state, role)) > 1
        ]

    def as_record(self) -> Record:
        """Only a finished match, as `propnet play --record` stores it."""
        game, progress = self.game, self.progress
        if self.record:
            return self.record
        if not self.has_ended(progress):
            raise ArgumentError("a match can be saved when it has ended")
        names = names_by_role(game, self._specs(self.players, self.seconds))
        return record_of(game, names, Manager(game, steps=steps_of(progress.moments)).result())

    def wiring(self) -> Wiring:
        """The first call grounds the rules."""
        if self.game.engine == "logic" and self.game.notice:
            raise Error(f"There is no propnet to inspect. {self.game.notice}.")
        return self._wiring

    def close(self) -> None:
        with self._lock:
            self._stop_advising()
            if self._runner:
                self._runner.close()

    @functools.cached_property
    def _wiring(self) -> Wiring:
        try:
            return Wiring(self.game.graph)
        except Error as error:
            raise Error(f"There is no propnet to inspect. {error}") from None

    def _specs(self, players: Sequence[str], seconds: float) -> list[PlayerSpec]:
        offered = self.menu.players_for(self.game)
        return by_role(self.game, [timed(pick(offered, name, "player"), seconds) for name in players])

    def _run_from(self, moments: Sequence[Moment], *, paused: bool) -> None:
        self.close()
        specs = self._specs(self.players, self.seconds)
        self._runner = MatchRunner(self.game, specs, moments, self.menu, paused=paused, after=self._runner)
        self.record = None

    def _under_way(self) -> MatchRunner:
        if self._runner is None:
            raise ArgumentError("this is a stored match; play on from one of its steps first")
        return self._runner

    def _stop_advising(self) -> None:
        if self._advising:
            self._advising.set()

    def _advise(self, moment: Moment, roles: Sequence[str], ended: threading.Event) -> None:
        def show(analysis: Analysis) -> None:
            if not ended.is_set():
                moment.searches = dict.fromkeys(roles, analysis)

        try:
            spec, slices = sliced(timed(_ADVISER, self.seconds), self.game)
            adviser = spec.create(self.game, depth_limit=self.menu.depth_limit)
            think(adviser, slices, moment.state, roles[0], ended, show)
        except Error as error:
            _log.warning("the analysis failed: %s", error)
        finally:
            ended.set()


MOST_TABLES = 8


class NoTableError(Error):
    pass


class BrokenRulesError(Error):
    """Has what the editor needs to show the error at its place."""

    def __init__(self, message: str, name: str, rules: str) -> None:
        super().__init__(message)
        place = re.match(rf"{re.escape(name)}:([0-9]+):([0-9]+): ", message)
        self.details: dict[str, object] = {"rules": rules} | (
            {"line": int(place[1]), "column": int(place[2])} if place else {}
        )


class Tables:
    """Each `open_` method returns the new table's key."""

    def __init__(self, menu: Menu) -> None:
        self.menu = menu
        self._open: OrderedDict[str, Table] = OrderedDict()
        self._lock = threading.Lock()

    def __getitem__(self, key: str) -> Table:
        with self._lock:
            if key not in self._open:
                raise NoTableError("this match has been closed; pick a game to start another")
            self._open.move_to_end(key)
            return self._open[key]

    def open_game(self, name: str) -> str:
        """The file is read each time, so its edits show."""
        return self._add(name, Source.from_file(pick(self.menu.games, name, "game")).text)

    def open_rules(self, text: str) -> str:
        return self._add("pasted", text)

    def open_match(self, name: str) -> str:
        record = read_record(pick(self.menu.matches, name, "match"))
        return self._add(record.game, record.rules, record)

    def open_upload(self, data: bytes) -> str:
        record = documents.decode(data, Record, "the uploaded file")
        return self._add(record.game, record.rules, record)

    def close(self, key: str) -> None:
        with self._lock:
            table = self._open.pop(key, None)
        if table:
            table.close()

    def close_all(self) -> None:
        for key in list(self._open):
            self.close(key)

    def _add(self, name: str, text: str, record: Record | None = None) -> str:
        menu, key = self.menu, secrets.token_urlsafe(12)
        try:
            game = menu.spec(name, text).load()
        except SheetError as error:
            raise BrokenRulesError(str(error), name, text) from None
        table = Table(game, menu, record)
        with self._lock:
            self._open[key] = table
            unused = list(self._open)[:-MOST_TABLES]
        for each in unused:
            self.close(each)
        return key
