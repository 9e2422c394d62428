"""A planned goal as the source of one Python function: a nest of loops for each clause.

No text of the sheet gets into the source. Symbols, tables and other goals are globals with numbered names.
Several values travel as a tuple, and a single one bare.
"""

import itertools
from collections.abc import Iterable, Sequence, Set
from typing import Any, Protocol

from propnet.gdl.dependencies import DOES, TRUE
from propnet.logic.clauses import DISTINCT, EITHER, BodyLiteral
from propnet.logic.limits import ANSWER_WORK, CALL_WORK
from propnet.logic.planner import JoinPlan, JoinStep, freed
from propnet.logic.rulebook import Lifetime, Rulebook
from propnet.logic.subgoals import Call, Instance, Subgoal, check_of, lookup_of
from propnet.logic.terms import Term, Terms, is_ground, variables

_MOST_LOOPS = 16  # Python allows 20
_FEWEST_ROWS_TO_THIN = 8


class Linker(Protocol):
    """Gives numbers to what the source refers to, and defines the globals that have those numbers."""

    def constant(self, value: Any) -> str: ...

    def goal(self, goal: Subgoal) -> int:
        """`solve0(key)` fills `table0`. A recursive goal also has `recursive0` and `cycle0`."""

    def index(self, goal: Subgoal) -> int:
        """`fill0()` fills and returns `index0`, which is empty until then."""

    def fixed_index(self, goal: Subgoal) -> tuple[str, bool]:
        """The name of a filled index of facts, and whether it maps each key to its only row."""


class Text:
    """Source lines, each with the place in the sheet of the rule that it comes from."""

    def __init__(self, linker: Linker) -> None:
        self.lines: list[str] = []
        self.offsets: list[int | None] = []
        self.offset: int | None = None
        self.depth = 0
        self.values: dict[int, str] = {}  # an expression for each bound variable
        self.tests: list[str] = []  # to be made before the next line
        self._linker = linker
        self._names = (f"v{number}" for number in itertools.count())

    def name(self) -> str:
        return next(self._names)

    def line(self, text: str) -> None:
        if self.tests:
            tests, self.tests = self.tests, []
            self.line(f"if {' and '.join(tests)}:")
        self.lines.append(" " * self.depth + text)
        self.offsets.append(self.offset)
        self.depth += text.endswith(":")

    def build(self, term: Term, *, kept: bool = False) -> str:
        """A term that is `kept` in a table is held to the limits."""
        if isinstance(term, int):
            return self.values[term]
        if isinstance(term, str) or is_ground(term):
            return self._linker.constant(term)
        built = f"({','.join(map(self.build, term))},)"
        return f"vetted[{built}]" if kept else built

    def pack(self, terms: Terms, *, kept: bool = False) -> str:
        if len(terms) == 1:
            return self.build(terms[0], kept=kept)
        if is_ground(terms):
            return self._linker.constant(terms)
        return f"({','.join(self.build(term, kept=kept) for term in terms)})"

    def match(self, value: str, term: Term) -> None:
        if isinstance(term, int) and term not in self.values:
            self.values[term] = value
        elif not isinstance(term, tuple) or is_ground(term):
            self.tests.append(f"{value} == {self.build(term)}")
        else:
            self.tests.append(f"{value}[0] == {self.build(term[0])}")
            self.tests.append(f"type({value}) is tuple and len({value}) == {len(term)}")
            for place in range(1, len(term)):
                self.match(f"{value}[{place}]", term[place])

    def loop(self, rows: str, terms: Terms) -> None:
        names = [self.name() for _ in terms]
        self.line(f"for {','.join(names) or '_'} in {rows}:")
        for name, term in zip(names, terms, strict=True):
            self.match(name, term)


