"""What a player's process does with each order."""

from __future__ import annotations

import contextlib
import gc
import logging
import random
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import TYPE_CHECKING

import propnet
from host.players.documents import as_text
from host.players.orders import Begin, Choose, Done, End, Load, Order, Ponder, Prepare
from host.players.seating import Boards
from host.search.kinds import KINDS
from host.search.match import as_decision
from host.search.own_player import find_own
from host.search.player import Player, Thinker
from host.search.player_spec import PlayerSpec

if TYPE_CHECKING:
    from host.search.source import PlayoutSource

_LONGEST_MOVE = 2**16
_POLL_SECONDS = 0.02

_log = logging.getLogger("propnet")


class HostedPlayer:
    """One player, for one match after another."""

    def __init__(self) -> None:
        self._spec = PlayerSpec.parse("random")
        self._match: _Match | None = None

    def obey(self, order: Order, superseded: threading.Event) -> Done:
        match order:
            case Prepare(spec, engine):
                self._spec = spec
                _warm_up(spec, engine)
            case Load():
                self._match = _Match(self._spec, order)
            case End():
                if self._match:
                    self._match.close()
                self._match = None
                gc.collect()  # which also ends a build that is still going
            case _ if self._match is None:
                raise propnet.Error("the game could not be loaded")
            case Begin(seed):
                return Done(can_ponder=isinstance(self._match.begin(seed), Thinker))
            case Choose() if not superseded.is_set():
                return Done(self._match.choose(order, superseded))
            case Ponder() if not superseded.is_set():
                self._match.ponder(order, superseded)
        return Done()


def _warm_up(spec: PlayerSpec, engine: str) -> None:
    """Importing and compiling take seconds, which no clock should pay for."""
    if spec.is_own:
        find_own(spec.kind)
    elif "time" in KINDS[spec.kind].options:
        game = propnet.load("nim", engine="jit" if engine == "auto" else engine)
        KINDS[spec.kind].create(game, {"time": 0.01}, 0, None).choose(game.initial_state, game.roles[0])


class _Match:
    def __init__(self, spec: PlayerSpec, load: Load) -> None:
        self._spec, self._makes_do = spec, load.make_do_at is not None
        self._loader = ThreadPoolExecutor(1)
        self._late_game: Future[propnet.Game] | None = None
        self._boards = contextlib.ExitStack()
        self._player: Player | None = None
        self._seed: int | None = None
        if load.make_do_at is None:
            self._game = load.sheet.load()
            return
        self._late_game = self._loader.submit(load.sheet.load)
        stopgap = replace(load.sheet, engine="logic").load()
        wait([self._late_game], max(load.make_do_at - time.monotonic(), 0))
        self._game = self._arrived() or stopgap

    def begin(self, seed: int | None) -> Player:
        random.seed(seed)  # for a user's player that takes no seed of its own
        self._seed, self._player = seed, None
        self._boards.close()
        source = self._board()
        self._player = self._spec.without_board().create(self._game, seed=seed, source=source)
        return self._player

    def choose(self, order: Choose, stop: threading.Event) -> str:
        player = self._best_player()
        if isinstance(player, Thinker):
            answer = player.choose_by(order.state, order.role, order.deadline, stop)
        else:
            answer = player.choose(order.state, order.role)
        return as_text(as_decision(answer).move[:_LONGEST_MOVE])

    def ponder(self, order: Ponder, stop: threading.Event) -> None:
        if not isinstance(player := self._best_player(), Thinker):
            return
        if self._late_game:
            player.ponder(order.state, order.role, _set_by_either(stop, self._late_game))
            player = self._best_player()
        if isinstance(player, Thinker) and not stop.is_set():
            player.ponder(order.state, order.role, stop)

    def close(self) -> None:
        self._boards.close()
        self._loader.shutdown()

    def _best_player(self) -> Player:
        if game := self._arrived():
            self._game, self._player = game, None
        return self._player or self.begin(self._seed)

    def _arrived(self) -> propnet.Game | None:
        """The game on its proper engine, once, when it has loaded."""
        if not (self._late_game and self._late_game.done()):
            return None
        loaded, self._late_game = self._late_game, None
        try:
            return loaded.result()
        except propnet.Error as error:
            _log.warning("the match stays on `logic`: %s", error)
            return None

    def _board(self) -> PlayoutSource | None:
        if self._makes_do and self._game.engine == "logic":
            return None  # a board would have to wait for the propnet
        try:
            return self._boards.enter_context(Boards(self._game)).source_for(self._spec)
        except propnet.Error as error:
            if not self._makes_do:
                raise
            _log.warning("%s. This match is played on the CPU.", error)
            return None


def _set_by_either(stop: threading.Event, loading: Future[propnet.Game]) -> threading.Event:
    either = threading.Event()

    def watch() -> None:
        while not (stop.wait(_POLL_SECONDS) or loading.done()):
            pass
        either.set()

    threading.Thread(target=watch, daemon=True).start()
    return either
