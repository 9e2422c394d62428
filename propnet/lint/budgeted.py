"""A child process that is stopped when it passes a budget."""

import threading
import time
from collections.abc import Iterator
from typing import Any

from propnet.build.budget import Budget
from propnet.child import Child
from propnet.errors import Error, LimitError


def in_child(budget: Budget, function: str, *arguments: Any) -> Iterator[Any]:
    """What the generator `function` yields."""
    child, started = Child(function, *arguments), time.monotonic()
    overruns: list[str] = []

    def watch() -> None:
        if passed := child.watch(lambda megabytes: budget.passed(time.monotonic() - started, megabytes)):
            overruns.append(passed)
            child.stop()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield from child
    except Error:
        if overruns:
            raise LimitError(f"grounding passed {overruns[0]}") from None
        raise
