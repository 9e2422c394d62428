"""The server's part in one match.

The server follows the match itself, on `logic`, which needs no build. So it knows a legal move whatever
becomes of the player's process.
"""

import asyncio
import contextlib
import logging
import random
import time
from concurrent.futures import Executor
from dataclasses import replace

from host.ggp.messages import MessageError, Start
from host.players.faults import PlayerError, legal_move
from host.players.orders import Begin, Choose, Load
from host.players.sheet import Sheet
from host.search.chance import chance_role
from host.server.guard import Guard
from host.server.settings import Settings
from propnet import Game, State
from propnet.gdl.kif import normal_form

_log = logging.getLogger("propnet")


class Seat:
    """`arrived` is always the time at which a message's first line came, on `time.monotonic`."""

    def __init__(self, start: Start, settings: Settings, guard: Guard, reasoning: Executor) -> None:
        self.match = start.match
        self._start, self._settings, self._guard, self._reasoning = start, settings, guard, reasoning
        self._sheet = Sheet(
            "rules", start.rules, settings.engine, settings.build_seconds, settings.build_megabytes
        )
        self._random = random.Random(settings.seed)
        self._loop = asyncio.get_running_loop()
        self._opened = self._loop.run_in_executor(reasoning, self._open)
        self._state: State | None = None
        self._turn = asyncio.Lock()
        self._resting = asyncio.Event()
        self._resting.set()
        self._left = False

    @property
    def longest_silence(self) -> float:
        return self._start.start_clock + self._start.play_clock + self._settings.patience

    async def get_ready(self, arrived: float) -> None:
        """Load and think for as long as the start clock safely allows. Invalid rules raise."""
        clock = self._start.start_clock
        deadline = arrived + clock - min(2 * self._settings.margin, clock / 2)  # this clock has no grace
        self._wake(make_do_at=arrived + clock / 2)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(deadline - time.monotonic()):
                game, role = await asyncio.shield(self._opened)
                if self._state is None and not game.is_terminal(game.initial_state):
                    self._ponder(game, game.initial_state, role)
                if await self._guard.can_ponder(deadline) and self._settings.ponder:
                    await self._resting.wait()

    async def play(self, moves: tuple[str, ...], arrived: float) -> str:
        margin = min(self._settings.margin, self._start.play_clock / 2)
        flag_falls = arrived + self._start.play_clock
        async with self._turn:
            game, role = await self._opened
            state, legal = await self._loop.run_in_executor(self._reasoning, self._advance, game, role, moves)
            self._wake(make_do_at=arrived)
            move = self._random.choice(legal)
            # A user's player is asked at every step, as in any match.
            has_a_say = len(legal) > 1 or self._settings.player.is_own
            if has_a_say and role != chance_role(game) and not self._left:
                order = Choose(state, role, flag_falls - margin)
                try:
                    move = legal_move(legal, role, await self._guard.choose(order, flag_falls - margin / 3))
                except PlayerError as error:
                    if not self._left:
                        _log.warning("%s: playing %s at random: %s", self.match, move, error)
            self._ponder(game, state, role)
            return move

    def rest(self) -> None:
        """Stop thinking and building. A later `play` takes the match up again."""
        if not self._resting.is_set():
            self._resting.set()
            self._guard.end()

    def leave(self) -> None:
        self._left = True
        self.rest()

    def _wake(self, make_do_at: float) -> None:
        if self._resting.is_set() and not self._left:
            self._resting.clear()
            self._guard.begin(Load(self._sheet, make_do_at), Begin(self._settings.seed))

    def _ponder(self, game: Game, state: State, role: str) -> None:
        if self._settings.ponder and not self._resting.is_set() and role != chance_role(game):
            self._guard.ponder(state, role)

    def _open(self) -> tuple[Game, str]:
        game = replace(self._sheet, engine="logic").load()
        asked = normal_form(self._start.role)
        for role in game.roles:
            if role.lower() == asked:
                if not game.is_terminal(game.initial_state):
                    game.legal_moves(game.initial_state, role)  # compiles these rules on the start clock
                return game, role
        raise MessageError(f"there is no role {self._start.role[:40]}; the roles are {', '.join(game.roles)}")

    def _advance(self, game: Game, role: str, moves: tuple[str, ...]) -> tuple[State, tuple[str, ...]]:
        """The state changes only if the moves make sense."""
        state = self._state or game.initial_state
        if moves:
            state = game.next_state(state, moves)
        if game.is_terminal(state):
            raise MessageError("the game is over, so there is no move to play")
        legal = game.legal_moves(state, role)
        self._state = state
        return state, legal
