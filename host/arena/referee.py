"""One match, as a worker plays it. No player's code runs in the worker itself."""

from __future__ import annotations

import functools
import random
from collections.abc import Sequence
from dataclasses import dataclass

from host.arena.isolated import Entry, IsolatedPlayer, Origin, check_loads
from host.players.conduct import Clocks, PlayerError
from host.players.orders import Begin
from host.players.record import Fault, Record, turns
from host.players.specs import GameSpec, PlayerSpec
from host.roles import player_roles
from host.search.match import Follower, Step, ask, play_match
from host.search.player import Decision, Player, RandomPlayer, View
from propnet import Game, LimitError, RuleError, SheetError, State

_GAMES_KEPT = 8

# A worker on another machine builds the game here, once, and its players then find it in the cache.
_load = functools.lru_cache(_GAMES_KEPT)(GameSpec.load)


@dataclass(frozen=True)
class Assignment:
    origin: Origin
    match: str
    round: int
    sheet: GameSpec
    specs: tuple[PlayerSpec, ...]
    """One for each seat, as are the `labels`."""
    labels: tuple[str, ...]
    clocks: Clocks
    seed: int
    depth_limit: int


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
    for role in game.roles:
        chance, seed = RandomPlayer(game, seed=seeds.getrandbits(63)), seeds.getrandbits(63)
        if role in seats:
            entrant = _entrant(game, assignment.specs[seats.index(role)], assignment, seed)
            players.append(_Forfeiting(entrant, chance, faults))
        else:
            players.append(chance)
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


class _Forfeiting(Follower):
    """Notes a player's first fault and plays on at random in its place, so that the others can finish."""

    def __init__(self, player: Follower, substitute: Player, faults: list[Fault]) -> None:
        self._player: Follower | None = player
        self._substitute, self._faults = substitute, faults
        self._step = 1

    def begin(self, role: str) -> None:
        assert self._player
        try:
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
        spare = ask(self._substitute, shown, role)  # first, so that a dead end is blamed on the rules
        try:
            return ask(self._player, shown, role) if self._player else spare
        except PlayerError as error:
            self._forfeit(Fault(role, self._step, error.kind, error.detail))
            return spare

    def _forfeit(self, fault: Fault) -> None:
        self._faults.append(fault)
        self.end()
