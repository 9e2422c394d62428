"""Frames to and from the bytes of the line, and the queue where requests wait for a free unit.

All of it counts on the line's bytes being many cycles apart.
"""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import memory, stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from propnet.hdl import wire
from propnet.hdl.gateware.unit import BYTE

# `valid` marks each byte of a frame. `ended` follows, together with `sound` if the frame is a whole request.
FRAMES = wiring.Signature({"data": Out(8), "valid": Out(1), "ended": Out(1), "sound": Out(1), "kind": Out(8)})


class Unframer(wiring.Component):
    """Undoes the escapes in `bytes`, and checks each frame's kind, length and checksum.

    Two cycles after a byte comes, `frames` pulses `valid` with its `data`; or for an end mark `ended`, with
    `sound` if the frame is a whole request. `kind` holds the frame's first byte.
    """

    bytes: In(stream.Signature(8, always_ready=True))
    frames: Out(FRAMES)

    def __init__(self, exchanges: Sequence[wire.Exchange]) -> None:
        self._sizes = {int(exchange.kind): exchange.request_bytes for exchange in exchanges}
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m, frames, byte = Module(), self.frames, self.bytes.payload
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=8).create()
        m.d.comb += [crc.data.eq(frames.data), crc.valid.eq(frames.valid), crc.start.eq(frames.ended)]

        arrived, is_end, is_escape, escaped = Signal(), Signal(), Signal(), Signal()
        m.d.sync += [
            arrived.eq(self.bytes.valid),
            is_end.eq(byte == wire.END),
            is_escape.eq(byte == wire.ESCAPE),
        ]
        m.d.sync += frames.data.eq(Mux(escaped, Mux(byte == wire.ESCAPED_END, wire.END, wire.ESCAPE), byte))
        with m.If(arrived):
            m.d.sync += escaped.eq(is_escape)

        # The length stops at its top bit, so that no run of noise wraps round to a right one.
        length = Signal(max(self._sizes.values()).bit_length() + 1)
        begun, whole, intact = Signal(), Signal(), Signal()
        m.d.sync += [whole.eq(0), intact.eq(crc.match_detected)]
        for kind, size in self._sizes.items():
            with m.If((frames.kind == kind) & (length == size)):
                m.d.sync += whole.eq(1)
        with m.If(frames.valid):
            m.d.sync += [length.eq(length + ~length[-1]), begun.eq(1)]
            with m.If(~begun):
                m.d.sync += frames.kind.eq(frames.data)
        with m.If(frames.ended):
            m.d.sync += [length.eq(0), begun.eq(0)]
        m.d.sync += [
            frames.valid.eq(arrived & ~is_end & ~is_escape),
            frames.ended.eq(arrived & is_end),
            frames.sound.eq(arrived & is_end & whole & intact),
        ]
        return m


class Framer(wiring.Component):
    """Adds the checksum, the escapes and the end mark to each of `messages`, whose last byte has `last`.

    A byte is offered on `bytes` four cycles after it is taken, or later if the one before still waits.
    """

    messages: In(stream.Signature(BYTE))
    bytes: Out(stream.Signature(8))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=8).create()
        byte, last, is_end, is_escape = Signal(8), Signal(), Signal(), Signal()
        checked = Signal(range(wire.CHECK_BYTES + 1))
        m.d.comb += crc.data.eq(byte)
        m.d.sync += [crc.valid.eq(0), crc.start.eq(0)]
        m.d.sync += [is_end.eq(byte == wire.END), is_escape.eq(byte == wire.ESCAPE)]

        def send(value: Any, then: str) -> None:
            with m.If(~self.bytes.valid):
                m.d.sync += [self.bytes.payload.eq(value), self.bytes.valid.eq(1)]
                m.next = then

        with m.If(self.bytes.ready):
            m.d.sync += self.bytes.valid.eq(0)
        with m.FSM():
            with m.State("take"):
                m.d.comb += self.messages.ready.eq(1)
                m.d.sync += [byte.eq(self.messages.payload.data), last.eq(self.messages.payload.last)]
                m.d.sync += [crc.valid.eq(self.messages.valid), checked.eq(0)]
                with m.If(self.messages.valid):
                    m.next = "compare"
            with m.State("compare"):
                m.next = "escape"
            with m.State("escape"):
                with m.If(is_end | is_escape):
                    send(wire.ESCAPE, "byte")
                with m.Else():
                    m.next = "byte"
            with m.State("byte"):
                send(Mux(is_end, wire.ESCAPED_END, Mux(is_escape, wire.ESCAPED_ESCAPE, byte)), "check")
            with m.State("check"):
                m.d.sync += [byte.eq(crc.crc.word_select(checked[:-1], 8)), checked.eq(checked + 1)]
                with m.If(~last):
                    m.next = "take"
                with m.Elif(checked == wire.CHECK_BYTES):
                    m.next = "end"
                with m.Else():
                    m.next = "compare"
            with m.State("end"):
                m.d.sync += crc.start.eq(1)
                send(wire.END, "take")
        return m


class JobQueue(wiring.Component):
    """A ring of `size` bytes, a power of two. One of `frames` shows in `requests` once it has proved sound.

    A frame that finds no room is dropped like a damaged one. A byte leaves every third cycle at most.
    `waiting` is high while bytes are queued, one cycle late.
    """

    frames: In(FRAMES)
    requests: Out(stream.Signature(8))
    waiting: Out(1)

    def __init__(self, size: int) -> None:
        self._size = size
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m, frames = Module(), self.frames
        m.submodules.ring = ring = memory.Memory(shape=8, depth=self._size, init=[], attrs={"no_rw_check": 1})
        write, read = ring.write_port(), ring.read_port(domain="comb")
        head, after_head, accepted, tail = (Signal(range(self._size), name=name) for name in _POINTERS)

        full, overflowed, queued = Signal(), Signal(), Signal()
        m.d.sync += [after_head.eq(head + 1), full.eq(after_head == tail)]
        m.d.sync += queued.eq((frames.kind != wire.MessageKind.IDENTIFY) & ~overflowed)
        m.d.comb += [write.addr.eq(head), write.data.eq(frames.data), write.en.eq(frames.valid)]
        with m.If(frames.valid & full):
            m.d.sync += overflowed.eq(1)
        with m.If(frames.valid & ~full):
            m.d.sync += head.eq(after_head)
        with m.If(frames.ended):
            m.d.sync += overflowed.eq(0)
            with m.If(frames.sound & queued):
                m.d.sync += accepted.eq(head)
            with m.Else():
                m.d.sync += head.eq(accepted)

        # The byte at the tail passes the memory's register and then ours.
        fetched, taken = Signal(8, reset_less=True), Signal()
        m.d.comb += read.addr.eq(tail)
        m.d.sync += [
            fetched.eq(read.data),
            self.requests.payload.eq(fetched),
            self.waiting.eq(tail != accepted),
        ]
        m.d.sync += [taken.eq(0), self.requests.valid.eq(self.waiting & ~taken)]
        with m.If(self.requests.valid & self.requests.ready):
            m.d.sync += [tail.eq(tail + 1), taken.eq(1), self.requests.valid.eq(0)]
        return m


_POINTERS = ("head", "after_head", "accepted", "tail")
