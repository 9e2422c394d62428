"""The player's process as the server needs it: never waited for past a deadline, and replaced if it fails."""

import asyncio
import logging
import time
from concurrent.futures import Future

from host.players.faults import PlayerError
from host.players.orders import Begin, Choose, Done, End, Load, Ponder, Prepare
from host.players.process import PlayerProcess
from propnet.state import State

_SECONDS_TO_END = 2.0

_log = logging.getLogger("propnet")


class Guard:
    """Use it from one event loop."""

    def __init__(self, prepare: Prepare) -> None:
        self._prepare = prepare
        self._opening: tuple[Load, Begin] | None = None
        self._begun: Future[Done] | None = None
        self._overdue: Future[Done] | None = None
        self._closed = False
        self._launch()

    async def prepared(self) -> None:
        """Raises `PlayerError` if the player cannot be loaded."""
        await asyncio.wrap_future(self._prepared)

    def begin(self, load: Load, begin: Begin) -> None:
        self._revive()
        self._opening = load, begin
        self._open()

    async def can_ponder(self, by: float) -> bool:
        """Wait for the player to be made. One that is still loading needs the time as much as any."""
        for _ in range(2):  # the second is for a process that the last match had left stuck
            try:
                return self._begun is not None and (await _within(self._begun, by)).can_ponder
            except TimeoutError:
                break
            except PlayerError as error:
                _log.warning("the player could not begin: %s", error)
                self._revive()
        return False

    async def choose(self, order: Choose, by: float) -> str:
        """Raises `PlayerError` unless the player has answered by then."""
        self._revive()
        process, begun = self._process, self._begun
        reply = process.ask(order)
        try:
            return (await _within(reply, by)).move
        except TimeoutError:
            if not (begun and begun.done()):
                raise PlayerError("timeout", "the player is still loading") from None
            if self._overdue and not self._overdue.done():
                process.close()
                raise PlayerError("timeout", "the player hangs, so it is started again") from None
            self._overdue = reply
            raise PlayerError("timeout", "the player did not answer in time") from None
        finally:
            self._revive()

    def ponder(self, state: State, role: str) -> None:
        self._process.ask(Ponder(state, role))

    def end(self) -> None:
        if self._opening:
            self._opening = self._begun = None
            ended = self._process.ask(End())
            asyncio.get_running_loop().call_later(_SECONDS_TO_END, self._make_sure, self._process, ended)

    def close(self) -> None:
        self._closed = True
        self._process.close()

    def _launch(self) -> None:
        self._process = PlayerProcess()
        self._prepared = self._process.ask(self._prepare)

    def _open(self) -> None:
        for order in self._opening or ():
            self._begun = self._process.ask(order)

    def _revive(self) -> None:
        if not (self._process.is_alive or self._closed):
            self._launch()
            self._open()

    def _make_sure(self, process: PlayerProcess, ended: Future[Done]) -> None:
        if not ended.done():
            process.close()
        self._revive()


async def _within(reply: Future[Done], deadline: float) -> Done:
    return await asyncio.wait_for(asyncio.wrap_future(reply), max(deadline - time.monotonic(), 1e-3))
