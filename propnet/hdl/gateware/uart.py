"""The serial line: eight data bits, no parity, one stop bit. A bit lasts `divisor` cycles."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import cdc, stream, wiring
from amaranth.lib.wiring import In, Out

from propnet.hdl.wire import BITS_ON_THE_LINE


class Receiver(wiring.Component):
    """`line` is the pin, which may change at any time. Each bit is sampled in its middle.

    `bytes` is valid for one cycle, in the middle of the stop bit. A byte without a stop bit is dropped.
    """

    line: In(1, init=1)
    bytes: Out(stream.Signature(8, always_ready=True))

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        level, receiving = Signal(init=1), Signal()
        m.submodules.synchronizer = cdc.FFSynchronizer(self.line, level, init=1)
        timer, place = Signal(range(-1, self._divisor)), Signal(BITS_ON_THE_LINE)
        m.d.sync += [self.bytes.valid.eq(0), timer.eq(timer - 1)]
        with m.If(~receiving):
            m.d.sync += [receiving.eq(~level), place.eq(1), timer.eq((self._divisor - 1) // 2 - 2)]
        with m.Elif(timer[-1]):
            m.d.sync += [timer.eq(self._divisor - 2), place.eq(place << 1)]
            with m.If(place[-1]):
                m.d.sync += [receiving.eq(0), self.bytes.valid.eq(level)]
            with m.Else():
                m.d.sync += self.bytes.payload.eq(Cat(self.bytes.payload[1:], level))
            with m.If(place[0] & level):  # only a glitch
                m.d.sync += receiving.eq(0)
        return m


class Transmitter(wiring.Component):
    """Sends each byte of `bytes` on `line`, which rests high. It starts within one bit's time.

    `bytes` is ready again during the stop bit, so that bytes can leave back to back.
    """

    bytes: In(stream.Signature(8))
    line: Out(1, init=1)

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        timer, sending = Signal(range(-1, self._divisor)), Signal()
        bits, left = Signal(BITS_ON_THE_LINE - 1), Signal(range(BITS_ON_THE_LINE))
        m.d.comb += self.bytes.ready.eq(~sending)
        m.d.sync += timer.eq(timer - 1)
        with m.If(timer[-1]):
            m.d.sync += timer.eq(self._divisor - 2)
        with m.If(~sending):
            m.d.sync += [sending.eq(self.bytes.valid), left.eq(BITS_ON_THE_LINE - 1)]
            m.d.sync += bits.eq(Cat(0, self.bytes.payload))
        with m.Elif(timer[-1]):
            m.d.sync += [Cat(self.line, bits).eq(Cat(bits, 1)), left.eq(left - 1), sending.eq(left != 0)]
        return m
