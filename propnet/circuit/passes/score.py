"""Keep the goals out of the step: a playout needs them only once.

The step gives the *evidence* that the goals are computed from. A second circuit turns the evidence into
*signals*, each worth a fixed number of points to one role, so that adding up scores is counting bits.
"""

from dataclasses import dataclass

from propnet.circuit.arithmetic import exactly_one
from propnet.circuit.circuit import FALSE, Builder, Circuit, Copy
from propnet.circuit.rules import Goal, Rules


@dataclass(frozen=True)
class ScoreCircuit:
    """The circuit takes `evidence`, and gives `signals` and `fault`: some role has not exactly one score."""

    circuit: Circuit
    worth: tuple[tuple[int, int], ...]  # each signal's role and points


def split_off_score(rules: Rules, *, with_goals: bool = True) -> tuple[Circuit, ScoreCircuit]:
    """Return the rules with the output `evidence` in place of `goal`, and the score.

    Unless the score goes `with_goals`, their logic stays in the step, and they are the evidence themselves.
    """
    circuit = rules.circuit
    known = (
        [circuit.cone("terminal"), bytearray(len(circuit.gates))] if with_goals else [circuit.cone("goal")]
    )
    evidence = min((_frontier(circuit, each) for each in known), key=len)
    builder, copy = Builder(), Copy(circuit, {})
    given = dict(zip(evidence, builder.input("evidence", len(evidence)), strict=True))
    needed = circuit.cone("goal")
    for node, (operation, literals) in enumerate(circuit.gates):
        if node in given:
            copy.nodes[node] = given[node]
        elif needed[node] and literals:
            copy.nodes[node] = builder.gate(operation, copy.of(literals))
    goals = list(zip(rules.vocabulary.goals, copy.of(circuit.outputs["goal"]), strict=True))

    signals: dict[tuple[int, int], int] = {}
    faults = [literal for goal, literal in goals if goal.score is None]
    for role in range(len(rules.vocabulary.roles)):
        own = [(goal, literal) for goal, literal in goals if goal.role == role and literal != FALSE]
        faults.append(exactly_one(builder, [literal for _, literal in own]) ^ 1)
        signals |= {(role, points): literal for points, literal in _signals(builder, own).items()}
    score = builder.finish({"signals": list(signals.values()), "fault": [builder.any_of(faults)]})
    outputs = {port: literals for port, literals in circuit.outputs.items() if port != "goal"}
    rest = Circuit(circuit.gates, circuit.inputs, {**outputs, "evidence": [2 * node for node in evidence]})
    return rest, ScoreCircuit(score, tuple(signals))


def _frontier(circuit: Circuit, given: bytearray) -> list[int]:
    """The inputs and `given` nodes that the goals reach first."""
    reached = {literal >> 1 for literal in circuit.outputs["goal"]}
    frontier = []
    for node in range(len(circuit.gates) - 1, 0, -1):
        if node in reached:
            literals = circuit.gates[node][1]
            if given[node] or not literals:
                frontier.append(node)
            else:
                reached.update(literal >> 1 for literal in literals)
    return frontier[::-1]


def _signals(builder: Builder, goals: list[tuple[Goal, int]]) -> dict[int, int]:
    """One signal for each score, or for each binary digit of the scores if that takes fewer."""
    scores = [(goal.score, literal) for goal, literal in goals if goal.score]
    whole = {points: [literal for score, literal in scores if score == points] for points, _ in scores}
    digits: dict[int, list[int]] = {}
    for score, literal in scores:
        for digit in range(score.bit_length()):
            if abs(score) >> digit & 1:
                digits.setdefault((1 if score > 0 else -1) << digit, []).append(literal)
    return {points: builder.any_of(literals) for points, literals in min(whole, digits, key=len).items()}
