"""The least fixed point of relations that depend on each other, for only the questions that arise."""

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from propnet.logic.limits import CALL_WORK
from propnet.logic.subgoals import Subgoal

_DEEPEST_DESCENT = 64


@dataclass(eq=False, slots=True)
class Recursive:
    """`derive` yields what follows, for some inputs, from the answers so far. `table` has complete ones."""

    goal: Subgoal
    table: dict[Any, Any]
    derive: Callable[[Any], Iterator[Any]]
    needs_queue: bool = False


Question = tuple[Recursive, Any]


class ParadoxError(Exception):
    """Each of `questions` hangs on a cycle through `not`."""

    def __init__(self, questions: list[Question]) -> None:
        self.questions = questions


class _Open:
    __slots__ = ("answers", "known", "question", "queued", "rank", "readers")

    def __init__(self, question: Question, rank: int) -> None:
        self.question, self.rank, self.queued = question, rank, True
        # A list, because a rule that reads its own answers then meets the new ones in the same pass.
        self.answers: list[Any] = []
        self.known: set[Any] = set()
        self.readers: set[_Open] = set()


class Cycle:
    """Solves one group of relations.

    Most recursion walks a short way along a line or down a number, and a plain descent answers it.
    A goal that once goes round in a circle, or too deep, is solved with a queue from then on.
    """

    def __init__(self, spend: Callable[[int], None]) -> None:
        self._spend = spend
        self._depth = 0  # of the descent; 0 while the queue is in use
        self._open: dict[Question, _Open] = {}
        self._queue: list[tuple[int, _Open]] = []
        self._negated: dict[Question, None] = {}
        self._assumed: set[Question] = set()
        self._reader: _Open

    def solve(self, recursive: Recursive, key: Any) -> Collection[Any]:
        """The complete answers."""
        if not recursive.needs_queue:
            self._depth = 1
            try:
                return self.so_far(recursive, key)
            except RecursionError:
                recursive.needs_queue = True
        self._depth = 0
        return self._alternate(recursive, key)

    def so_far(self, recursive: Recursive, key: Any) -> Collection[Any]:
        """For a rule of the cycle, which is run again if more answers come."""
        if depth := self._depth:
            if depth > _DEEPEST_DESCENT:
                raise RecursionError
            self._depth = depth + 1
            answers = recursive.table[key] = set(recursive.derive(key)) or ()
            self._depth = depth
            return answers
        each = self._open.get((recursive, key)) or self._ask((recursive, key))
        each.readers.add(self._reader)
        return each.answers

    def assumed(self, recursive: Recursive, key: Any) -> bool:
        """For a negated sentence in a rule of the cycle."""
        if self._depth:
            return bool(self.so_far(recursive, key))
        self._negated[recursive, key] = None
        return (recursive, key) in self._assumed

    def forget(self) -> None:
        """Let go of what an abandoned question has left."""
        for each in self._open.values():
            each.readers.clear()
        self._open, self._queue, self._negated = {}, [], {}

    def _alternate(self, recursive: Recursive, key: Any) -> list[Any]:
        """The alternating fixed point, which without `not` takes one round.

        Each round takes the negated sentences from the round before. That brackets the truth from both
        sides, until the two meet.
        """
        self._negated, self._assumed = {}, set()
        earlier = None
        while True:
            asked = len(self._negated)
            self._saturate([(recursive, key), *self._negated])
            if len(self._negated) > asked:
                self._assumed, earlier = set(), None
                continue
            held = {question for question in self._negated if self._open[question].answers}
            if held == self._assumed:
                break
            if held == earlier:
                undecided = held ^ self._assumed
                raise ParadoxError([question for question in self._negated if question in undecided])
            earlier, self._assumed = self._assumed, held
        for (owner, inputs), each in self._open.items():
            owner.table[inputs] = each.answers
        self.forget()
        answers: list[Any] = recursive.table[key]
        return answers

    def _ask(self, question: Question) -> _Open:
        # The newest first: what a rule asks for settles before the rule is run again.
        each = self._open[question] = _Open(question, -len(self._open))
        heapq.heappush(self._queue, (each.rank, each))
        self._spend(4 * CALL_WORK)
        return each

    def _saturate(self, questions: Iterable[Question]) -> None:
        self._open, self._queue = {}, []
        queue, spend = self._queue, self._spend
        for question in dict.fromkeys(questions):
            self._ask(question)
        while queue:
            each = self._reader = heapq.heappop(queue)[1]
            (recursive, key), answers, known = each.question, each.answers, each.known
            each.queued, before = False, len(answers)
            if answers and not recursive.goal.outputs:
                continue
            for answer in recursive.derive(key):
                if answer not in known:
                    known.add(answer)
                    answers.append(answer)
                    spend(CALL_WORK)
            if len(answers) > before:
                for reader in each.readers:
                    if not reader.queued:
                        reader.queued = True
                        heapq.heappush(queue, (reader.rank, reader))
