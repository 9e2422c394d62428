"""Answers each message, and keeps to one match at a time."""

import asyncio
import contextlib
import gc
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from host.ggp.messages import Abort, Info, Message, Play, Preview, Start, Stop
from host.players.orders import Prepare, WarmUp
from host.server.guard import Guard
from host.server.seat import Seat
from host.server.settings import Settings

# More than one, so that slow rules from a match that was aborted do not hold up the next.
_REASONING_THREADS = 4

_log = logging.getLogger("propnet")


class Desk:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._guard = Guard(Prepare(settings.player), WarmUp(settings.engine))
        self._reasoning = ThreadPoolExecutor(_REASONING_THREADS, thread_name_prefix="reasoning")
        self._seat: Seat | None = None
        self._is_forsaken = False
        self._silence: asyncio.TimerHandle | None = None

    async def prepared(self) -> None:
        await self._guard.prepared()

    async def warm(self) -> None:
        await self._guard.warm()

    def close(self) -> None:
        self._guard.close()
        self._leave()
        self._reasoning.shutdown(wait=False, cancel_futures=True)

    async def answer(self, message: Message, arrived: float) -> str:
        """Raises `propnet.Error` for invalid rules or moves."""
        seat = self._seat
        is_busy = seat is not None and not self._is_forsaken
        match message:
            case Info():
                status = "busy" if is_busy else "available"
                return f"((name {self._settings.name}) (status {status}) (species propnet))"
            case Preview() if not is_busy:
                return "ready"
            case Start() if not is_busy:
                await self._start(message, arrived)
                return "ready"
            case Play() if seat and _is_for(seat, message):
                with self._hearing_from(seat):
                    return await seat.play(message.moves, arrived)
            case Stop() | Abort() if seat and _is_for(seat, message):
                reply = "done" if isinstance(message, Stop) else "aborted"
                _log.info("%s: %s", seat.match, reply)
                self._leave()
                return reply
        return "busy"

    async def _start(self, start: Start, arrived: float) -> None:
        self._leave()
        seat = self._seat = Seat(start, self._settings, self._guard, self._reasoning)
        _log.info(
            "%s: playing %.40s, with %g s to start and %g s a move",
            *(start.match, start.role, start.start_clock, start.play_clock),
        )
        try:
            with self._hearing_from(seat):
                await seat.get_ready(arrived)
        except Exception:
            if self._seat is seat:
                self._leave()
            raise

    @contextlib.contextmanager
    def _hearing_from(self, seat: Seat) -> Iterator[None]:
        self._is_forsaken = False
        self._stop_timing()
        try:
            yield
        finally:
            if self._seat is seat:
                self._stop_timing()
                self._silence = asyncio.get_running_loop().call_later(seat.longest_silence, self._forsake)

    def _forsake(self) -> None:
        """The match stays, in case its manager is only slow, but any START may now take its place."""
        if seat := self._seat:
            _log.warning("%s: nothing from the manager for %g s", seat.match, seat.longest_silence)
            self._is_forsaken = True
            seat.rest()

    def _leave(self) -> None:
        self._stop_timing()
        if self._seat:
            self._seat.leave()
            self._seat = None
            # A game is full of cycles. Between matches, collecting them costs no clock anything.
            asyncio.get_running_loop().call_soon(gc.collect)

    def _stop_timing(self) -> None:
        if self._silence:
            self._silence.cancel()


def _is_for(seat: Seat, message: Play | Stop | Abort) -> bool:
    return message.match.lower() == seat.match.lower()
