"""Ask the grounder which rules can fire, what `base` and `input` list, and what play could ever reach.

It only grounds what play depends on. So the sheet's `goal` gets another name, and `goal` carries the answers.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from propnet.gdl.dependencies import BASE, DOES, GOAL, INPUT, ROLE, TRUE
from propnet.gdl.syntax import Atom, Body, Rule, Sheet, Term, renamed

# No sheet can spell a symbol with a semicolon.
_OWN_GOAL, _FIRES, _DECLARES = ";goal", ";fires", ";declares"


@dataclass(frozen=True)
class Answers:
    """Sentences are text: `(base F)` for a fluent, and `(input R M)` for a move."""

    dead: list[int]  # indices into the rules that were asked about
    declared: dict[str, int]  # with the offset of a rule that gives each
    possible: set[str]


def ask(sheet: Sheet, rules: Sequence[Rule]) -> Iterator[Answers]:
    """The work of a child process."""
    from propnet.ground.grounder import ground

    role = next(rule.head.arguments[0] for rule in sheet.rules if rule.head.relation == ROLE)
    symbols = [_OWN_GOAL, _FIRES, _DECLARES, GOAL[0]]

    def probe(question: str, number: int, about: tuple[Term, ...], body: Body) -> Rule:
        symbols.append(label := f";{number}")
        return Rule(
            Atom(GOAL[0], (role, (question, label, *about))),
            renamed(Rule(Atom(label), body), GOAL, _OWN_GOAL).body,
        )

    probed = [renamed(rule, GOAL, _OWN_GOAL) for rule in sheet.rules]
    probed += [probe(_FIRES, number, (), rule.body) for number, rule in enumerate(rules)]
    probed += [
        probe(_DECLARES, rule.head.offset, rule.head.arguments, rule.body)
        for rule in sheet.rules
        if rule.head.relation in (BASE, INPUT)
    ]
    spellings = {**sheet.spellings, **{symbol: symbol for symbol in symbols}}
    program = ground(Sheet(sheet.source, tuple(probed), spellings))

    replies: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for atom in program.atoms[GOAL]:
        question, label, *about = program.arguments[atom][1][1:-1].split(" ", 2)
        replies[question].append((int(label[1:]), "".join(about)))
    names = {rule.head.offset: rule.head.name for rule in sheet.rules}
    yield Answers(
        sorted(set(range(len(rules))) - {number for number, _ in replies[_FIRES]}),
        {f"({names[offset]} {about})": offset for offset, about in sorted(replies[_DECLARES], reverse=True)},
        {
            f"({name} {' '.join(program.arguments[atom])})"
            for (name, _), relation in ((BASE, TRUE), (INPUT, DOES))
            for atom in program.atoms[relation]
        },
    )
