"""The accelerator in Amaranth's own simulator, which needs no compiler."""

from collections import deque
from contextlib import AbstractContextManager
from typing import Any, TextIO

from amaranth import ClockDomain, Module
from amaranth.sim import Simulator

from propnet.hdl.design import Design
from propnet.hdl.gateware.accelerator import Accelerator
from propnet.hdl.wire import BITS_ON_THE_LINE

_PERIOD_SECONDS = 1e-8


class Interpreted:
    """A `Simulation` that can also record its signals."""

    def __init__(self, design: Design) -> None:
        self._divisor = design.divisor
        self._levels: deque[int] = deque()  # of rx, one for each cycle to come
        self._samples: list[int] = []  # of tx, since a start bit began
        self._received = bytearray()
        self._cycles_owed = 0
        self._busy = self._resetting = False
        m = Module()
        m.domains.sync = self._domain = ClockDomain()
        m.submodules.accelerator = self._accelerator = Accelerator(design)
        self._simulator = Simulator(m)
        self._simulator.add_clock(_PERIOD_SECONDS)
        self._simulator.add_testbench(self._drive, background=True)

    @property
    def is_quiet(self) -> bool:
        return not (self._levels or self._busy)

    def send(self, data: bytes) -> None:
        for byte in data:
            bits = 1 << BITS_ON_THE_LINE - 1 | byte << 1
            self._levels.extend(
                bits >> n // self._divisor & 1 for n in range(BITS_ON_THE_LINE * self._divisor)
            )

    def run(self, cycles: int) -> bytes:
        self._cycles_owed += cycles
        while self._cycles_owed > 0:
            self._simulator.advance()
        received, self._received = self._received, bytearray()
        return bytes(received)

    def reset(self) -> None:
        self._resetting = True

    def recording(self, vcd: TextIO) -> AbstractContextManager[None]:
        recording: AbstractContextManager[None] = self._simulator.write_vcd(vcd)
        return recording

    async def _drive(self, context: Any) -> None:
        pins = self._accelerator
        while True:
            context.set(pins.rx, self._levels.popleft() if self._levels else 1)
            context.set(self._domain.rst, self._resetting)
            self._resetting = False
            await context.tick()
            self._busy = bool(context.get(pins.busy))
            self._listen(context.get(pins.tx))
            self._cycles_owed -= 1

    def _listen(self, level: int) -> None:
        if self._samples or not level:
            self._samples.append(level)
        if len(self._samples) > (BITS_ON_THE_LINE - 1) * self._divisor + self._divisor // 2:
            bits = self._samples[self._divisor // 2 :: self._divisor][1:-1]
            self._received.append(sum(bit << place for place, bit in enumerate(bits)))
            self._samples.clear()
