"""Answers each message, and keeps to one match at a time."""

import asyncio
import contextlib
import gc
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from host.ggp.messages import Abort, Info, Message, Play, Preview, Start, Stop
from host.players.orders import Prepare, WarmUp
from host.server.match import ServedMatch
from host.server.settings import ServerSettings
from host.server.supervisor import Supervisor

# More than one, so that slow rules from a match that was aborted do not hold up the next.
_REASONING_THREADS = 4

_log = logging.getLogger("propnet")


class Responder:
    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        self._supervisor = Supervisor(Prepare(settings.player), WarmUp(settings.engine))
        self._reasoning = ThreadPoolExecutor(_REASONING_THREADS, thread_name_prefix="reasoning")
        self._served: ServedMatch | None = None
        self._is_abandoned = False
        self._silence: asyncio.TimerHandle | None = None

    async def prepared(self) -> None:
        await self._supervisor.prepared()

    async def warm(self) -> None:
        await self._supervisor.warm()

    def close(self) -> None:
        self._supervisor.close()
        self._leave()
        self._reasoning.shutdown(wait=False, cancel_futures=True)

    async def answer(self, message: Message, arrived: float) -> str:
        """Raises `propnet.Error` for invalid rules or moves."""
        served = self._served
        is_busy = served is not None and not self._is_abandoned
        match message:
            case Info():
                status = "busy" if is_busy else "available"
                return f"((name {self._settings.name}) (status {status}) (species propnet))"
            case Preview() if not is_busy:
                return "ready"
            case Start() if not is_busy:
                await self._start(message, arrived)
                return "ready"
            case Play() if served and _is_for(served, message):
                with self._hearing_from(served):
                    return await served.play(message.moves, arrived)
            case Stop() | Abort() if served and _is_for(served, message):
                reply = "done" if isinstance(message, Stop) else "aborted"
                _log.info("%s: %s", served.match, reply)
                self._leave()
                return reply
        return "busy"

    async def _start(self, start: Start, arrived: float) -> None:
        self._leave()
        served = self._served = ServedMatch(start, self._settings, self._supervisor, self._reasoning)
        _log.info(
            "%s: playing %.40s, with %g s to start and %g s a move",
            *(start.match, start.role, start.start_clock, start.play_clock),
        )
        try:
            with self._hearing_from(served):
                await served.get_ready(arrived)
        except Exception:
            if self._served is served:
                self._leave()
            raise

    @contextlib.contextmanager
    def _hearing_from(self, served: ServedMatch) -> Iterator[None]:
        self._is_abandoned = False
        self._stop_timing()
        try:
            yield
        finally:
            if self._served is served:
                self._stop_timing()
                self._silence = asyncio.get_running_loop().call_later(served.longest_silence, self._abandon)

    def _abandon(self) -> None:
        """The match stays, in case its manager is only slow, but any START may now take its place."""
        if served := self._served:
            _log.warning("%s: nothing from the manager for %g s", served.match, served.longest_silence)
            self._is_abandoned = True
            served.rest()

    def _leave(self) -> None:
        self._stop_timing()
        if self._served:
            self._served.leave()
            self._served = None
            # A game is full of cycles. Between matches, collecting them costs no clock anything.
            asyncio.get_running_loop().call_soon(gc.collect)

    def _stop_timing(self) -> None:
        if self._silence:
            self._silence.cancel()


def _is_for(served: ServedMatch, message: Play | Stop | Abort) -> bool:
    return message.match.lower() == served.match.lower()
