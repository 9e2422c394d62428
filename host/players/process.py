"""A player in a process of its own, so that nothing it does can stop the match."""

import contextlib
import logging
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections import deque
from concurrent.futures import Future

import msgspec

from host.players.conduct import PlayerError
from host.players.orders import MOST_REPLY_BYTES, Done, Failed, Note, Order

_BOOT = "import sys; sys.path[:] = sys.argv[2:]; from host.players.child import main; main(int(sys.argv[1]))"
_REPLIES: msgspec.json.Decoder[Done | Failed | Note] = msgspec.json.Decoder(Done | Failed | Note)

_log = logging.getLogger("propnet")


class PlayerProcess:
    """No method waits for the player. The process ends on `close`, and when this one ends in any way."""

    def __init__(self) -> None:
        watched, self._lifeline = os.pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT, str(watched), *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[watched] if sys.platform == "linux" else [],
            start_new_session=True,  # out of reach of Ctrl-C, and a group that can be killed as one
        )
        os.close(watched)
        self._outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._awaited: deque[Future[str]] = deque()
        self.why_ended: str | None = None
        self._lock = threading.Lock()
        for job in (self._write, self._read, self._watch_for_exit):
            threading.Thread(target=job, name="player process", daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self.why_ended is None

    def ask(self, order: Order) -> Future[str]:
        """An order cuts short any thinking under way. The future has any move, or a `PlayerError`."""
        reply: Future[str] = Future()
        reply.set_running_or_notify_cancel()
        with self._lock:
            if self.why_ended is not None:
                reply.set_exception(PlayerError("crash", self.why_ended))
            else:
                self._awaited.append(reply)
                self._outbox.put(pickle.dumps(order))
        return reply

    def close(self, why: str = "its process was stopped") -> None:
        with self._lock:
            if self.why_ended is not None:
                return
            self.why_ended = why
            unanswered, self._awaited = self._awaited, deque()
        self._kill()
        os.close(self._lifeline)
        self._outbox.put(b"")
        for reply in unanswered:
            reply.set_exception(PlayerError("crash", why))

    def _kill(self) -> None:
        """With every process that the player has started."""
        if sys.platform == "win32":
            self._process.kill()
        else:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _write(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError), self._process.stdin as pipe:
            while order := self._outbox.get():
                pipe.write(order)
                pipe.flush()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            try:
                while line := pipe.readline(MOST_REPLY_BYTES):
                    self._deliver(_REPLIES.decode(line))
            except (ValueError, RecursionError, IndexError, msgspec.DecodeError):
                self.close("its process sent something that is no reply")

    def _deliver(self, reply: Done | Failed | Note) -> None:
        if isinstance(reply, Note):
            _log.warning("%s", reply.text)
            return
        with self._lock:
            awaited = self._awaited.popleft()
        if isinstance(reply, Failed):
            awaited.set_exception(PlayerError(reply.kind, reply.detail))
        else:
            awaited.set_result(reply.move)

    def _watch_for_exit(self) -> None:
        status = self._process.wait()
        how = f"with status {status}" if status >= 0 else f"by signal {-status} ({signal.strsignal(-status)})"
        self.close(f"its process ended {how}")
