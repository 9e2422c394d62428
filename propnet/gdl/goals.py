"""What a sheet's goals can be, and the goal of the role `random`."""

from dataclasses import replace

from propnet.gdl.dependencies import GOAL, ROLE
from propnet.gdl.domains import symbols_in
from propnet.gdl.syntax import Atom, Distinct, Rule, Sheet, Variable, atoms, renamed
from propnet.support.faults import as_score

USUAL_RANGE = 0, 100

_RANDOM, _ZERO, _ROLE, _SCORE = "random", "0", Variable("?role"), Variable("?score")
_SCORES, _OWN_GOAL = "random scores", "own goal"  # no symbol has a space


def goal_range(sheet: Sheet) -> tuple[int, int]:
    """Two different numbers that no player's goal lies beyond."""
    chance = _RANDOM if _has_chance(sheet) else None
    goals = [
        rule.head.arguments[1]
        for rule in sheet.rules
        if rule.head.relation == GOAL and rule.head.arguments[0] != chance
    ]
    names = {goal for goal in goals if isinstance(goal, str)}
    if any(isinstance(goal, Variable) for goal in goals):
        symbols = symbols_in(sheet, GOAL, 1)
        names = set(sheet.spellings) if symbols is None else {name for name, arity in symbols if not arity}
    scores = {score for score in map(as_score, names) if score is not None}
    if len(scores) < 2:
        scores.update(USUAL_RANGE)
    return min(scores), max(scores)


def with_goal_for_chance(sheet: Sheet) -> Sheet:
    """Unless a rule names a goal for `random`, it scores 0 wherever it has no other. No rule reads that 0."""
    scorers = {rule.head.arguments[0] for rule in sheet.rules if rule.head.relation == GOAL}
    if not _has_chance(sheet) or _RANDOM in scorers or not scorers:
        return sheet
    rules, own = sheet.rules, GOAL[0]
    if any(atom.relation == GOAL for rule in rules for atom in atoms(rule.body)):
        own = _OWN_GOAL
        rules = (
            *(renamed(rule, GOAL, own) for rule in rules),
            Rule(Atom(GOAL[0], (_ROLE, _SCORE)), (Atom(own, (_ROLE, _SCORE)),)),
        )
    rules += (
        Rule(Atom(GOAL[0], (_RANDOM, _ZERO)), (Atom(_SCORES, positive=False),)),
        Rule(Atom(_SCORES), (Atom(own, (_RANDOM, _SCORE)), Distinct((_SCORE, _ZERO)))),
    )
    spellings = {name: name for name in (_ZERO, _ROLE.name, _SCORE.name)} | {_OWN_GOAL: sheet.spell(GOAL[0])}
    return replace(sheet, rules=rules, spellings={**spellings, **sheet.spellings})


def _has_chance(sheet: Sheet) -> bool:
    roles = {rule.head.arguments[0] for rule in sheet.rules if rule.head.relation == ROLE}
    return _RANDOM in roles and len(roles) > 1
