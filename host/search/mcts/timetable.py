"""How a search against the clock shares its time with learning."""

from collections.abc import Callable
from dataclasses import replace

from host.learn.knowledge import Knowledge
from host.search.analysis import Analysis
from propnet.support.deadline import Deadline

PONDERING_SECONDS = 1e9
_GLANCE_SHARE, _LONGEST_GLANCE_SECONDS = 0.1, 0.1
# Pondering ends without notice, so learning and search take turns.
_ROUND_SECONDS = 1.0
_SHARE_OF_PONDERING, _LEAST_SHARE_OF_PONDERING = 0.95, 0.2
# When learning has had this much time, its share is halved.
_PLENTY_OF_MOVES, _PLENTY_OF_MOVES_IN_VAIN, _PLENTY_OF_SECONDS = 14, 4, 60


def learn_and_search(
    knowledge: Knowledge,
    search: Callable[[Deadline], tuple[Analysis, bool]],
    most_share: float,
    deadline: Deadline,
) -> Analysis:
    """`search` also says whether it has finished. It goes first, as what it solves needs no learning."""
    found, is_over = search(
        Deadline(min(_GLANCE_SHARE * deadline.left, _LONGEST_GLANCE_SECONDS), deadline.stop)
    )
    while not (is_over or deadline.has_passed()):
        is_last = deadline.left < 2 * _ROUND_SECONDS
        turn = deadline if is_last else Deadline(_ROUND_SECONDS, deadline.stop)
        if most_share:
            knowledge.learn(turn.left * _share(knowledge, most_share, deadline.seconds or 0), deadline)
        if not turn.has_passed():
            later, is_over = search(turn)
            found = found.with_later(later)
        is_over |= is_last
    return replace(found, seconds=deadline.elapsed)


def _share(knowledge: Knowledge, most: float, seconds: float) -> float:
    if seconds >= PONDERING_SECONDS:
        share = _SHARE_OF_PONDERING / (1 + (knowledge.seconds / _PLENTY_OF_SECONDS) ** 2)
        return max(share, _LEAST_SHARE_OF_PONDERING)
    plenty = seconds * (_PLENTY_OF_MOVES_IN_VAIN if knowledge.seems_in_vain else _PLENTY_OF_MOVES)
    return most / (1 + (knowledge.seconds / plenty) ** 2)
