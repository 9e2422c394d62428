"""What grounding gives."""

from collections.abc import Iterable
from dataclasses import dataclass

from propnet.gdl.dependencies import DOES, RESULTS, TRUE
from propnet.gdl.syntax import Relation, Sheet
from propnet.ground.asp import AspCodec
from propnet.ground.clauses import is_auxiliary
from propnet.ground.run import GroundingRun


@dataclass(frozen=True)
class GroundProgram:
    """Rules over atoms numbered from 1. A negative number is a negated atom, and an empty body is true."""

    sheet: Sheet
    bodies: dict[int, list[list[int]]]
    sentences: dict[int, str]  # for the atoms of the sheet's own relations, but not its static tables
    atoms: dict[Relation, list[int]]
    arguments: dict[int, tuple[str, ...]]  # for the atoms of the reserved relations
    permanent: set[int]  # atoms of `true` that hold in every state that play reaches, and that no rule reads


def program_of(
    sheet: Sheet, codec: AspCodec, run: GroundingRun, roots: set[Relation], named: set[Relation]
) -> GroundProgram:
    """The run's rules that `roots` depend on, with sentences for them and for `named`."""
    symbols = {relation: run.symbols(relation) for relation in sorted(roots)}
    needed = _needed_by((atom for found in symbols.values() for atom in found), run.bodies)
    symbols |= {
        relation: run.symbols(relation, needed)
        for relation in sorted(named - roots)
        if not is_auxiliary(relation[0])
    }
    own = {relation: symbols[relation] for relation in sorted(symbols) if not is_auxiliary(relation[0])}
    sentences, arguments = {}, {}
    for relation, found in own.items():
        name, is_reserved = sheet.spell(relation[0]), relation in (*RESULTS, TRUE, DOES)
        for atom, text in zip(found, codec.spelled(found.values()), strict=True):
            sentences[atom] = f"({name} {text})" if text else name
            if is_reserved:
                arguments[atom] = _role_and_rest(text) if relation[1] == 2 else (text,)[: relation[1]]
    bodies = {atom: rules for atom, rules in run.bodies.items() if atom in needed}
    return GroundProgram(
        sheet,
        bodies,
        sentences,
        {relation: list(found) for relation, found in own.items()},
        arguments,
        run.facts(TRUE),
    )


def _role_and_rest(text: str) -> tuple[str, str]:
    space = text.index(" ")
    while text.count("(", 0, space) > text.count(")", 0, space):
        space = text.index(" ", space + 1)
    return text[:space], text[space + 1 :]


def _needed_by(roots: Iterable[int], bodies: dict[int, list[list[int]]]) -> set[int]:
    needed: set[int] = set()
    layer = set(roots)
    while layer:
        needed |= layer
        literals = {literal for atom in layer for body in bodies[atom] for literal in body}
        layer = {atom for atom in map(abs, literals) if atom not in needed and atom in bodies}
    return needed
