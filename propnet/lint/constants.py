"""Constants that do not belong where a reserved relation has them: roles and scores."""

from collections.abc import Iterator

from propnet.faults import as_score
from propnet.gdl.dependencies import GOAL, LEGAL, ROLE, SEES
from propnet.gdl.remarks import Remark
from propnet.gdl.syntax import Sheet, variables
from propnet.lint.relations import suggestion


def remarks(sheet: Sheet) -> Iterator[Remark]:
    heads = [rule.head for rule in sheet.rules]
    roles = dict.fromkeys(head.arguments[0] for head in heads if head.relation == ROLE)
    told = set(roles)
    for head in heads:
        if head.relation not in (LEGAL, GOAL, SEES):
            continue
        role, value = head.arguments
        if roles and role not in told and not any(variables(role)):
            told.add(role)
            hint = suggestion(sheet, str(role), [each for each in roles if isinstance(each, str)])
            yield Remark(head.offset, f"{sheet.spell(role)} is not a role{hint}", "not-a-role")
        if head.relation == GOAL and isinstance(value, str):
            score = as_score(value)
            if score is None or not 0 <= score <= 100:
                cause = f"the goal {sheet.spell(value)} is not a whole number from 0 to 100"
                yield Remark(head.offset, cause, "goal-range")
