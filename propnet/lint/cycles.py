"""Every cycle through `not`. Loading a sheet stops at the first, and other errors come before it."""

from collections.abc import Iterator
from dataclasses import replace

import networkx as nx

from propnet.errors import SheetError
from propnet.gdl import checks
from propnet.gdl.dependencies import Dependencies
from propnet.gdl.syntax import Rule, Sheet, atoms
from propnet.lint.findings import Finding, of_error


def may_have_any(sheet: Sheet) -> bool:
    return bool(Dependencies(sheet.rules).self_negating())


def find(sheet: Sheet) -> Iterator[Finding]:
    """The work of a child process: one finding for each group of relations that has such a cycle."""
    from propnet.ground.grounder import ground
    from propnet.net.network import build_network

    source = sheet.source
    rules = [rule for rule in sheet.rules if not any(checks.rule_errors(sheet, rule))]
    while may_have_any(sheet := replace(sheet, rules=tuple(rules))):
        try:
            build_network(ground(sheet))
            return
        except SheetError as error:
            finding = of_error(source.name, error, "negation-cycle")
        yield finding
        rule_at = {source.place(atom.offset): rule for rule in rules for atom in atoms(rule.body)}
        if (rule := rule_at.get((finding.line or 0, finding.column or 0))) is None:
            return
        rules = _without_cycles_through(rule, rules)


def _without_cycles_through(culprit: Rule, rules: list[Rule]) -> list[Rule]:
    groups = nx.strongly_connected_components(Dependencies(rules).graph)
    group = next(members for members in groups if culprit.head.relation in members)
    return [
        rule
        for rule in rules
        if rule.head.relation not in group
        or not any(atom.relation in group and not atom.positive for atom in atoms(rule.body))
    ]
