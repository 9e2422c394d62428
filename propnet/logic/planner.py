"""The order in which a rule's literals are tried: a beam search on estimated work."""

import math
from collections import Counter
from collections.abc import Set
from typing import NamedTuple

from propnet.logic.clauses import DISTINCT, EITHER, BodyLiteral, leaves
from propnet.logic.limits import CALL_WORK
from propnet.logic.rulebook import Census, Lifetime, Rulebook
from propnet.logic.subgoals import Call, Instance, Subgoal, call_of, instances
from propnet.logic.terms import variables

_BEAM = 6
_LONGEST_SEARCHED = 12  # a longer body is ordered greedily, this many literals ahead
# Estimating a goal plans its rules in turn. Past these, a guess has to do.
_MOST_EFFORT, _DEEPEST = 100_000, 24
# A goal with inputs is called several times a state, and those calls share whatever has no inputs.
_CALLS = 8
_ROUNDS = 3  # how often a recursive rule is expected to apply
_ARITHMETIC = 30  # a static recursive relation is most often a table of numbers, and far deeper
_LARGEST_WHOLE = 3000
_RAREST, _MOST_ROWS = 0.02, 1e30


class JoinCost(NamedTuple):
    work: float
    rows: float


class JoinStep(NamedTuple):
    """With `whole`, the call's goal is solved once with its inputs free, and then read through an index."""

    literal: BodyLiteral
    call: Call | None  # if the literal is derived
    whole: bool
    rows: float  # expected after it


class JoinPlan(NamedTuple):
    steps: tuple[JoinStep, ...]
    wanted: frozenset[int]  # the variables that more than one literal, or the answer, has
    estimate: JoinCost


class _Option(NamedTuple):
    """One literal under one set of bound variables."""

    rows: float
    work: float = 1.0  # for each row that reaches it
    work_per_key: float = 0.0
    call: Call | None = None
    work_if_whole: float = float("inf")


class _Partial(NamedTuple):
    work: float
    rows: float
    left: tuple[int, ...]
    spread: dict[int, float]  # for each bound variable, at most how many values it takes
    steps: tuple[JoinStep, ...]


def freed(goal: Subgoal) -> Subgoal:
    return Subgoal(goal.relation, goal.pattern, 0, goal.inputs + goal.outputs)


def wanted_in(instance: Instance) -> frozenset[int]:
    uses = Counter(variable for literal in instance.body for variable in literal.variables)
    return frozenset((*variables(instance.outputs), *(each for each in uses if uses[each] > 1)))


