"""GDL-II's role `random` plays for no score, so many sheets give it none."""

from dataclasses import replace

from propnet.gdl.dependencies import GOAL, ROLE
from propnet.gdl.syntax import Atom, Distinct, Rule, Sheet, Variable, atoms

_RANDOM, _ZERO, _SCORE = "random", "0", Variable("?score")
_SCORES = "random scores"  # no symbol has a space


def with_goal_for_chance(sheet: Sheet) -> Sheet:
    """Unless a rule names a goal for `random`, or builds on goals, it scores 0 wherever it has no other."""
    heads = [rule.head for rule in sheet.rules]
    roles = {head.arguments[0] for head in heads if head.relation == ROLE}
    scorers = {head.arguments[0] for head in heads if head.relation == GOAL}
    if _RANDOM not in roles or len(roles) == 1 or _RANDOM in scorers or not scorers:
        return sheet
    if any(atom.relation == GOAL for rule in sheet.rules for atom in atoms(rule.body)):
        return sheet
    added = (
        Rule(Atom(GOAL[0], (_RANDOM, _ZERO)), (Atom(_SCORES, positive=False),)),
        Rule(Atom(_SCORES), (Atom(GOAL[0], (_RANDOM, _SCORE)), Distinct((_SCORE, _ZERO)))),
    )
    spellings = {_ZERO: _ZERO, _SCORE.name: _SCORE.name, **sheet.spellings}
    return replace(sheet, rules=sheet.rules + added, spellings=spellings)
