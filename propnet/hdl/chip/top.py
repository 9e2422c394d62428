"""An accelerator on a board's pins."""

from typing import Any

from amaranth import ClockDomain, Elaboratable, Module, Signal
from amaranth.lib import cdc, io

from propnet.hdl.chip.pll import Pll, PllSetting
from propnet.hdl.design import Design
from propnet.hdl.gateware.accelerator import Accelerator
from propnet.hdl.gateware.core import SharedCore


class Top(Elaboratable):
    """It is held in reset until the PLL locks. The first LED shows `busy`."""

    def __init__(self, design: Design, pll: Pll, setting: PllSetting) -> None:
        self._design, self._pll, self._setting = design, pll, setting

    def elaborate(self, platform: Any) -> Module:
        m, locked = Module(), Signal()
        m.domains.sync = sync = ClockDomain()
        self._pll.place(m, self._setting, platform.request(platform.default_clk, dir="-"), sync.clk, locked)
        m.submodules.reset = cdc.FFSynchronizer(~locked, sync.rst, init=1, stages=3)

        uart = platform.request("uart", dir="-")
        m.submodules.accelerator = accelerator = Accelerator(self._design, SharedCore)
        m.submodules.rx = rx = io.Buffer("i", uart.rx)
        m.submodules.tx = tx = io.Buffer("o", uart.tx)
        m.submodules.led = led = io.Buffer("o", platform.request("led", 0, dir="-"))
        m.d.comb += [accelerator.rx.eq(rx.i), tx.o.eq(accelerator.tx), led.o.eq(accelerator.busy)]
        return m
