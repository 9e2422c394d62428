"""Each family's PLL: the frequencies that it can make, and its primitive.

The limits and the fixed settings are those of the families' own calculators: ecppll, icepll and gowin_pll.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

from amaranth import Const, Instance, Module, Signal
from amaranth.lib import io

MHZ = 1_000_000


@dataclass(frozen=True)
class PllSetting:
    """Frequencies in hertz, and the three dividers that give them."""

    source: int
    output: Fraction
    oscillator: Fraction
    input_divider: int
    feedback_divider: int
    output_divider: int


@dataclass(frozen=True)
class Pll:
    settings: Callable[[int], Iterator[PllSetting]]  # for a source frequency
    ideal_oscillator: int
    # Given the setting, the source's pin, and the signals `clock` and `locked` to drive.
    place: Callable[[Module, PllSetting, io.SingleEndedPort, Signal, Signal], None]


def _ecp5_settings(source: int) -> Iterator[PllSetting]:
    for divider, feedback in itertools.product(range(1, int(source / (3.125 * MHZ)) + 1), range(1, 81)):
        output = Fraction(source * feedback, divider)
        for last in range(1, 129) if 10 * MHZ <= output <= 400 * MHZ else ():
            if 400 * MHZ <= output * last <= 800 * MHZ:
                yield PllSetting(source, output, output * last, divider, feedback, last)


def _place_ecp5(
    m: Module, setting: PllSetting, pin: io.SingleEndedPort, clock: Signal, locked: Signal
) -> None:
    m.submodules.source = source = io.Buffer("i", pin)
    m.submodules.pll = Instance(
        "EHXPLLL",
        a_ICP_CURRENT="12",
        a_LPF_RESISTOR="8",
        a_MFG_ENABLE_FILTEROPAMP="1",
        a_MFG_GMCREF_SEL="2",
        p_CLKI_DIV=setting.input_divider,
        p_CLKFB_DIV=setting.feedback_divider,
        p_CLKOP_DIV=setting.output_divider,
        p_CLKOP_CPHASE=setting.output_divider // 2,
        p_CLKOP_ENABLE="ENABLED",
        p_FEEDBK_PATH="CLKOP",
        i_CLKI=source.i,
        i_CLKFB=clock,
        o_CLKOP=clock,
        o_LOCK=locked,
        **{
            f"i_{port}": Const(0)
            for port in ("RST", "STDBY", "PHASESEL0", "PHASESEL1", "PLLWAKESYNC", "ENCLKOP")
        },
        **{f"i_{port}": Const(1) for port in ("PHASEDIR", "PHASESTEP", "PHASELOADREG")},
    )


def _ice40_settings(source: int) -> Iterator[PllSetting]:
    for divider, feedback, shift in itertools.product(
        range(1, source // (10 * MHZ) + 1), range(1, 129), range(1, 7)
    ):
        oscillator = Fraction(source * feedback, divider)
        output = oscillator / 2**shift
        if 533 * MHZ <= oscillator <= 1066 * MHZ and 16 * MHZ <= output <= 275 * MHZ:
            yield PllSetting(source, output, oscillator, divider, feedback, 2**shift)


def _place_ice40(
    m: Module, setting: PllSetting, pin: io.SingleEndedPort, clock: Signal, locked: Signal
) -> None:
    """The `PAD` kind, for a source on the PLL's own pin."""
    compared = setting.source / setting.input_divider / MHZ
    m.submodules.pll = Instance(
        "SB_PLL40_PAD",
        p_FEEDBACK_PATH="SIMPLE",
        p_DIVR=Const(setting.input_divider - 1, 4),
        p_DIVF=Const(setting.feedback_divider - 1, 7),
        p_DIVQ=Const(setting.output_divider.bit_length() - 1, 3),
        p_FILTER_RANGE=Const(1 + sum(compared >= edge for edge in (17, 26, 44, 66, 101)), 3),
        i_PACKAGEPIN=pin.io,
        i_RESETB=Const(1),
        i_BYPASS=Const(0),
        o_PLLOUTGLOBAL=clock,
        o_LOCK=locked,
    )


def _gowin_settings(source: int) -> Iterator[PllSetting]:
    lasts = (2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128)
    for divider, feedback, last in itertools.product(range(1, source // (3 * MHZ) + 1), range(1, 65), lasts):
        output = Fraction(source * feedback, divider)
        if 400 * MHZ < output * last < 1200 * MHZ and 3.125 * MHZ < output < 600 * MHZ:
            yield PllSetting(source, output, output * last, divider, feedback, last)


def _place_gowin(
    m: Module, setting: PllSetting, pin: io.SingleEndedPort, clock: Signal, locked: Signal
) -> None:
    m.submodules.source = source = io.Buffer("i", pin)
    widths = {1: "RESET RESET_P CLKFB", 6: "FBDSEL IDSEL ODSEL", 4: "PSDA DUTYDA FDLY"}  # of the unused ports
    m.submodules.pll = Instance(
        "rPLL",
        p_FCLKIN=f"{setting.source / MHZ:g}",
        p_IDIV_SEL=setting.input_divider - 1,
        p_FBDIV_SEL=setting.feedback_divider - 1,
        p_ODIV_SEL=setting.output_divider,
        i_CLKIN=source.i,
        o_CLKOUT=clock,
        o_LOCK=locked,
        **{f"i_{port}": Const(0, width) for width, ports in widths.items() for port in ports.split()},
    )


ECP5 = Pll(_ecp5_settings, 600 * MHZ, _place_ecp5)
ICE40 = Pll(_ice40_settings, 800 * MHZ, _place_ice40)
GOWIN = Pll(_gowin_settings, 800 * MHZ, _place_gowin)
