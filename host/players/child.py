"""The main loop of a player's process."""

import logging
import os
import pickle
import queue
import signal
import sys
import threading
from typing import BinaryIO

import msgspec

from host.players.documents import as_text
from host.players.hosted import HostedPlayer
from host.players.orders import Begin, Done, Failed, Note, Order, Prepare
from host.search.own_player import describe
from propnet import Error, IllegalMoveError
from propnet.child import take_stdin

_LONGEST_DETAIL = 2000


class _Replies(logging.Handler):
    """The way to the parent, for replies and for whatever is logged."""

    def __init__(self, pipe: BinaryIO) -> None:
        super().__init__()
        self._pipe, self._writing = pipe, threading.Lock()

    def emit(self, record: logging.LogRecord) -> None:
        self.send(Note(_sendable(record.getMessage())))

    def send(self, reply: Done | Failed | Note) -> None:
        with self._writing:
            self._pipe.write(msgspec.json.encode(reply) + b"\n")
            self._pipe.flush()


def main(lifeline: int) -> None:
    if sys.platform == "linux":
        _die_with_parent(lifeline)
    # A player may print, or ask for input, without touching either pipe.
    with take_stdin() as incoming, open(os.dup(1), "wb") as outgoing:
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        replies, player = _Replies(outgoing), HostedPlayer()
        logging.getLogger("propnet").addHandler(replies)
        logging.getLogger("propnet").setLevel(logging.INFO)
        orders: queue.SimpleQueue[tuple[Order, threading.Event]] = queue.SimpleQueue()
        threading.Thread(target=_listen, args=(incoming, orders), daemon=True).start()
        try:
            while True:
                replies.send(_outcome(player, *orders.get()))
        finally:
            os._exit(1)


def _die_with_parent(lifeline: int) -> None:
    """Have the kernel kill this process and its children when the pipe closes.

    `_listen` notices that too, but not while a player is stuck in code that holds the GIL.
    """
    import fcntl

    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _listen(pipe: BinaryIO, orders: "queue.SimpleQueue[tuple[Order, threading.Event]]") -> None:
    superseded = threading.Event()
    try:
        while True:
            order = pickle.load(pipe)
            superseded.set()
            superseded = threading.Event()
            orders.put((order, superseded))
    finally:
        os._exit(1)


def _outcome(player: HostedPlayer, order: Order, superseded: threading.Event) -> Done | Failed:
    try:
        return Done(player.obey(order, superseded))
    except IllegalMoveError as error:
        return Failed("illegal", _sendable(str(error)))
    except Error as error:
        declined = isinstance(order, Prepare | Begin) and not error.__cause__
        return Failed("refusal" if declined else "crash", _sendable(str(error)))
    except BaseException as error:  # even sys.exit
        return Failed("crash", _sendable(describe(error)))


def _sendable(text: str) -> str:
    return as_text(text[:_LONGEST_DETAIL])
