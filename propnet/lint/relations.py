"""Relations that are used but never defined, or defined but never used."""

import difflib
from collections import Counter
from collections.abc import Collection, Iterator

import networkx as nx

from propnet.gdl.dependencies import BASE, DOES, GOAL, INPUT, LEGAL, RESULTS, TERMINAL, TRUE, Dependencies
from propnet.gdl.remarks import Remark
from propnet.gdl.syntax import Relation, Sheet, atoms

RESERVED = (*RESULTS, TRUE, DOES, BASE, INPUT)

_HEADS = (*RESULTS, BASE, INPUT)
_WITHOUT = {LEGAL: "no role can move", GOAL: "no role has a score", TERMINAL: "the game never ends"}
_MOST_COMPARED = 2000


def remarks(sheet: Sheet) -> Iterator[Remark]:
    """A name that has two arities is left out: it has its own warning, which is nearer the cause."""
    defined = {rule.head.relation: rule.head.offset for rule in reversed(sheet.rules)}
    used: dict[Relation, int] = {}
    for rule in sheet.rules:
        for atom in atoms(rule.body):
            used.setdefault(atom.relation, atom.offset)
    arities = Counter(name for name, _ in {*defined, *used, *RESULTS, TRUE, DOES})
    known = [name for name, _ in dict.fromkeys((*RESERVED, *defined))]

    for relation, outcome in _WITHOUT.items():
        if relation not in defined:
            yield Remark(None, f"{relation[0]} is never defined, so {outcome}", "undefined")
    for (name, arity), offset in used.items():
        if (name, arity) not in defined and (name, arity) not in (TRUE, DOES) and arities[name] == 1:
            cause = f"{sheet.spell(name)} is never defined, so it never holds"
            yield Remark(offset, cause + suggestion(sheet, name, known), "undefined")
    for relation in _unused(sheet, defined):
        if arities[name := relation[0]] == 1:
            hint = suggestion(sheet, name, [name for name, arity in _HEADS if arity == relation[1]])
            yield Remark(defined[relation], f"{sheet.spell(name)} is never used{hint}", "unused")


def suggestion(sheet: Sheet, name: str, known: Collection[str]) -> str:
    others = [each for each in known if each != name] if len(known) <= _MOST_COMPARED else []
    close = difflib.get_close_matches(name[:100], others, 1, 0.75)
    return f"; did you mean {sheet.spell(close[0])}?" if close else ""


def _unused(sheet: Sheet, defined: dict[Relation, int]) -> Iterator[Relation]:
    """One of each group that only its own members use. What such a group needs is not listed again."""
    groups = nx.condensation(Dependencies(sheet.rules).graph)
    for group in groups:
        members: set[Relation] = groups.nodes[group]["members"]
        if not groups.in_degree(group) and members.isdisjoint(RESERVED):
            yield min(members, key=defined.__getitem__)
