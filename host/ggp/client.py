"""The manager's side of the protocol: one message, one reply."""

import asyncio

import aiohttp

from host.ggp.messages import CONTENT_TYPE, Message

MOST_REPLY_BYTES = 2**16

_HEADERS = {"Content-Type": CONTENT_TYPE, "Sender": "GAMESERVER", "Receiver": "GAMEPLAYER"}


def send(url: str, message: Message, seconds: float) -> str:
    """Raises TimeoutError unless the whole reply comes in time, and ConnectionError for any other failure."""
    try:
        return asyncio.run(asyncio.wait_for(_send(url, message), seconds))
    except aiohttp.ClientError as error:
        raise ConnectionError(str(error) or type(error).__name__) from None


async def _send(url: str, message: Message) -> str:
    async with (
        aiohttp.ClientSession(
            version=aiohttp.HttpVersion10,
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
            skip_auto_headers=["Accept-Encoding"],
        ) as session,
        session.post(url, data=str(message).encode(), headers=_HEADERS, allow_redirects=False) as response,
    ):
        body = b""
        async for chunk in response.content.iter_any():
            if len(body := body + chunk) > MOST_REPLY_BYTES:
                raise ConnectionError(f"the reply is over the limit of {MOST_REPLY_BYTES:,} bytes")
    reply = body.decode(errors="replace").strip()
    if response.status != 200:
        raise ConnectionError(f"HTTP status {response.status}: {reply[:200]}")
    return reply
