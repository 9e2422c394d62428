"""One set of players, taking a match on from some step, on a thread of their own."""

import contextlib
import functools
import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from host.players.faults import legal_move
from host.players.seating import seated
from host.search.analysis import Analysis
from host.search.match import Follower
from host.search.own_player import describe
from host.search.player import Perceiver, Player
from host.search.player_spec import PlayerSpec
from host.search.view import View
from host.web.menu import HUMAN, Menu
from host.web.thinking import sliced, think
from propnet import ArgumentError, Error, Game, State

_log = logging.getLogger("propnet")


@dataclass
class Moment:
    """A position, and the step that led to it."""

    state: State
    moves: tuple[str, ...] = ()
    seconds: tuple[float, ...] = ()
    forced: tuple[bool, ...] = ()
    percepts: tuple[frozenset[str], ...] = ()
    searches: dict[str, Analysis] = field(default_factory=dict)
    """Of this position, by role."""

    def followed_by(self, game: Game, moves: Sequence[str], seconds: Sequence[float]) -> "Moment":
        return Moment(
            game.next_state(self.state, moves),
            tuple(moves),
            tuple(seconds),
            tuple(len(game.legal_moves(self.state, role)) == 1 for role in game.roles),
            game.percepts(self.state, moves) if game.hides_information else (),
        )


@dataclass(frozen=True)
class Progress:
    """What a sitting is doing. With none of the fields after `moments` set, it is at rest."""

    moments: tuple[Moment, ...]
    awaited: tuple[str, ...] = ()
    """The roles of the people who have yet to choose."""
    activity: str | None = None
    error: str | None = None


class _ClosedError(Exception):
    pass


class Sitting:
    """Never goes back: to undo a move or change a player, close it and start another."""

    def __init__(
        self,
        game: Game,
        specs: Sequence[PlayerSpec],
        moments: Sequence[Moment],
        menu: Menu,
        *,
        paused: bool,
        after: "Sitting | None" = None,
    ) -> None:
        self._game, self._specs, self._moments, self._menu = game, specs, list(moments), menu
        self._changed, self._closed = threading.Condition(), threading.Event()
        self.paused, self._is_held = paused, False
        self._awaited: list[str] = []
        self._answers: dict[str, tuple[str, float]] = {}
        self._activity: str | None = "Preparing the players"
        self._error: str | None = None
        self._step_began = time.monotonic()
        self._thread: threading.Thread = threading.Thread(
            target=self._run, args=(after and after._thread,), name="sitting", daemon=True
        )
        self._thread.start()

    @property
    def progress(self) -> Progress:
        with self._changed:
            is_resting = self._awaited or (self.paused and self._is_held)
            activity = None if is_resting else self._activity
            return Progress(tuple(self._moments), tuple(self._awaited), activity, self._error)

    def play(self, step: int, role: str, move: str) -> None:
        """`step` keeps a second click, or a second window, from moving in a position that it has not seen."""
        with self._changed:
            if step != len(self._moments) - 1 or role not in self._awaited:
                raise ArgumentError(f"no move is awaited from {role[:80]} at step {step}")
            move = legal_move(self._game.legal_moves(self._moments[-1].state, role), role, move)
            self._answers[role] = move, time.monotonic() - self._step_began
            self._awaited.remove(role)
            self.pause(False)

    def pause(self, paused: bool) -> None:
        with self._changed:
            self.paused = paused
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            self._changed.notify_all()

    def _run(self, earlier: threading.Thread | None) -> None:
        if earlier and any(spec.is_remote or "port" in spec.options for spec in self._specs):
            earlier.join()  # it may still hold the connection
        try:
            self._play_on()
        except _ClosedError:
            pass
        except Error as error:
            self._error = str(error)
        except (Exception, SystemExit) as error:  # a user's player can raise anything
            self._error = f"a player failed: {describe(error)}"
            _log.warning("%s", self._error)
        finally:
            self._activity = None

    def _play_on(self) -> None:
        game, moments = self._game, self._moments
        shares = [sliced(spec, game) for spec in self._specs]
        # A person's seat is filled with `random`, which is never asked.
        programs = ["random" if spec.kind == HUMAN else spec for spec, _ in shares]
        seating = seated(game, programs, depth_limit=self._menu.depth_limit)
        with seating as players, contextlib.ExitStack() as endings:
            for role, player in zip(game.roles, players, strict=True):
                if game.hides_information and not isinstance(player, Perceiver):
                    raise ArgumentError(
                        f"{game.name} hides information, but {role}'s player has no choose_from"
                    )
                if isinstance(player, Follower):
                    endings.callback(player.end)
                    player.begin(role)
            for moment in moments[1:]:
                self._tell(players, moment)
            while len(moments) <= self._menu.depth_limit and not game.is_terminal(moments[-1].state):
                moment = self._step(players, [slices for _, slices in shares])
                self._tell(players, moment)
                with self._changed:
                    moments.append(moment)

    def _step(self, players: Sequence[Player], slices: Sequence[int]) -> Moment:
        """People choose first, so that a search on show cannot give a simultaneous move away."""
        game, now = self._game, self._moments[-1]
        legal = [game.legal_moves(now.state, role) for role in game.roles]
        people = {seat for seat, spec in enumerate(self._specs) if spec.kind == HUMAN}
        asked = [game.roles[seat] for seat in sorted(people) if len(legal[seat]) > 1]
        choices = self._ask(asked)
        for seat, role in enumerate(game.roles):
            if seat in people:
                choices.setdefault(role, (legal[seat][0], 0.0))
                continue
            if len(legal[seat]) > 1:
                self._activity = f"{role} is thinking"
            began, show = time.monotonic(), functools.partial(self._show, now, role)
            decision = think(players[seat], slices[seat], self._known_to(seat), role, self._closed, show)
            choices[role] = legal_move(legal[seat], role, decision.move), time.monotonic() - began
        if self._closed.wait(0 if asked else self._step_began + self._menu.pace - time.monotonic()):
            raise _ClosedError
        moves, seconds = zip(*(choices[role] for role in game.roles), strict=True)
        return now.followed_by(game, moves, seconds)

    def _ask(self, roles: list[str]) -> dict[str, tuple[str, float]]:
        """Wait for these people's moves, and for a pause to end."""
        with self._changed:
            self._awaited, self._answers, self._is_held = list(roles), {}, True
            self._step_began, self._activity = time.monotonic(), "Playing"
            self._changed.wait_for(lambda: self._closed.is_set() or not (self._awaited or self.paused))
            self._is_held = False
            if self._closed.is_set():
                raise _ClosedError
            return self._answers

    def _known_to(self, seat: int) -> State | View:
        game, state = self._game, self._moments[-1].state
        if not game.hides_information:
            return state
        history = tuple((moment.moves[seat], moment.percepts[seat]) for moment in self._moments[1:])
        return View(game.roles[seat], history, game.legal_moves(state, game.roles[seat]))

    def _show(self, moment: Moment, role: str, analysis: Analysis) -> None:
        if not self._closed.is_set():
            moment.searches = {**moment.searches, role: analysis}

    def _tell(self, players: Sequence[Player], moment: Moment) -> None:
        moves = () if self._game.hides_information else moment.moves
        for player in players:
            if isinstance(player, Follower):
                player.observe(moves, last=self._game.is_terminal(moment.state))
