"""A player of this machine, held to the clocks from outside its process."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from host.players.conduct import GRACE_SECONDS, Clocks, PlayerError, legal_move
from host.players.orders import Begin, Choose, ChooseFrom, End, Load, Order, Prepare, WarmUp
from host.players.process import PlayerProcess
from host.players.specs import GameSpec, PlayerSpec
from host.search.match import Follower
from host.search.player import Decision, View
from propnet import Game, State

_SECONDS_TO_PREPARE = 600.0  # the first run on a machine compiles the search
_SECONDS_TO_END = 5.0
_SECONDS_KEPT_IDLE = 30.0
_MOST_KEPT_IDLE = 8


@dataclass(frozen=True)
class Origin:
    run: str
    """A later run gets new processes, since a user's code may have changed."""
    folder: str
    """Where the run was started. A cluster's worker that sees it too finds a user's code there."""


@dataclass(frozen=True)
class Entry:
    """What a process is made for."""

    origin: Origin
    spec: PlayerSpec
    engine: str


class _Spares:
    """Processes between matches. Starting one takes seconds, which many a match does not."""

    def __init__(self) -> None:
        self._idle: dict[PlayerProcess, tuple[Entry, threading.Timer]] = {}
        self._lock = threading.RLock()

    def take(self, entry: Entry) -> PlayerProcess:
        with self._lock:
            for process, (its_entry, expiry) in self._idle.items():
                if its_entry == entry and process.is_alive:
                    del self._idle[process]
                    expiry.cancel()
                    return process
        process = PlayerProcess()
        for order in (Prepare(entry.spec, entry.origin.folder), WarmUp(entry.engine)):
            _ask(process, order, _SECONDS_TO_PREPARE, "load")
        return process

    def keep(self, entry: Entry, process: PlayerProcess) -> None:
        expiry = threading.Timer(_SECONDS_KEPT_IDLE, self._expire, [process])
        expiry.daemon = True
        with self._lock:
            self._idle[process] = entry, expiry
            if len(self._idle) > _MOST_KEPT_IDLE:
                self._expire(next(iter(self._idle)))
        expiry.start()

    def _expire(self, process: PlayerProcess) -> None:
        with self._lock:
            if self._idle.pop(process, None):
                process.close()


_SPARES = _Spares()


def check_loads(entry: Entry) -> None:
    _SPARES.keep(entry, _SPARES.take(entry))


class IsolatedPlayer(Follower):
    """Raises `PlayerError` when the player fails. Only making it and its moves are on its clocks."""

    def __init__(self, game: Game, sheet: GameSpec, entry: Entry, clocks: Clocks, begin: Begin) -> None:
        self._game, self._sheet, self._entry = game, sheet, entry
        self._clocks, self._begin = clocks, begin
        self._process: PlayerProcess | None = None

    def begin(self, role: str) -> None:
        self._process = _SPARES.take(self._entry)
        _ask(self._process, Load(self._sheet), _SECONDS_TO_PREPARE, "load the game")
        _ask(self._process, self._begin, self._clocks.start + GRACE_SECONDS, "get ready")

    def choose(self, state: State, role: str) -> Decision:
        order = Choose(state, role, time.monotonic() + self._clocks.play)
        return self._move(order, role, self._game.legal_moves(state, role))

    def choose_from(self, view: View) -> Decision:
        order = ChooseFrom(replace(view, deadline=time.monotonic() + self._clocks.play))
        return self._move(order, view.role, view.legal)

    def observe(self, moves: Sequence[str], *, last: bool) -> None:
        """Each order to choose carries all that the player may know."""

    def end(self) -> None:
        process, self._process = self._process, None
        if process:
            try:
                _ask(process, End(), _SECONDS_TO_END, "end")
            except PlayerError:
                return  # the next match gets a new process
            _SPARES.keep(self._entry, process)

    def _move(self, order: Order, role: str, legal: Sequence[str]) -> Decision:
        assert self._process
        answer = _ask(self._process, order, self._clocks.play + GRACE_SECONDS, "move")
        return Decision(legal_move(legal, role, answer))


def _ask(process: PlayerProcess, order: Order, seconds: float, task: str) -> str:
    """A process that fails is not used again."""
    try:
        return process.ask(order).result(seconds)
    except TimeoutError:
        process.close()
        raise PlayerError("timeout", f"it did not {task} within {seconds:g} s") from None
    except BaseException:
        process.close()
        raise
