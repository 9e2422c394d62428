"""What the rules must give in every state, and what to say when they do not."""

import math
import re
from collections.abc import Collection

from propnet.errors import ArgumentError, RuleError
from propnet.state import State

_SCORE = re.compile(r"-?[0-9]{1,6}")
_MOST_LISTED = 100
_MOST_SHOWN, _LINE_WIDTH = 40, 100


def as_score(goal: str) -> int | None:
    return int(goal) if _SCORE.fullmatch(goal) else None


def score(game: str, state: State, role: str, goals: Collection[str]) -> int:
    if len(goals) != 1:
        found = f"{len(goals)} goals ({', '.join(goals)})" if goals else "no goal"
        raise RuleError(f"{game}: {role} has {found}, but needs exactly one, in {described(state)}")
    (goal,) = goals
    if (points := as_score(goal)) is None:
        raise RuleError(
            f"{game}: the goal of {role} is {goal}, not a whole number of up to six digits, "
            f"in {described(state)}"
        )
    return points


def dead_end(game: str, state: State, role: str) -> RuleError:
    return RuleError(f"{game}: {role} has no legal move, though the game is not over, in {described(state)}")


def foreign(game: str, fluent: str) -> ArgumentError:
    return ArgumentError(f"{game}: this state is of another game: it has {fluent}")


def listed(terms: Collection[str]) -> str:
    more = f" and {len(terms) - _MOST_LISTED} more" if len(terms) > _MOST_LISTED else ""
    return " ".join(list(terms)[:_MOST_LISTED]) + more


def shown(fluents: Collection[str], most: float = math.inf, indent: str = "") -> str:
    """The fluents in lines that fit a terminal. Those past the first `most` are only counted."""
    lines = [""]
    for number, fluent in enumerate(fluents):
        word = fluent if number < most else f"and {len(fluents) - number:,} more"
        if lines[-1] and len(indent) + len(lines[-1]) + len(word) >= _LINE_WIDTH:
            lines.append("")
        lines[-1] += f" {word}"
        if number >= most:
            break
    return "\n".join(indent + line.lstrip() for line in lines)


def described(state: State) -> str:
    """For the end of a sentence. A large state gets lines of its own, and is cut short."""
    fluents = sorted(state._fluents)
    if not fluents:
        return "the empty state"
    if sum(map(len, fluents)) + len(fluents) <= _LINE_WIDTH // 2:
        return f"the state {' '.join(fluents)}"
    return f"the state\n{shown(fluents, _MOST_SHOWN, '  ')}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
