"""A circuit as Amaranth logic: without a clock, or as a pipeline."""

from collections.abc import Mapping
from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from propnet.circuit.circuit import AND, Circuit
from propnet.hdl.mapping import Schedule, cover


def lookup_table(m: Module, circuit: Circuit, root: int, inputs: Mapping[int, Value]) -> Signal:
    """A signal for the node `root`, from the values of the nodes that cut it off from the rest."""
    known = {2 * node: value for node, value in inputs.items()}

    def value_of(literal: int) -> Value:
        if literal not in known:
            operation, operands = circuit.gates[literal >> 1]
            if literal & 1:
                known[literal] = ~value_of(literal ^ 1)
            else:
                a, b = map(value_of, operands)
                known[literal] = a & b if operation == AND else a ^ b
        return known[literal]

    # One signal a table: slices of a wide signal, or deeper expressions, make Amaranth quadratic.
    output = Signal(name=f"n{root}")
    m.d.comb += output.eq(value_of(2 * root))
    return output


def with_sign(value: Value, literal: int) -> Value:
    return ~value if literal & 1 else value


class Net(wiring.Component):
    """A circuit of two-input gates, without a clock. It has the circuit's ports, less the empty ones."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        inputs = {port: In(len(bits)) for port, bits in circuit.inputs.items() if bits}
        super().__init__(inputs | {port: Out(len(bits)) for port, bits in circuit.outputs.items() if bits})

    def elaborate(self, platform: Any) -> Module:
        m, circuit = Module(), self._circuit
        values = {0: Const(0)}
        for port, literals in circuit.inputs.items():
            values |= {literal >> 1: getattr(self, port)[bit] for bit, literal in enumerate(literals)}
        for node, inputs in cover(circuit).luts.items():
            values[node] = lookup_table(m, circuit, node, {each: values[each] for each in inputs})
        for port, literals in circuit.outputs.items():
            if literals:
                m.d.comb += getattr(self, port).eq(Cat(with_sign(values[bit >> 1], bit) for bit in literals))
        return m


class Pipeline(wiring.Component):
    """It has the circuit's ports, takes new inputs in every cycle, and answers `stages` cycles later.

    It has no reset: whatever it holds at first is gone after that many cycles.
    """

    def __init__(self, schedule: Schedule) -> None:
        self._schedule, circuit = schedule, schedule.cover.circuit
        inputs = {port: In(len(bits)) for port, bits in circuit.inputs.items()}
        super().__init__(inputs | {port: Out(len(bits)) for port, bits in circuit.outputs.items()})

    def elaborate(self, platform: Any) -> Module:
        m, plan, circuit = Module(), self._schedule, self._schedule.cover.circuit
        values: dict[tuple[int, int], Value] = {}
        for port, literals in circuit.inputs.items():
            for bit, literal in enumerate(literals):
                values[literal >> 1, plan.born[literal >> 1]] = getattr(self, port)[bit]
        # A memory has a register on either side, since its own paths are slow.
        delays = [Delay(len(wait.nodes), wait.last - wait.first - 2) for wait in plan.waits]
        for wait, delay in zip(plan.waits, delays, strict=True):
            values |= {(node, wait.last - 1): delay.o[bit] for bit, node in enumerate(wait.nodes)}

        def value_at(node: int, stage: int) -> Value:
            if not node:
                return Const(0)
            known = stage = min(stage, plan.dies[node])
            while (node, known) not in values:
                known -= 1
            for later in range(known + 1, stage + 1):
                values[node, later] = Signal(name=f"n{node}_{later}", reset_less=True)
                m.d.sync += values[node, later].eq(values[node, later - 1])
            return values[node, stage]

        for node, inputs in plan.cover.luts.items():
            stage = plan.born[node]
            values[node, stage] = lookup_table(m, circuit, node, {i: value_at(i, stage) for i in inputs})
        for number, (wait, delay) in enumerate(zip(plan.waits, delays, strict=True)):
            m.submodules[f"delay{number}"] = delay
            m.d.comb += delay.i.eq(Cat(value_at(node, wait.first + 1) for node in wait.nodes))
        for port, literals in circuit.outputs.items():
            bits = (with_sign(value_at(literal >> 1, plan.stages), literal) for literal in literals)
            m.d.comb += getattr(self, port).eq(Cat(bits))
        return m


# One address for more bits than this would be the slowest wire of the chip.
_BANK_BITS = 32
# This many more registers are cheaper than a memory of twice the depth.
_MOST_REGISTERS = 2


class Delay(wiring.Component):
    """`o` is `i` as it was `cycles` ago, which must be at least two. It needs no reset."""

    def __init__(self, width: int, cycles: int) -> None:
        self._cycles = cycles
        super().__init__({"i": In(width), "o": Out(width)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        over = self._cycles - (1 << self._cycles.bit_length() - 1)
        registers = over if over <= _MOST_REGISTERS else 0
        value = self.i
        for _ in range(registers):
            earlier, value = value, Signal(len(value), name="passing", reset_less=True)
            m.d.sync += value.eq(earlier)
        for number, start in enumerate(range(0, len(value), _BANK_BITS)):
            bank = slice(start, start + _BANK_BITS)
            m.d.comb += self.o[bank].eq(_bank(m, number, value[bank], self._cycles - registers))
        return m


def _bank(m: Module, number: int, value: Value, cycles: int) -> Signal:
    bits = ceil_log2(cycles)
    # No word is read while it is written, so synthesis need not add logic for that case.
    ring = memory.Memory(shape=len(value), depth=1 << bits, init=[], attrs={"no_rw_check": 1})
    m.submodules[f"bank{number}"] = ring
    write, read = ring.write_port(), ring.read_port(domain="comb")
    head, tail = Signal(bits, reset_less=True), Signal(bits, reset_less=True)
    oldest = Signal(len(value), reset_less=True)
    m.d.sync += [head.eq(head + 1), tail.eq(head + (2 - cycles) % (1 << bits)), oldest.eq(read.data)]
    m.d.comb += [write.addr.eq(head), write.data.eq(value), write.en.eq(1), read.addr.eq(tail)]
    return oldest