class Planner:
    def __init__(self, book: Rulebook, census: Census) -> None:
        self._book, self._census = book, census
        self._plans: dict[Subgoal, list[tuple[Instance, JoinPlan]]] = {}
        self._estimates: dict[Subgoal, JoinCost] = {}
        self._first_rounds: dict[Subgoal, JoinCost] = {}
        self._depth = self._effort = 0

    def plans(self, goal: Subgoal) -> list[tuple[Instance, JoinPlan]]:
        if goal not in self._plans:
            self._plans[goal] = [(each, self._plan(goal, each)) for each in instances(self._book, goal)]
        return self._plans[goal]

    def _estimate(self, goal: Subgoal) -> JoinCost:
        if goal in self._estimates:
            return self._estimates[goal]
        if self._effort > _MOST_EFFORT or self._depth > _DEEPEST:
            return _guess(goal)
        self._depth += 1
        try:
            parts = [plan.estimate for _, plan in self.plans(goal)]
        finally:
            self._depth -= 1
        work, rows = CALL_WORK + sum(part.work for part in parts), sum(part.rows for part in parts)
        self._estimates[goal] = JoinCost(work, rows if goal.outputs else rows / (1 + rows))
        return self._estimates[goal]

    def _estimate_in_cycle(self, goal: Subgoal) -> JoinCost:
        """From the clauses that do not recur, and a guess at how far the others go."""
        if goal not in self._first_rounds:
            parts = [
                self._plan(goal, instance).estimate
                for instance in instances(self._book, goal)
                if not any(
                    self._book.in_one_cycle(goal.relation, each.relation) for each in leaves(instance.body)
                )
            ]
            work, rows = 2 * CALL_WORK + sum(part.work for part in parts), sum(part.rows for part in parts)
            rounds = _ROUNDS + goal.outputs
            if goal.outputs > 1 and self._book.lifetime(goal.relation) == Lifetime.GAME:
                rounds *= _ARITHMETIC
            rows = rounds * rows if goal.outputs else rounds * rows / (1 + rounds * rows)
            self._first_rounds[goal] = JoinCost(rounds * work, rows) if parts else _guess(goal)
        return self._first_rounds[goal]

    def _plan(self, goal: Subgoal, instance: Instance) -> JoinPlan:
        body, wanted = instance.body, wanted_in(instance)
        calls = _CALLS if goal.inputs else 1
        # A head that names a symbol where an input is fits only some of the calls.
        fitting = calls * 0.3 ** min(2, sum(not isinstance(term, int) for term in instance.inputs))
        beam = [
            _Partial(
                0, fitting, tuple(range(len(body))), dict.fromkeys(variables(instance.inputs), calls), ()
            )
        ]
        options: dict[tuple[int, frozenset[int]], _Option | None] = {}
        width = _BEAM if len(body) <= _LONGEST_SEARCHED and wanted.difference(beam[0].spread) else 1
        for _ in body:
            best: dict[tuple[int, ...], _Partial] = {}
            for partial in beam:
                choices = []
                for index in partial.left:
                    key = index, body[index].variables.intersection(partial.spread)
                    if key not in options:
                        options[key] = self._option(goal, body[index], key[1], wanted)
                    if option := options[key]:
                        if option.rows <= 1 and option.work == 1 and key[1] == body[index].variables:
                            choices = [(index, option)]  # a test this cheap is never worth putting off
                            break
                        choices.append((index, option))
                        if len(choices) == _LONGEST_SEARCHED:
                            break
                self._effort += len(choices)
                for index, option in choices:
                    longer = _extended(partial, index, body[index], option)
                    if longer.left not in best or _promise(longer) < _promise(best[longer.left]):
                        best[longer.left] = longer
            beam = sorted(best.values(), key=_promise)[:width]
        done = beam[0]
        return JoinPlan(done.steps, wanted, JoinCost(1 + (done.work + done.rows) / calls, done.rows / calls))

    def _option(
        self, goal: Subgoal, literal: BodyLiteral, bound: Set[int], wanted: Set[int]
    ) -> _Option | None:
        if not literal.binds and literal.variables != bound:
            return None
        if literal.relation == DISTINCT:
            return _Option(0.9 if literal.positive else 0.1)
        if literal.relation == EITHER:
            derived = sum(self._book.is_derived(each.relation) for each in leaves((literal,)))
            return _Option(0.7, 1 + 2 * CALL_WORK * derived)
        if self._book.is_derived(literal.relation):
            option = self._derived(goal, literal, bound, wanted)
        else:
            option = _Option(self._census.rows(literal, bound, wanted))
        rows = option.rows if literal.positive else max(1 - option.rows, 0.3)
        return option._replace(rows=max(rows, _RAREST))

    def _derived(self, caller: Subgoal, literal: BodyLiteral, bound: Set[int], wanted: Set[int]) -> _Option:
        book = self._book
        call = call_of(book, caller.relation, literal, bound, wanted)
        goal = call.goal
        if book.in_one_cycle(caller.relation, goal.relation):
            work, rows = self._estimate_in_cycle(goal)
            return _Option(rows, 2, 0 if goal == caller and not goal.inputs else work, call)
        work, rows = self._estimate(goal)
        if book.lifetime(goal.relation) == Lifetime.GAME:
            return _Option(rows, 2, work / 20, call)  # tabled for good
        if goal.inputs and goal.relation not in book.cycles:
            whole = self._estimate(freed(goal))
            if whole.work < _LARGEST_WHOLE and freed(goal) in self._estimates:
                return _Option(min(rows, whole.rows), 2, work, call, whole.work + 3 * whole.rows)
        return _Option(rows, 2, work, call)


def _guess(goal: Subgoal) -> JoinCost:
    outputs = min(goal.outputs, 8)
    return JoinCost(30 * 10**outputs, 0.5 * 6**outputs)


def _extended(partial: _Partial, index: int, literal: BodyLiteral, option: _Option) -> _Partial:
    keys = 1.0
    for variable in literal.variables.intersection(partial.spread):
        keys = min(keys * partial.spread[variable], _MOST_ROWS)
    by_key = min(keys, partial.rows) * option.work_per_key
    at_once = min(1, partial.rows) * option.work_if_whole
    rows = min(max(partial.rows * option.rows, 1e-6), _MOST_ROWS)
    work = partial.work + partial.rows * option.work + min(by_key, at_once) + rows
    spread = dict.fromkeys(literal.variables, max(rows, 1)) | partial.spread
    place = partial.left.index(index)
    left = partial.left[:place] + partial.left[place + 1 :]
    return _Partial(
        work, rows, left, spread, (*partial.steps, JoinStep(literal, option.call, at_once < by_key, rows))
    )


def _promise(partial: _Partial) -> float:
    return partial.work + partial.rows * 4 * len(partial.left)


def plans_as_written(book: Rulebook, goal: Subgoal) -> list[tuple[Instance, JoinPlan]]:
    """The other way to order a rule's literals: as its author did.

    Sheets are written for provers that go from left to right, so this is seldom best, but hardly ever bad.
    """
    return [(instance, _plan_as_written(book, goal, instance)) for instance in instances(book, goal)]


def _plan_as_written(book: Rulebook, goal: Subgoal, instance: Instance) -> JoinPlan:
    wanted, bound = wanted_in(instance), set(variables(instance.inputs))
    left, steps = list(instance.body), []
    while left:
        literal = next(each for each in left if each.binds or each.variables <= bound)
        left.remove(literal)
        derived = book.is_derived(literal.relation)
        call = call_of(book, goal.relation, literal, bound, wanted) if derived else None
        steps.append(JoinStep(literal, call, whole=False, rows=math.inf))
        bound |= literal.variables
    return JoinPlan(tuple(steps), wanted, JoinCost(math.inf, math.inf))
