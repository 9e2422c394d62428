"""One match, as a worker plays it. Each player is held to the clocks from outside its own process."""

import functools
import random
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from host.arena.openings import Opening
from host.players.conduct import GRACE_SECONDS, Clocks, PlayerError, legal_move
from host.players.process import Begin, Choose, ChooseFrom, End, Load, Order, PlayerProcess, Prepare, WarmUp
from host.players.record import Fault, Record, turns
from host.players.specs import GameSpec, PlayerSpec
from host.search.match import Follower, Step, ask, play_match
from host.search.player import Decision, Player, RandomPlayer, View
from propnet import Game, LimitError, RuleError, SheetError, State
from propnet.roles import player_roles

_SECONDS_TO_PREPARE = 600.0  # the first run on a machine compiles the search
_SECONDS_TO_END = 5.0
_SECONDS_KEPT_IDLE = 30.0
_MOST_KEPT_IDLE = 8


@dataclass(frozen=True)
class Origin:
    run: str  # a later run gets new processes, since a user's code may have changed
    folder: str  # Where the run was started. A cluster's worker that sees it too finds a user's code there.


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


_GAMES_KEPT = 8

# A worker on another machine builds the game here, once, and its players then find it in the cache.
_load = functools.lru_cache(_GAMES_KEPT)(GameSpec.load)


@dataclass(frozen=True)
class Assignment:
    origin: Origin
    match: str
    round: int
    sheet: GameSpec
    specs: tuple[PlayerSpec, ...]  # one for each seat, as are the `labels`
    labels: tuple[str, ...]
    clocks: Clocks
    seed: int
    depth_limit: int
    opening: Opening = ()


def vet(origin: Origin, spec: PlayerSpec, engine: str, left_in: str | None) -> None:
    """Raise if a player could play no match at all, as when its name has a slip in it."""
    if spec.is_remote:
        from host.players.remote import check_available

        check_available(spec.kind, left_in)
    else:
        check_loads(Entry(origin, spec, engine))


def referee(assignment: Assignment) -> Record:
    game, seeds = _load(assignment.sheet), random.Random(assignment.seed)
    seats = player_roles(game)
    faults: list[Fault] = []
    players: list[Player] = []
    for seat, role in enumerate(game.roles):
        given = [joint_move[seat] for joint_move in assignment.opening]
        chance, seed = RandomPlayer(game, seed=seeds.getrandbits(63)), seeds.getrandbits(63)
        if role in seats:
            spec = assignment.specs[seats.index(role)]
            players.append(_Seat(_entrant(game, spec, assignment, seed), chance, faults, given))
        else:
            players.append(_Seat(None, chance, faults, given))
    steps: list[Step] = []
    goals = error = None
    try:
        goals = play_match(game, players, step_limit=assignment.depth_limit, on_step=steps.append).goals
    except (RuleError, LimitError, SheetError) as fault_of_the_rules:
        error = str(fault_of_the_rules)
    return Record(
        game=game.name,
        roles=game.roles,
        players=tuple(assignment.labels[seats.index(role)] if role in seats else None for role in game.roles),
        goals=goals,
        faults=tuple(faults),
        error=error,
        round=assignment.round,
        seed=assignment.seed,
        clocks=assignment.clocks,
        opening=len(assignment.opening),
        steps=turns(steps),
        rules=assignment.sheet.text,
    )


def _entrant(game: Game, spec: PlayerSpec, assignment: Assignment, seed: int) -> Follower:
    if spec.is_remote:
        from host.players.remote import RemotePlayer

        return RemotePlayer(game, spec.kind, assignment.clocks, assignment.match)
    entry = Entry(assignment.origin, spec, assignment.sheet.engine)
    return IsolatedPlayer(
        game, assignment.sheet, entry, assignment.clocks, Begin(seed, assignment.depth_limit)
    )


class _Seat(Follower):
    """Plays a role's `opening`, and then asks its player. Chance has none.

    After the player's first fault it plays on at random, so that the others can finish.
    """

    def __init__(
        self, player: Follower | None, substitute: Player, faults: list[Fault], opening: Sequence[str]
    ) -> None:
        self._player, self._opening = player, opening
        self._substitute, self._faults = substitute, faults
        self._step = 1

    def begin(self, role: str) -> None:
        try:
            if self._player:
                self._player.begin(role)
        except PlayerError as error:
            self._forfeit(Fault(role, 0, error.kind, error.detail))

    def choose(self, state: State, role: str) -> Decision:
        return self._move(state, role)

    def choose_from(self, view: View) -> Decision:
        return self._move(view, view.role)

    def observe(self, moves: Sequence[str], *, last: bool) -> None:
        self._step += 1
        if self._player:
            self._player.observe(moves, last=last)

    def end(self) -> None:
        player, self._player = self._player, None
        if player:
            player.end()

    def _move(self, shown: State | View, role: str) -> Decision:
        if self._step > len(self._opening):
            return self._chosen(shown, role)
        if self._player and not isinstance(self._player, IsolatedPlayer):
            self._chosen(shown, role)  # a server hears of a step only when it is asked for the next
        return Decision(self._opening[self._step - 1])

    def _chosen(self, shown: State | View, role: str) -> Decision:
        spare = ask(self._substitute, shown, role)  # first, so that a dead end is blamed on the rules
        try:
            return ask(self._player, shown, role) if self._player else spare
        except PlayerError as error:
            self._forfeit(Fault(role, self._step, error.kind, error.detail))
            return spare

    def _forfeit(self, fault: Fault) -> None:
        self._faults.append(fault)
        self.end()
