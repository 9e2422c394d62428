"""The generated functions and their tables. A goal is compiled when it is first called."""

import functools
import itertools
import traceback
from collections import defaultdict
from collections.abc import Callable, Collection
from types import TracebackType
from typing import Any

from propnet.logic.limits import COMPILE_WORK, ExceededError, VettedTerms, out_of_work
from propnet.logic.planner import JoinPlan
from propnet.logic.python_source import GoalWriter, Text, index_source
from propnet.logic.recursion import Cycle, Recursive
from propnet.logic.rulebook import Lifetime, Rulebook
from propnet.logic.subgoals import Instance, Subgoal
from propnet.logic.terms import Term, Terms

_MOST_KEPT_ROWS = 1_000_000


class GeneratedCode:
    """Answers goals in one state, under one joint move, at a time. It is the `Linker` of its own source."""

    def __init__(self, book: Rulebook, plans: Callable[[Subgoal], list[tuple[Instance, JoinPlan]]]) -> None:
        self._book, self._plans = book, plans
        self._vetted = VettedTerms(self.spend)
        self._globals: dict[str, Any] = {
            "__builtins__": {"len": len, "set": set, "tuple": tuple, "type": type},
            "out_of_work": out_of_work,
            "spend": self.spend,
            "vetted": self._vetted,
            "work": 0,
            "fluents": None,
        }
        self._constants: dict[Any, str] = {}
        self._goals: dict[Subgoal, int] = {}
        self._indexes: dict[Subgoal, int] = {}
        self._fixed: dict[Subgoal, tuple[str, bool]] = {}
        self._tables: dict[Lifetime, list[dict[Any, Any]]] = {lifetime: [] for lifetime in Lifetime}
        self._cycles: defaultdict[int, Cycle] = defaultdict(lambda: Cycle(self.spend))
        self._offsets: dict[str, list[int | None]] = {}

    @property
    def work_left(self) -> int:
        left: int = self._globals["work"]
        return left

    @work_left.setter
    def work_left(self, work: int) -> None:
        self._globals["work"] = work

    def spend(self, work: int) -> None:
        self._globals["work"] -= work
        if self._globals["work"] < 0:
            out_of_work()

    def enter(self, fluents: frozenset[Term]) -> None:
        if fluents is self._globals["fluents"]:
            return
        self._globals["fluents"] = None  # a Ctrl-C here must not leave two states mixed
        for table in self._tables[Lifetime.STATE]:
            table.clear()
        families = defaultdict(list)
        fluent: Any
        for fluent in fluents:
            families[fluent[0]].append(fluent)  # a symbol lands under its first letter, and matches nothing
        self._globals.update(families=families, fluents=fluents)

    def play(self, moves: Collection[Terms]) -> None:
        for table in self._tables[Lifetime.MOVE]:
            table.clear()
        self._globals["moves"] = moves

    def answers(self, goal: Subgoal, key: Any = ()) -> Any:
        """A collection or, for a goal with no outputs, something true or false."""
        number = self.goal(goal)
        found = self._globals[f"table{number}"].get(key)
        pending = [(f"solve{number}", key)] if found is None else []
        while pending:
            function, inputs = pending[-1]
            try:
                found = self._globals[function](inputs)
                pending.pop()
            except RecursionError as error:
                # A long chain of rules: table its far end first, and then the stack reaches.
                deepest = self._deepest_call(error.__traceback__)
                if deepest is None or deepest == pending[-1]:
                    raise
                pending.append(deepest)
        return found

    def _deepest_call(self, trace: TracebackType | None) -> tuple[str, Any] | None:
        calls = [
            (frame.f_code.co_name, frame.f_locals["key"])
            for frame, _ in traceback.walk_tb(trace)
            if frame.f_globals is self._globals and frame.f_code.co_name.startswith("solve")
        ]
        return calls[-1] if calls else None

    def trim(self) -> None:
        """Forget what is kept for the whole game, if that has grown large."""
        tables = self._tables[Lifetime.GAME]
        rows = sum(1 if isinstance(each, bool) else 1 + len(each) for t in tables for each in t.values())
        if rows + len(self._vetted) > _MOST_KEPT_ROWS:
            self.forget()

    def forget(self) -> None:
        for table in (self._vetted, *itertools.chain(*self._tables.values())):
            table.clear()
        for cycle in self._cycles.values():
            cycle.forget()

    def place(self, trace: TracebackType | None) -> int | None:
        """Where in the sheet the innermost rule of a traceback is."""
        offset = None
        for frame, line in traceback.walk_tb(trace):
            if frame.f_globals is self._globals:
                offset = self._offsets[frame.f_code.co_filename][line - 1] or offset
        return offset

    def constant(self, value: Any) -> str:
        key = id(value) if isinstance(value, dict) else value
        if key not in self._constants:
            name = f"c{len(self._constants)}"
            self._globals[name] = value
            self._constants[key] = name
        return self._constants[key]

    def goal(self, goal: Subgoal) -> int:
        if goal not in self._goals:
            number = len(self._goals)
            table = self._globals[f"table{number}"] = self._table(goal)
            if goal.relation in self._book.cycles:
                cycle = self._cycles[self._book.cycles[goal.relation]]

                def derive(key: Any) -> Any:
                    recursive.derive = self._compile(goal, f"derive{number}")
                    return recursive.derive(key)

                recursive = Recursive(goal, table, derive)
                self._globals[f"cycle{number}"], self._globals[f"recursive{number}"] = cycle, recursive
                self._globals[f"solve{number}"] = functools.partial(cycle.solve, recursive)
            else:
                self._globals[f"solve{number}"] = lambda key: self._compile(goal, f"solve{number}")(key)
            self._goals[goal] = number
        return self._goals[goal]

    def index(self, goal: Subgoal) -> int:
        if goal not in self._indexes:
            number = len(self._indexes)
            self._globals[f"index{number}"] = self._table(goal)
            self._run(index_source(self, self._book, goal, number))
            self._indexes[goal] = number
        return self._indexes[goal]

    def fixed_index(self, goal: Subgoal) -> tuple[str, bool]:
        if goal not in self._fixed:
            filled = self._globals[f"fill{self.index(goal)}"]()
            rows = {key: found for key, found in filled.items() if key is not None}
            filled.clear()
            unique = goal.outputs > 0 and all(len(found) == 1 for found in rows.values())
            if goal.outputs:
                rows = {key: next(iter(found)) if unique else tuple(found) for key, found in rows.items()}
            self._fixed[goal] = self.constant(rows), unique
        return self._fixed[goal]

    def _table(self, goal: Subgoal) -> dict[Any, Any]:
        table: dict[Any, Any] = {}
        self._tables[self._book.lifetime(goal.relation)].append(table)
        return table

    def _compile(self, goal: Subgoal, name: str) -> Callable[[Any], Any]:
        self.spend(COMPILE_WORK)
        self._run(GoalWriter(self, self._book, goal).write(self._plans(goal)))
        function: Callable[[Any], Any] = self._globals[name]
        return function

    def _run(self, text: Text) -> None:
        file = f"<rules {len(self._offsets)}>"
        self._offsets[file] = text.offsets
        try:
            code = compile("\n".join(text.lines), file, "exec")
        except (SyntaxError, MemoryError) as error:  # how Python's parser says that it is out of depth
            raise ExceededError("a rule is nested too deeply to be compiled") from error
        exec(code, self._globals)
