"""Asking a board what it holds, and whether it is still there."""

import random
import time
from dataclasses import dataclass
from typing import Protocol

from host.board.ports import BoardError
from propnet.hdl import messages, wire
from propnet.hdl.messages import Identity

# Ends whatever noise came before, so that it cannot spoil the next frame.
FLUSH = bytes([wire.END])

_LEAST_INTERVAL_SECONDS = 0.05
# However long it has been, a pause of this process or a little noise does not lose a board.
_LEAST_UNANSWERED = 10
_REMEMBERED = 256


class Line(Protocol):
    """The part of a `serial.Serial` that is used. A read waits briefly for its bytes."""

    @property
    def in_waiting(self) -> int: ...

    def read(self, size: int, /) -> bytes: ...

    def write(self, data: bytes, /) -> int | None: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Contact:
    """A board's first answer, the seconds that it took, and the seconds of silence that mean it has gone."""

    identity: Identity
    round_trip: float
    patience: float


def make_contact(line: Line, name: str, patience: float) -> Contact:
    probes, unframer, started = Probes(patience), wire.FrameReader(), time.monotonic()
    try:
        while not probes.are_in_vain:
            if frame := probes.frame_if_due(0):
                line.write(FLUSH + frame)
            for reply in unframer.feed(line.read(max(line.in_waiting, 1))):
                if probes.sent_before(reply) is not None:
                    identity, round_trip = messages.read_identity(reply), time.monotonic() - probes.last_asked
                    # A later question may wait on the line behind a whole queue of requests.
                    backlog = round_trip * identity.queue / wire.IDENTIFY.line_bytes
                    return Contact(identity, round_trip, max(patience, 2 * backlog))
    except OSError as error:
        raise BoardError(f"{name}: the port failed ({error}); plug the board in again") from None
    raise BoardError(
        f"{name}: no accelerator answered in {time.monotonic() - started:.0f} s; "
        "load one with `propnet flash`, and if it was built with --baud, give the same here"
    )


class Probes:
    """`IDENTIFY` requests that go out while a board is silent."""

    def __init__(self, patience: float, round_trip: float = 0.0) -> None:
        self.last_asked = 0.0  # when the probe that was answered last went out
        self._patience, self._interval = patience, max(_LEAST_INTERVAL_SECONDS, 2 * round_trip)
        self._sent: dict[bytes, tuple[int, float]] = {}
        self._due = self._heard_at = time.monotonic()
        self._unanswered = 0
        self._nonces = random.Random()

    @property
    def are_in_vain(self) -> bool:
        return self._unanswered > _LEAST_UNANSWERED and time.monotonic() > self._heard_at + self._patience

    def postpone(self) -> None:
        """The board has given a sign of life, or none is due."""
        self._heard_at, self._unanswered = time.monotonic(), 0
        self._due = self._heard_at + self._interval

    def frame_if_due(self, sent: int) -> bytes:
        """`sent` counts the other requests so far."""
        if (now := time.monotonic()) < self._due:
            return b""
        self._due, self._unanswered = now + self._interval, self._unanswered + 1
        request = messages.identify_request(self._nonces.getrandbits(32))
        self._sent[messages.heading(request, 0)] = sent, now
        if len(self._sent) > _REMEMBERED:
            del self._sent[next(iter(self._sent))]
        return wire.frame(request)

    def sent_before(self, reply: bytes) -> int | None:
        """The count that went with the probe that this answers, if it answers one."""
        if (probe := self._sent.pop(messages.heading_of(reply), None)) is None:
            return None
        self.postpone()
        sent, self.last_asked = probe
        return sent
