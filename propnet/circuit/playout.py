"""A random playout as circuits: one step for each phase of the turn, and the score."""

from dataclasses import dataclass

from propnet.circuit.circuit import FALSE, Builder, Circuit
from propnet.circuit.move_sets import build_sets
from propnet.circuit.optimise import factored_over_move_sets, finished
from propnet.circuit.phases import Phase
from propnet.circuit.picker import dither_bits, pick
from propnet.circuit.rules import Rules, Vocabulary
from propnet.circuit.score import Score, split_off_score


@dataclass(frozen=True)
class Playout:
    """All gates have two inputs.

    A step takes `state`, and the pickers' `random` and `dither`. It gives `terminal`, `stuck` (some role has
    no legal move) and `evidence` for that state, and the `next` state after random legal moves. It does not
    read the fluents that are constant in its phase.
    """

    phases: list[Phase]
    steps: list[Circuit]
    dithers: list[list[int]]  # for each phase and role, the width of its part of `dither`
    score: Score


def build_playout(rules: Rules, phases: list[Phase]) -> Playout:
    circuit, score = split_off_score(rules)
    steps, dithers = [], []
    for phase in phases:
        specialised, counts = _specialise(circuit, rules.vocabulary, phase)
        steps.append(_step(specialised, counts))
        dithers.append(list(map(dither_bits, counts)))
    return Playout(phases, steps, dithers, score)


def _step(specialised: Circuit, counts: list[int]) -> Circuit:
    circuit, sets = factored_over_move_sets(specialised, counts)
    builder = Builder()
    state = builder.input("state", len(specialised.inputs["state"]))
    builder.inputs.update(random=[], dither=[])
    legal = iter(builder.embed(circuit, {"state": state}, "legal")["legal"])
    picks = [pick(builder, [next(legal) for _ in range(count)]) for count in counts]
    inputs = {"state": state, "sets": build_sets(builder, circuit, sets, [choice for choice, _ in picks])}
    outputs = builder.embed(circuit, inputs, "next", "terminal", "evidence")
    return finished(builder.finish({**outputs, "stuck": [builder.any_of(stuck for _, stuck in picks)]}))


def _specialise(rules: Circuit, vocabulary: Vocabulary, phase: Phase) -> tuple[Circuit, list[int]]:
    """The rules in this phase, with only the moves that can be legal in it, and how many each role has."""
    builder = Builder()
    free = builder.input("state", len(vocabulary.fluents))
    state = [int(phase.get(fluent, literal)) for fluent, literal in enumerate(free)]
    legal = builder.embed(rules, {"state": state}, "legal")["legal"]
    builder.input("does", 0)
    does = [FALSE if literal == FALSE else builder.input("does")[0] for literal in legal]
    outputs = builder.embed(rules, {"state": state, "does": does}, "next", "terminal", "evidence")
    roles = range(len(vocabulary.roles))
    counts = [sum(legal[move] != FALSE for move in vocabulary.moves_of(role)) for role in roles]
    return builder.finish({**outputs, "legal": [literal for literal in legal if literal != FALSE]}), counts
