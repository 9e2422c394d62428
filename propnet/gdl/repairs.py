"""Slips that leave no doubt about how the game is played. Each is mended, and gets a warning."""

from dataclasses import replace

from propnet.gdl.checks import rule_errors
from propnet.gdl.dependencies import BASE, GOAL, INPUT, LEGAL, RESULTS, ROLE, SEES, Dependencies
from propnet.gdl.forms import Parsed
from propnet.gdl.remarks import Remark
from propnet.gdl.syntax import Atom, Relation, Rule, Variable, bound_variables


def repaired(parsed: Parsed) -> Parsed:
    sheet, errors, warnings = parsed.sheet, list(parsed.errors), list(parsed.warnings)
    dependencies = Dependencies(rule for rule in sheet.rules if rule.body)
    unread = dependencies.needed_by([BASE, INPUT]) - dependencies.needed_by(RESULTS)

    def leave_out(mistake: Remark, relation: Relation) -> None:
        cause = f"{mistake.cause}; play never reads {sheet.spell(relation[0])}, so this rule is left out"
        warnings.append(Remark(mistake.offset, cause, "left-out"))

    for mistake, relation in parsed.malformed:
        if relation in unread:
            leave_out(mistake, relation)
        else:
            errors.append(mistake)
    rules = []
    for rule in sheet.rules:
        if role := _free_role(rule):
            cause = f"nothing binds {sheet.spell(role)}, so it is taken to mean every role"
            warnings.append(Remark(role.offset, cause, "free-role"))
            rule = Rule(rule.head, (Atom(ROLE[0], (role,), offset=role.offset), *rule.body))
        if rule.head.relation in unread and (slip := next(rule_errors(sheet, rule), None)):
            leave_out(slip, rule.head.relation)
        else:
            rules.append(rule)
    return Parsed(replace(sheet, rules=tuple(rules)), errors, warnings)


def _free_role(rule: Rule) -> Variable | None:
    """A prover is always asked about one role, so sheets written for one may leave the role unbound."""
    if rule.head.relation not in (LEGAL, GOAL, SEES, INPUT):
        return None
    role, given = rule.head.arguments
    # A move, goal or percept that is itself unbound is still an error.
    return (
        role
        if isinstance(role, Variable) and given != role and role not in bound_variables(rule.body)
        else None
    )
