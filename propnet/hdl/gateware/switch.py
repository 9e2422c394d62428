"""From one queue to many units, and from them to one line.

Units lie all over the chip, so every wire to or from one has a register of its own. That makes both
switches slow, at a few cycles a byte, but the serial line is slower still.
"""

import functools
import operator
from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from propnet.hdl import wire
from propnet.hdl.gateware.unit import BYTE

_FAN_IN = 4


class Dispatcher(wiring.Component):
    """Hands each of `requests`, in order, to a unit of its kind whose bit of `idle` is high.

    `exchanges` and `units` have an entry for each unit. Looking at one unit takes three cycles. Then each
    byte reaches the unit two cycles after it is taken, and the request's final one has `last`.
    """

    def __init__(self, exchanges: Sequence[wire.Exchange]) -> None:
        self._exchanges = exchanges
        units = Out(stream.Signature(BYTE, always_ready=True)).array(len(exchanges))
        super().__init__({"requests": In(stream.Signature(8)), "idle": In(len(exchanges)), "units": units})

    def elaborate(self, platform: Any) -> Module:
        m, requests, count = Module(), self.requests, len(self._exchanges)
        sizes = {int(exchange.kind): exchange.request_bytes for exchange in self._exchanges}
        left = Signal(range(max(sizes.values())))
        turn, free, chosen, passing = Signal(count, init=1), Signal(count), Signal(count), Signal()
        byte, sent = Signal(BYTE, reset_less=True), Signal()

        is_kind = {kind: Signal(name=f"is_kind{kind}") for kind in sizes}
        m.d.sync += [flag.eq(requests.payload == kind) for kind, flag in is_kind.items()]
        m.d.sync += free.eq(self.idle & Cat(is_kind[exchange.kind] for exchange in self._exchanges))
        m.d.sync += [byte.data.eq(requests.payload), byte.last.eq(left == 0), sent.eq(0)]
        with m.FSM():
            with m.State("wait"), m.If(requests.valid):
                m.next = "compare"
            with m.State("compare"):
                for kind, size in sizes.items():
                    with m.If(is_kind[kind]):
                        m.d.sync += left.eq(size - 1)
                m.next = "choose"
            with m.State("choose"):
                m.d.sync += [chosen.eq(turn & free), turn.eq(turn.rotate_left(1))]
                m.next = "gather"
            with m.State("gather"):
                m.d.sync += passing.eq(chosen.any())
                m.next = "pass"
            with m.State("pass"):
                m.d.comb += requests.ready.eq(passing)
                with m.If(~passing):
                    m.next = "choose"
                with m.Elif(requests.valid):
                    m.d.sync += [sent.eq(1), left.eq(left - 1)]
                    with m.If(byte.last):  # bytes are far enough apart for it to be up to date
                        m.next = "wait"
        for number, unit in enumerate(self.units):
            m.d.sync += [unit.valid.eq(sent & chosen[number]), unit.payload.eq(byte)]
        return m


class Collector(wiring.Component):
    """Passes whole replies from `units` to `replies`, from each unit in turn.

    Each byte, and each look at a unit with nothing to say, takes about six cycles, and one more for every
    fourfold of units. A unit's `ready` pulses two cycles after its byte has been taken.
    """

    def __init__(self, count: int) -> None:
        replies = stream.Signature(BYTE)
        super().__init__({"units": In(replies).array(count), "replies": Out(replies)})

    def elaborate(self, platform: Any) -> Module:
        m, count = Module(), len(self.units)
        turn, taken = Signal(count, init=1), Signal()
        offers = [Mux(turn[n], Cat(unit.payload, unit.valid), 0) for n, unit in enumerate(self.units)]
        depth = 0
        while not depth or len(offers) > 1:
            offers = [_any_of(m, offers[start : start + _FAN_IN]) for start in range(0, len(offers), _FAN_IN)]
            depth += 1
        (offer,) = offers

        # After a byte is taken or the turn moves, the tree takes this long to show the next offer.
        settling = Signal(depth + 5, init=1)
        m.d.sync += [settling.eq(settling << 1), taken.eq(0)]
        m.d.sync += [unit.ready.eq(taken & turn[number]) for number, unit in enumerate(self.units)]
        with m.If(settling[-1]):
            m.d.sync += [self.replies.payload.eq(offer[:-1]), self.replies.valid.eq(offer[-1])]
            with m.If(~offer[-1]):
                m.d.sync += [turn.eq(turn.rotate_left(1)), settling.eq(1)]
        with m.If(self.replies.valid & self.replies.ready):
            m.d.sync += [self.replies.valid.eq(0), taken.eq(1), settling.eq(1)]
        # The turn passes after each reply, so that no unit can keep the line.
        with m.If(taken & self.replies.payload.last):
            m.d.sync += turn.eq(turn.rotate_left(1))
        return m


def _any_of(m: Module, values: Sequence[Value]) -> Signal:
    merged = Signal(len(values[0]), reset_less=True)
    m.d.sync += merged.eq(functools.reduce(operator.or_, values))
    return merged
