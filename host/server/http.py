"""The protocol's messages over HTTP, within limits of size and time."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from urllib.parse import unquote_plus

from aiohttp import web

from host.ggp import messages
from host.server import ServerSettings
from host.server.match import Responder
from propnet import Error

STALL_SECONDS = 10.0
MOST_PATH_BYTES = 2**20

_QUICKLY_PARSED, _LONGEST_REASON = 2**14, 2000  # characters
_FOR_BROWSERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": "POST, GET, OPTIONS",
    "Access-Control-Allow-Headers": "Content-Type, Sender, Receiver",
    "Access-Control-Max-Age": "86400",
    "X-Content-Type-Options": "nosniff",
}

_log = logging.getLogger("propnet")


@dataclass(frozen=True)
class Server:
    url: str
    warm: Callable[[], Awaitable[None]]
    """Waits until the player has compiled what it needs for any game. Until then the server moves for it."""


@contextlib.asynccontextmanager
async def serving(settings: ServerSettings, host: str, port: int) -> AsyncIterator[Server]:
    """Serve while the block runs. A player whose code cannot be loaded raises before the port is open."""
    async with contextlib.AsyncExitStack() as stack:
        responder = stack.enter_context(contextlib.closing(Responder(settings)))
        await responder.prepared()
        server = web.Server(
            _Handler(
                responder, stack.enter_context(ThreadPoolExecutor(1, thread_name_prefix="parsing"))
            ).handle,
            keepalive_timeout=STALL_SECONDS,  # this also bounds the wait for a request's headers
            lingering_time=STALL_SECONDS,
            max_line_size=MOST_PATH_BYTES,
            auto_decompress=False,
            access_log=None,
            logger=_log.getChild("http"),
        )
        runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, host, port).start()
        host, port = runner.addresses[0][:2]
        yield Server(f"http://{f'[{host}]' if ':' in host else host}:{port}", responder.warm)


class _Handler:
    def __init__(self, responder: Responder, parsing: ThreadPoolExecutor) -> None:
        self._responder, self._parsing = responder, parsing

    async def handle(self, request: web.BaseRequest) -> web.Response:
        arrived = time.monotonic()
        if request.method == "OPTIONS":
            return _reply("")
        if request.method not in ("GET", "POST"):
            return _refusal(405, "send a message by POST or GET", Allow="POST, GET, OPTIONS")
        try:
            return _reply(await self._responder.answer(await self._parsed(await _text(request)), arrived))
        except web.HTTPRequestEntityTooLarge:
            return _refusal(413, f"the message is over the limit of {messages.MOST_BYTES:,} bytes")
        except TimeoutError:
            return _refusal(408, f"the message did not arrive within {STALL_SECONDS:g} s")
        except UnicodeError:
            return _refusal(400, "the message is not UTF-8 text")
        except (ConnectionError, web.RequestPayloadError):
            return _refusal(400, "the message broke off")
        except Error as error:
            return _refusal(400, str(error))

    async def _parsed(self, text: str) -> messages.Message:
        if len(text) <= _QUICKLY_PARSED:
            return messages.parse(text)
        # Megabytes take long enough to make a move late, so they wait their turn on a thread.
        return await asyncio.get_running_loop().run_in_executor(self._parsing, messages.parse, text)


async def _text(request: web.BaseRequest) -> str:
    if request.method == "GET":
        return unquote_plus(request.raw_path.removeprefix("/"), errors="strict").encode().decode()
    if (request.content_length or 0) > messages.MOST_BYTES:
        raise web.HTTPRequestEntityTooLarge(messages.MOST_BYTES, request.content_length or 0)
    if request.headers.get("Expect", "").lower() == "100-continue" and request.version >= (1, 1):
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0  # as aiohttp's router does: the reply has not begun
    async with asyncio.timeout(STALL_SECONDS):
        return (await request.clone(client_max_size=messages.MOST_BYTES).read()).decode()


def _reply(text: str, status: int = 200, **headers: str) -> web.Response:
    reply = web.Response(
        body=text.encode(errors="replace"),
        status=status,
        content_type=messages.CONTENT_TYPE,
        headers=_FOR_BROWSERS | headers,
    )
    reply.force_close()
    return reply


def _refusal(status: int, reason: str, **headers: str) -> web.Response:
    reason = reason[:_LONGEST_REASON]
    _log.warning("refused a request: %s", reason)
    return _reply(f"error: {reason}", status, **headers)
