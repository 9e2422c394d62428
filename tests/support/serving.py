"""A GGP server on a thread of the test's process, and a manager's bare socket."""

import asyncio
import contextlib
import socket
import threading
from urllib.parse import urlsplit

from host.players.specs import PlayerSpec
from host.server import ServerSettings
from host.server.http import serving

PATIENCE = 120  # only a hang reaches it


class Manager:
    def __init__(self, url):
        self.url = url

    def connect(self, sending=b""):
        connection = socket.create_connection(("127.0.0.1", urlsplit(self.url).port), PATIENCE)
        connection.sendall(sending)
        return connection

    def post(self, message):
        """Send a message as ggp-base does, and return the connection that its reply will come on."""
        body = message if isinstance(message, bytes) else message.encode()
        heading = (
            "POST / HTTP/1.0\r\nAccept: text/delim\r\nHost: localhost\r\nSender: GAMESERVER\r\nReceiver: \r\n"
            f"Content-Type: text/acl\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        return self.connect(heading.encode() + body)

    def ask(self, message):
        return reply_on(self.post(message))

    def say(self, message):
        status, reply = self.ask(message)
        assert status == 200, reply
        return reply

    def start(self, role, rules, *, start_clock=100, play_clock=100, match="m"):
        return self.say(f"( START {match} {role} ({rules}) {start_clock} {play_clock})")

    @property
    def is_available(self):
        return "(status available)" in self.say("( INFO )")


def everything_on(connection):
    with connection, connection.makefile("rb") as file:
        return file.read().decode()


def reply_on(connection):
    heading, _, body = everything_on(connection).partition("\r\n\r\n")
    return int(heading.split()[1]), body


@contextlib.contextmanager
def served(player, **settings):
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def run(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result(PATIENCE)

    server = serving(
        ServerSettings(PlayerSpec.parse(player), **{"engine": "logic", **settings}), "127.0.0.1", 0
    )
    try:
        yield Manager(run(server.__aenter__()).url)
    finally:
        run(server.__aexit__(None, None, None))
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