def index_source(linker: Linker, book: Rulebook, goal: Subgoal, number: int) -> Text:
    """An index has the key None, so that it is never empty once it is filled."""
    text, ports = Text(linker), tuple(range(goal.inputs + goal.outputs))
    text.line(f"def fill{number}():")
    text.line("index = {None: ()}")
    if book.is_derived(goal.relation):
        whole = linker.goal(freed(goal))
        text.loop(_tabled(whole, "()"), ports)
    elif goal.relation == TRUE:
        (fluent,) = goal.pattern
        family = f"families.get({text.build(fluent[0])}, ())" if isinstance(fluent, tuple) else "fluents"
        text.loop(family, goal.pattern)
    else:
        row, rows = (
            text.name(),
            "moves" if goal.relation == DOES else linker.constant(book.facts[goal.relation]),
        )
        text.line(f"for {row} in {rows}:")
        for place, term in enumerate(goal.pattern):
            text.match(f"{row}[{place}]", term)
    key, answer = text.pack(ports[: goal.inputs]), text.pack(ports[goal.inputs :])
    if goal.outputs:
        text.line(f"if (rows := index.get(key := {key})) is None: index[key] = {{{answer}}}")
        text.line(f"else: rows.add({answer})")
    else:
        text.line(f"index[{key}] = True")
    text.depth = 1
    if book.is_derived(goal.relation):
        text.line(f"spend({ANSWER_WORK} * len(index))")
    text.line(f"index{number}.update(index)")
    text.line(f"return index{number}")
    return text


def _tabled(number: int, key: str, otherwise: str = "") -> str:
    otherwise = otherwise or f"solve{number}(k)"
    return f"(t if (t := table{number}.get(k := {key})) is not None else {otherwise})"


