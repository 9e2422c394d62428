"""A circuit that grows, and clingo's solver, which looks for inputs that satisfy it."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple

import clingo

from propnet.circuit.circuit import FALSE, Builder, Circuit, Gate
from propnet.circuit.latches import Work

_LITERALS_AT_ONCE = 1000
_CONFLICTS_PER_TURN = 2000
_POLL_SECONDS = 0.002
_BYTES_PER_GATE, _BYTES_PER_LITERAL = 700, 100  # here and in clingo together
_CROWDED = 0.8


class FormulaTooLargeError(Exception):
    """It has outgrown its memory."""


class Answer(NamedTuple):
    """Has neither values nor a refutation if the solver needs another turn."""

    values: list[bool] | None
    is_refuted: bool


class Formula(Builder):
    """Gates go to the solver when a constraint or a question needs them. What it learns, it keeps."""

    def __init__(self, memory: int) -> None:
        super().__init__()
        learnt = memory // 4
        options = [
            f"--solve-limit={_CONFLICTS_PER_TURN}",
            f"--del-max=200000,{max(learnt >> 20, 1)}",
            "--sign-def=pos",  # to try a move tells far more than to rule one out
        ]
        self._control = clingo.Control(options, logger=lambda *_: None)
        self.room, self._width = memory - learnt, 0  # the inputs of all gates together
        self._atoms: dict[int, int] = {}  # for each node that has been sent
        self._thresholds: dict[int, tuple[int, Sequence[int]]] = {}
        self._required: list[int] = []
        self._thread, self._is_solving = ThreadPoolExecutor(1, thread_name_prefix="planner"), False

    @property
    def is_crowded(self) -> bool:
        return self._bytes > _CROWDED * self.room

    def at_least(self, count: int, literals: Sequence[int]) -> int:
        (literal,) = self.input("thresholds")
        self._thresholds[literal >> 1] = count, literals
        self._width += len(literals)
        return literal

    def xor(self, a: int, b: int) -> int:
        """A rule of the solver's is an `and`."""
        return self.mux(a, b ^ 1, b)

    def copy(self, circuit: Circuit, gates: Iterable[int], nodes: list[int]) -> Work[None]:
        """Build some gates of a rules circuit. `nodes` has what each of its nodes has become."""
        work = 0
        for node in gates:
            nodes[node] = self.copied(circuit.gates[node], nodes)
            if (work := work + 4 + len(circuit.gates[node][1])) > 4 * _LITERALS_AT_ONCE:
                yield work / 3
                work = 0
        yield 1 + work / 3

    def require(self, literal: int) -> None:
        self._required.append(literal)

    def solve(self, assumed: Sequence[int], asked: Sequence[int]) -> Work[Answer]:
        """Give the solver a turn, of a fixed number of conflicts. It yields no work while it waits."""
        yield from self._send([*assumed, *asked])
        assumptions, wanted = list(map(self._signed, assumed)), list(map(self._signed, asked))

        def turn() -> tuple[Answer, float]:
            values: list[bool] = []
            result = self._control.solve(
                assumptions, on_model=lambda m: values.extend(map(m.is_true, wanted))
            )
            conflicts = self._control.statistics["solving"]["solvers"]["conflicts"]
            return Answer(values or None, bool(result.unsatisfiable)), conflicts

        # The solver cannot be stopped while it prepares, so it has a thread, which no deadline waits for.
        self._is_solving, running = True, self._thread.submit(turn)
        while not wait([running], _POLL_SECONDS).done:
            yield 0
        self._is_solving = False
        answer, conflicts = running.result()
        yield 500 + self._width / 10 + conflicts * (20 + self._width / 2000)
        return answer

    def interrupt(self) -> None:
        """Make the solver give up the turn that it is taking."""
        if self._is_solving:
            self._control.interrupt()

    @property
    def _bytes(self) -> int:
        return len(self.gates) * _BYTES_PER_GATE + self._width * _BYTES_PER_LITERAL

    def _shared(self, gate: Gate) -> int:
        if self._bytes > self.room:
            raise FormulaTooLargeError
        known = len(self.gates)
        literal = super()._shared(gate)
        self._width += len(gate[1]) * (len(self.gates) - known)
        return literal

    def _signed(self, literal: int) -> int:
        return -self._atoms[literal >> 1] if literal & 1 else self._atoms[literal >> 1]

    def _send(self, literals: list[int]) -> Work[None]:
        literals, unsent = [each for each in literals if each >> 1 not in self._atoms], list[int]()
        while unsent or literals or self._required:
            # Never yield with the backend open: the collector may free the solver first, and then close it.
            with self._control.backend() as backend:
                work = self._send_some(backend, literals, unsent)
            yield 2 * work

    def _send_some(self, backend: clingo.Backend, literals: list[int], unsent: list[int]) -> int:
        """An input is a choice, a gate is a rule, and an atom with no rule is false."""
        atoms, signed, work = self._atoms, self._signed, 0

        def declare(literals: Iterable[int]) -> None:
            for literal in literals:
                if literal >> 1 not in atoms:
                    atoms[literal >> 1] = backend.add_atom()
                    unsent.append(literal >> 1)

        while work < _LITERALS_AT_ONCE and (unsent or literals or self._required):
            work += 4
            if unsent:
                node = unsent.pop()
                count, inputs = self._thresholds.get(node, (None, self.gates[node][1]))
                declare(inputs)
                work += len(inputs)
                if count is not None:
                    backend.add_weight_rule([atoms[node]], count, [(signed(each), 1) for each in inputs])
                elif node != FALSE:
                    backend.add_rule([atoms[node]], list(map(signed, inputs)), choice=not inputs)
            elif literals:
                declare([literals.pop()])
            else:
                declare([required := self._required.pop()])
                backend.add_rule([], [signed(required ^ 1)])
        return work
