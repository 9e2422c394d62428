"""The supported boards, and how the open toolchain builds for each family of chips.

Their pins and oscillators are those of amaranth-boards.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from amaranth_boards import icebreaker, tang_nano_9k, ulx3s

from propnet.errors import ArgumentError
from propnet.hdl.chip import pll
from propnet.hdl.chip.pll import MHZ, PllSetting
from propnet.hdl.design import divisor_for
from propnet.hdl.wire import USUAL_BAUD


@dataclass(frozen=True)
class Family:
    """The commands work in a folder of their own. A board adds the options that name its chip."""

    pll: pll.Pll
    # A pipeline of this many tables a stage usually meets this clock.
    levels: int
    clock: int
    synthesis: str
    router: tuple[str, ...]
    routed: tuple[str, str]  # the router's option for its output
    packer: tuple[str, ...]
    bitstream: str
    logic: tuple[str, ...]  # what the router's report calls tables and registers
    # The cells that a register costs, beside the tables: where they share a cell, most go without a table.
    register_cost: float


ECP5 = Family(
    pll.ECP5,
    levels=3,
    clock=125 * pll.MHZ,
    synthesis="synth_ecp5 -nowidelut",
    router=("nextpnr-ecp5", "--lpf", "top.lpf"),
    routed=("--textcfg", "top.config"),
    packer=("ecppack", "--compress", "--input", "top.config", "--bit", "top.bit"),
    bitstream="top.bit",
    logic=("TRELLIS_COMB", "TRELLIS_FF"),
    register_cost=0.5,
)
ICE40 = Family(
    pll.ICE40,
    levels=3,
    clock=48 * pll.MHZ,
    synthesis="synth_ice40",
    router=("nextpnr-ice40", "--pcf", "top.pcf"),
    routed=("--asc", "top.asc"),
    packer=("icepack", "top.asc", "top.bin"),
    bitstream="top.bin",
    logic=("ICESTORM_LC",),
    register_cost=0.7,
)
GOWIN = Family(
    pll.GOWIN,
    levels=3,
    clock=81 * pll.MHZ,
    synthesis="synth_gowin -nowidelut",
    router=("nextpnr-himbaechel-gowin", "--vopt", "cst=top.cst"),
    routed=("--write", "routed.json"),
    packer=("gowin_pack", "-o", "top.fs", "routed.json"),
    bitstream="top.fs",
    logic=("LUT4", "DFF"),
    register_cost=0.7,
)


_FTDI = 0x0403


@dataclass(frozen=True)
class Programmer:
    """A program, the package that has it, and its options. `to_sram` is None if the board has no such way."""

    program: str
    package: str
    to_sram: tuple[str, ...] | None
    to_flash: tuple[str, ...]


@dataclass(frozen=True)
class Board:
    name: str
    title: str
    platform: Callable[[], Any]
    family: Family
    cells: int  # four-input tables
    usb: tuple[int, int]  # the serial bridge's vendor and product
    programmer: Programmer
    router_options: tuple[str, ...]
    packer_options: tuple[str, ...] = ()


def _open_fpga_loader(board: str) -> Programmer:
    return Programmer("openFPGALoader", "openfpgaloader", ("-b", board, "-m"), ("-b", board, "-f"))


def _ulx3s(size: int, cells: int, *placer: str) -> Board:
    return Board(
        f"ulx3s-{size}f",
        f"ULX3S (ECP5 LFE5U-{size}F)",
        getattr(ulx3s, f"ULX3S_{size}F_Platform"),
        ECP5,
        cells,
        (_FTDI, 0x6015),
        _open_fpga_loader("ulx3s"),
        (f"--{size}k", "--package", "CABGA381", "--speed", "6", *placer),
    )


BOARDS = (
    _ulx3s(12, 12_144),
    _ulx3s(25, 24_288),
    _ulx3s(45, 43_848),
    # With so much room, the default placer crowds a design so that its last wires barely route.
    _ulx3s(85, 83_640, "--placer", "static"),
    Board(
        "icebreaker",
        "iCEBreaker (iCE40UP5K)",
        icebreaker.ICEBreakerPlatform,
        ICE40,
        5_280,
        (_FTDI, 0x6010),
        Programmer("iceprog", "fpga-icestorm", None, ()),
        ("--up5k", "--package", "sg48"),
    ),
    Board(
        "tang-nano-9k",
        "Tang Nano 9K (GW1NR-9C)",
        tang_nano_9k.TangNano9kPlatform,
        GOWIN,
        8_640,
        (_FTDI, 0x6010),
        _open_fpga_loader("tangnano9k"),
        ("--device", "GW1NR-LV9QN88PC6/I5", "--vopt", "family=GW1N-9C"),
        ("-d", "GW1N-9C"),
    ),
)


def board_named(name: str) -> Board:
    for board in BOARDS:
        if board.name == name.lower():
            return board
    raise ArgumentError(f"no board is called {name!r}; the boards are {', '.join(b.name for b in BOARDS)}")


def fastest_clock(board: Board, at_most: float, baud: int) -> PllSetting:
    pll, source = board.family.pll, round(board.platform().default_clk_frequency)
    usable = [setting for setting in pll.settings(source) if divisor_for(float(setting.output), baud)]
    if not usable:
        raise ArgumentError(f"no clock of {board.name} divides to {baud:,} baud; try {USUAL_BAUD:,}")
    if not (slow_enough := [setting for setting in usable if setting.output <= at_most]):
        slowest = float(min(setting.output for setting in usable))
        raise ArgumentError(f"at {baud:,} baud, {board.name} needs a clock of at least {slowest / MHZ:g} MHz")
    # The less the source is divided, the less the clock jitters.
    return max(
        slow_enough, key=lambda s: (s.output, -s.input_divider, -abs(s.oscillator - pll.ideal_oscillator))
    )
