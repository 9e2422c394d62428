"""Where `base` and `input` disagree with what is reachable.

Reachability is only known within bounds. What play has met is surely reachable, and what grounding has
not is surely unreachable; nothing between the two is reported.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

from propnet.gdl.dependencies import BASE, INPUT
from propnet.gdl.remarks import Remark
from propnet.gdl.syntax import Sheet
from propnet.lint.findings import Played, counted
from propnet.lint.probes import Answers

_EXAMPLES = 5


def remarks(sheet: Sheet, answers: Answers, played: Played) -> Iterator[Remark]:
    first = {rule.head.relation: rule.head.offset for rule in reversed(sheet.rules)}
    for relation, noun, verb, met in (
        (BASE, "fluent", "hold", played.fluents),
        (INPUT, "move", "be legal", {f"{role} {move}" for role, move in played.moves}),
    ):
        if relation not in first:
            continue  # both are optional
        name = relation[0]
        if missing := {f"({name} {each})" for each in met}.difference(answers.declared):
            cause = f"{name} leaves out {counted(len(missing), noun)} that can {verb}; add {_some(missing)}"
            yield Remark(first[relation], cause, name)
        extra: defaultdict[int, list[str]] = defaultdict(list)
        for sentence, offset in answers.declared.items():
            if sentence.startswith(f"({name} ") and sentence not in answers.possible:
                extra[offset].append(sentence)
        for offset, sentences in extra.items():
            cause = f"this lists {counted(len(sentences), noun)} that can never {verb}: {_some(sentences)}"
            yield Remark(offset, cause, name)


def _some(sentences: Collection[str]) -> str:
    more = f" and {len(sentences) - _EXAMPLES:,} more" if len(sentences) > _EXAMPLES else ""
    return " ".join(sorted(sentences)[:_EXAMPLES]) + more
