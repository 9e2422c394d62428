"""The language's conditions on a sheet. Stratification is checked later, on the ground rules."""

from collections import Counter
from collections.abc import Iterator

import networkx as nx

from propnet.gdl.dependencies import (
    DOES,
    GOAL,
    INIT,
    LEGAL,
    NEXT,
    RESULTS,
    ROLE,
    SEES,
    TERMINAL,
    TRUE,
    Dependencies,
)
from propnet.gdl.domains import symbol_of, symbols_in
from propnet.gdl.source import MAX_REMARKS, Remark
from propnet.gdl.syntax import Atom, Body, Or, Rule, Sheet, Term, Variable, atoms, bound_variables, variables

_RESERVED_ARITY = dict((*RESULTS, TRUE, DOES))
_KNOWS = ("knows", 1), ("knows", 2)
_MAY_NOT_USE = {
    INIT: (TRUE, DOES, NEXT, LEGAL, GOAL, TERMINAL),
    LEGAL: (DOES,),
    GOAL: (DOES,),
    TERMINAL: (DOES,),
}


def roles(sheet: Sheet) -> tuple[str, ...]:
    declared = (rule.head.arguments[0] for rule in sheet.rules if rule.head.relation == ROLE)
    return tuple(dict.fromkeys(map(sheet.spell, declared)))


def hides_information(sheet: Sheet) -> bool:
    """Plain GDL may have a `sees` of its own: one that some body reads, and that tells no role anything."""
    if not any(rule.head.relation == SEES for rule in sheet.rules):
        return False
    if not any(atom.relation == SEES for rule in sheet.rules for atom in atoms(rule.body)):
        return True
    told = symbols_in(sheet, SEES, 0)
    declared = (rule.head.arguments[0] for rule in sheet.rules if rule.head.relation == ROLE)
    return told is None or any(symbol_of(role) in told for role in declared if not isinstance(role, Variable))


def errors(sheet: Sheet) -> Iterator[Remark]:
    """More rules could mend none of these, so they hold for a sheet that was read only in part."""
    for rule in sheet.rules:
        yield from rule_errors(sheet, rule)
    yield from _dependency_errors(sheet)


def omissions(sheet: Sheet, example: str) -> Iterator[Remark]:
    """The errors that only a whole sheet shows. `example` declares a role."""
    defined = {rule.head.relation for rule in sheet.rules}
    if ROLE not in defined:
        yield Remark(None, f"the game has no role; declare one, as in {example}", "no-role")
    for rule in sheet.rules:
        for atom in atoms(rule.body):
            if atom.relation in _KNOWS and atom.relation not in defined:
                cause = "knows is GDL-III, which propnet does not read; it reads GDL and GDL-II"
                yield Remark(atom.offset, cause, "gdl-iii")


def warnings(sheet: Sheet) -> Iterator[Remark]:
    sentences = [atom for rule in sheet.rules for atom in (rule.head, *atoms(rule.body))]
    relations = ((atom.name, len(atom.arguments), atom) for atom in sentences)
    functions = ((*use, atom) for atom in sentences for use in _functions(atom.arguments))
    yield from _arity_warnings(sheet, "relations", relations, _RESERVED_ARITY)
    yield from _arity_warnings(sheet, "functions", functions, {})


def rule_errors(sheet: Sheet, rule: Rule) -> Iterator[Remark]:
    head = rule.head
    if head.relation in (TRUE, DOES):
        yield Remark(head.offset, f"{head.name} cannot be a fact or the head of a rule", "reserved")
    if head.relation == ROLE and rule.body:
        yield Remark(head.offset, "role must be a plain fact, not the head of a rule", "reserved")
    bound = bound_variables(rule.body)
    loose = [variable for variable in variables(head.arguments) if variable not in bound]
    cause = "must appear in a positive literal of the body"
    if any(isinstance(literal, Or) for literal in rule.body):
        cause += ", whichever branch of an `or` is taken"
    for variable in dict.fromkeys((*loose, *_loose_in_tests(rule.body, set()))):
        yield Remark(variable.offset, f"unsafe rule: {sheet.spell(variable)} {cause}", "unsafe")


def _loose_in_tests(body: Body, bound: set[Variable]) -> Iterator[Variable]:
    """The variables of a `not` or a `distinct` that nothing binds."""
    # `bound` is lent to the branches and restored: a copy for each would be quadratic.
    added = bound_variables(body) - bound
    bound |= added
    for literal in body:
        if isinstance(literal, Or):
            for branch in literal.branches:
                yield from _loose_in_tests(branch, bound)
        else:
            yield from (variable for variable in variables(literal.arguments) if variable not in bound)
    bound -= added


def _dependency_errors(sheet: Sheet) -> Iterator[Remark]:
    """One for each relation that uses a forbidden one directly, with a shortest route to it."""
    graph = Dependencies(rule for rule in sheet.rules if rule.body).graph
    reported: set[int] = set()
    for relation, forbidden in _MAY_NOT_USE.items():
        allowed = nx.restricted_view(graph, forbidden, [])
        parents = dict(nx.bfs_predecessors(allowed, relation))
        for user in (relation, *parents):
            for used in forbidden:
                if graph.has_edge(user, used) and graph.edges[user, used]["offset"] not in reported:
                    path = [used, user]
                    while path[-1] != relation:
                        path.append(parents[path[-1]])
                    route = " -> ".join(sheet.spell(name) for name, _ in reversed(path))
                    cause = f"{relation[0]} cannot depend on {used[0]}, but it does: {route}"
                    reported.add(offset := graph.edges[user, used]["offset"])
                    yield Remark(offset, cause, "dependency")
                    if len(reported) > MAX_REMARKS:
                        return


def _functions(terms: tuple[Term, ...]) -> Iterator[tuple[str, int]]:
    for term in terms:
        if isinstance(term, tuple):
            yield str(term[0]), len(term) - 1
            yield from _functions(term)


def _arity_warnings(
    sheet: Sheet, what: str, uses: Iterator[tuple[str, int, Atom]], reserved: dict[str, int]
) -> Iterator[Remark]:
    """Each warning is at the first use of an arity that is not the name's commonest."""
    counts: Counter[tuple[str, int]] = Counter()
    first: dict[tuple[str, int], int] = {}
    for name, arity, atom in uses:
        counts[name, arity] += 1
        first.setdefault((name, arity), atom.offset)
    usual = dict(reserved)
    for (name, arity), _ in counts.most_common():
        if usual.setdefault(name, arity) != arity:
            other = (
                "in GDL" if name in reserved else f"on line {sheet.source.place(first[name, usual[name]])[0]}"
            )
            found = f"{arity} argument{'s' * (arity != 1)} here and {usual[name]} {other}"
            cause = f"{sheet.spell(name)} has {found}; these are two unrelated {what}"
            yield Remark(first[name, arity], cause, "arity")