class GoalWriter:
    """Writes `solve0(key)`, or for a recursive goal the generator `derive0(key)`."""

    def __init__(self, linker: Linker, book: Rulebook, goal: Subgoal) -> None:
        self._linker, self._book, self._goal = linker, book, goal
        self._number = linker.goal(goal)
        self._recursive = goal.relation in book.cycles
        self._text = Text(linker)

    def write(self, plans: Sequence[tuple[Instance, JoinPlan]]) -> Text:
        text, goal = self._text, self._goal
        text.line(f"def {'derive' if self._recursive else 'solve'}{self._number}(key):")
        text.line("global work")
        text.line(f"if (work := work - {CALL_WORK + len(plans)}) < 0: out_of_work()")
        inputs = ["key"] if goal.inputs == 1 else [text.name() for _ in range(goal.inputs)]
        if goal.inputs > 1:
            text.line(f"{','.join(inputs)} = key")
        if goal.outputs and not self._recursive:
            text.line("found = set()")
        for instance, plan in plans:
            self._clause(inputs, instance, plan)
        if self._recursive:
            text.line("yield from ()")
        else:
            result = "found or ()" if goal.outputs else "False"
            text.line(f"t = table{self._number}[key] = {result}")
            text.line("return t")
        return text

    def _clause(self, inputs: list[str], instance: Instance, plan: JoinPlan) -> None:
        text = self._text
        text.offset, text.values = instance.offset, {}
        start = len(text.lines)
        for value, term in zip(inputs, instance.inputs, strict=True):
            text.match(value, term)
        outputs = set(variables(instance.outputs))
        last_use = {each: place for place, step in enumerate(plan.steps) for each in step.literal.variables}
        # For each open loop: its depth, and whether its first success is enough.
        loops: list[tuple[int, bool]] = []
        varying: set[int] = set()  # bound in a loop, and not yet thinned out
        sets: list[str] = []
        weight = 1 + len(plan.steps) // 6
        for place, step in enumerate(plan.steps):
            before = set(text.values)
            if not (source := self._step(step, plan.wanted)):
                if loops:
                    varying |= text.values.keys() - before
                continue
            rows, terms = source
            live = tuple(each for each in text.values if each in outputs or last_use.get(each, -1) >= place)
            if varying.difference(live) and plan.steps[place - 1].rows >= _FEWEST_ROWS_TO_THIN:
                # Rows that differ only in variables with no further use would repeat all that follows.
                sets.append(seen := text.name())
                text.tests.append(f"(k := {text.pack(live)}) not in {seen}")
                text.line(f"{seen}.add(k); work -= {ANSWER_WORK}")
                varying.intersection_update(live)
            name = text.name()
            text.tests.append(f"({name} := {rows})")
            text.line(f"if (work := work - {f'{weight} * ' * (weight > 1)}len({name})) < 0: out_of_work()")
            loops.append((text.depth, outputs <= before))
            text.loop(name, terms)
            varying |= text.values.keys() - before
            if len(loops) == _MOST_LOOPS:
                live = tuple(v for v in text.values if v in outputs or last_use.get(v, -1) > place)
                sets.append(stage := text.name())
                text.line(f"{stage}.add({text.pack(live)}); work -= {ANSWER_WORK}")
                text.depth, text.values, loops, varying = 1, {}, [(1, False)], set(live)
                text.loop(stage, live)
        self._answer(instance.outputs, loops)
        text.depth = 1
        text.lines[start:start] = [f" {name} = set()" for name in sets]
        text.offsets[start:start] = [text.offset] * len(sets)

    def _answer(self, outputs: Terms, loops: list[tuple[int, bool]]) -> None:
        text = self._text
        if not outputs:
            text.line(
                "yield (); return" if self._recursive else f"table{self._number}[key] = True; return True"
            )
            return
        answer = text.pack(outputs, kept=True)
        text.line(f"yield {answer}" if self._recursive else f"found.add({answer})")
        if loops:
            text.line(f"work -= {ANSWER_WORK}")
        settled = [depth for depth, enough in loops if enough]
        if settled:
            text.line("break")
        for depth in reversed(settled[1:]):
            text.depth = depth
            text.line("else: continue")
            text.line("break")

    def _step(self, step: JoinStep, wanted: Set[int]) -> tuple[str, Terms] | None:
        """The rows to loop over and the terms to match them with, unless tests are all that it takes."""
        text, literal = self._text, step.literal
        if step.call:
            rows, terms = self._called(step.call, literal.positive, step.whole), step.call.outputs
        elif literal.variables <= text.values.keys():
            text.tests.append(self._test(literal))
            return None
        else:
            call = lookup_of(literal, text.values.keys(), wanted)
            terms = call.outputs
            if self._book.lifetime(literal.relation) != Lifetime.GAME:
                rows = self._indexed(call)
            else:
                index, unique = self._linker.fixed_index(call.goal)
                rows = f"{index}.get({text.pack(call.inputs)})"
                if unique and terms:
                    text.tests.append(f"({(row := text.name())} := {rows})")
                    for place, term in enumerate(terms):
                        text.match(row if len(terms) == 1 else f"{row}[{place}]", term)
                    return None
        if terms:
            return rows, terms
        text.tests.append(rows if literal.positive else f"not {rows}")
        return None

    def _indexed(self, call: Call) -> str:
        number = self._linker.index(call.goal)
        return f"(index{number} or fill{number}()).get({self._text.pack(call.inputs)})"

    def _called(self, call: Call, positive: bool, whole: bool = False) -> str:
        if whole:
            return self._indexed(call)
        number, key = self._linker.goal(call.goal), self._text.pack(call.inputs, kept=True)
        if not self._book.in_one_cycle(self._goal.relation, call.goal.relation):
            return _tabled(number, key)
        return _tabled(
            number, key, f"cycle{number}.{'so_far' if positive else 'assumed'}(recursive{number}, k)"
        )

    def _test(self, literal: BodyLiteral) -> str:
        """An expression for a literal whose variables are all bound."""
        text, arguments = self._text, literal.arguments
        if literal.relation == EITHER:
            return f"({' or '.join(map(self._all_of, literal.branches)) or 'False'})"
        if literal.relation == DISTINCT:
            return f" {'!=' if literal.positive else '=='} ".join(map(text.build, arguments))
        if self._book.is_derived(literal.relation):
            return "not " * (not literal.positive) + self._called(
                check_of(self._book, literal), literal.positive
            )
        if literal.relation == TRUE:
            row, rows = text.build(arguments[0]), "fluents"
        elif literal.relation == DOES:
            row, rows = text.build(arguments), "moves"
        else:
            row, rows = text.build(arguments), self._linker.constant(self._book.facts[literal.relation])
        return f"{row} {'in' if literal.positive else 'not in'} {rows}"

    def _all_of(self, literals: Iterable[BodyLiteral]) -> str:
        return " and ".join(map(self._test, literals)) or "True"
