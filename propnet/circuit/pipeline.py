"""From a game's rules to the circuits of a random playout, pass by pass."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from propnet.circuit.circuit import FALSE, Builder, Circuit
from propnet.circuit.passes.factor import factor, flatten
from propnet.circuit.passes.move_sets import MoveSet, OneHotMove, abstract_moves, move_inputs
from propnet.circuit.passes.pairs import narrow, share
from propnet.circuit.passes.phases import NO_PHASES, WIRES_PER_MOVE, Phase, find_phases
from propnet.circuit.passes.score import ScoreCircuit, split_off_score
from propnet.circuit.picker import dither_bits, pick
from propnet.circuit.rules import Rules, Vocabulary


@dataclass(frozen=True)
class StepCircuit:
    """One step of play.

    When all passes have run, the circuit takes `state`, and the pickers' `random` and `dither`. It gives
    `terminal`, `stuck` (some role has no legal move) and `evidence` for that state, and the `next` state
    after random legal moves. It does not read the fluents that are constant in its phase.
    """

    circuit: Circuit
    moves: list[int]  # how many each role has
    sets: list[MoveSet] | None = None  # what the port `sets` stands for, while the circuit has it

    @property
    def dithers(self) -> list[int]:
        """The width of each role's part of the port `dither`."""
        return list(map(dither_bits, self.moves))


@dataclass(frozen=True)
class PlayoutCircuits:
    """What each pass takes and gives. In the end there is a step for each phase, and a score."""

    vocabulary: Vocabulary
    steps: list[StepCircuit]
    phases: list[Phase]
    split_score: ScoreCircuit | None = None
    possible: Sequence[list[int]] = ()  # for each phase, the game's moves that its step has

    @classmethod
    def of(cls, rules: Rules) -> "PlayoutCircuits":
        moves = [end - start for start, end in itertools.pairwise(rules.vocabulary.move_offsets)]
        return cls(rules.vocabulary, [StepCircuit(rules.circuit, moves)], NO_PHASES)

    @property
    def gates(self) -> int:
        """The two-input gates of a step, on average."""
        return sum(step.circuit.size for step in self.steps) // len(self.steps)

    @property
    def score(self) -> ScoreCircuit:
        assert self.split_score
        return self.split_score


class Pass(NamedTuple):
    name: str
    run: Callable[[PlayoutCircuits], PlayoutCircuits]


def on_each_circuit(change: Callable[[Circuit], Circuit]) -> Pass:
    """A pass from a function that keeps a circuit's ports and their meaning."""

    def run(playout: PlayoutCircuits) -> PlayoutCircuits:
        steps = [replace(step, circuit=change(step.circuit)) for step in playout.steps]
        score = playout.split_score and replace(playout.score, circuit=change(playout.score.circuit))
        return replace(playout, steps=steps, split_score=score)

    return Pass(change.__name__, run)


def _on_each_step(name: str, change: Callable[[StepCircuit], StepCircuit]) -> Pass:
    return Pass(name, lambda playout: replace(playout, steps=list(map(change, playout.steps))))


def _find_phases(playout: PlayoutCircuits, *, wires_per_move: int = WIRES_PER_MOVE) -> PlayoutCircuits:
    rules = Rules(playout.vocabulary, playout.steps[0].circuit)
    return replace(playout, phases=find_phases(rules, wires_per_move))


def _split_off_score(playout: PlayoutCircuits, *, with_goals: bool = True) -> PlayoutCircuits:
    (step,) = playout.steps
    circuit, score = split_off_score(Rules(playout.vocabulary, step.circuit), with_goals=with_goals)
    return replace(playout, steps=[replace(step, circuit=circuit)], split_score=score)


def _specialise(playout: PlayoutCircuits) -> PlayoutCircuits:
    playout = playout if playout.split_score else _split_off_score(playout, with_goals=False)
    (step,) = playout.steps
    made = [_in_phase(step, playout.vocabulary, each) for each in playout.phases]
    return replace(playout, steps=[step for step, _ in made], possible=[moves for _, moves in made])


def _in_phase(step: StepCircuit, vocabulary: Vocabulary, phase: Phase) -> tuple[StepCircuit, list[int]]:
    builder = Builder()
    free = builder.input("state", len(vocabulary.fluents))
    state = [int(phase.get(fluent, literal)) for fluent, literal in enumerate(free)]
    legal = builder.embed(step.circuit, {"state": state}, "legal")["legal"]
    builder.input("does", 0)
    does = [FALSE if literal == FALSE else builder.input("does")[0] for literal in legal]
    outputs = builder.embed(step.circuit, {"state": state, "does": does}, "next", "terminal", "evidence")
    roles = range(len(vocabulary.roles))
    return StepCircuit(
        builder.finish({**outputs, "legal": [literal for literal in legal if literal != FALSE]}),
        [sum(legal[move] != FALSE for move in vocabulary.moves_of(role)) for role in roles],
    ), [move for move, literal in enumerate(legal) if literal != FALSE]


def _over_move_sets(step: StepCircuit) -> StepCircuit:
    circuit, sets = abstract_moves(step.circuit, step.moves)
    return StepCircuit(circuit, step.moves, sets)


def _with_picker(step: StepCircuit) -> StepCircuit:
    builder, circuit = Builder(), step.circuit
    state = builder.input("state", len(circuit.inputs["state"]))
    builder.inputs.update(random=[], dither=[])
    legal = iter(builder.embed(circuit, {"state": state}, "legal")["legal"])
    picks = [pick(builder, [next(legal) for _ in range(count)]) for count in step.moves]
    inputs = {"state": state, **move_inputs(builder, circuit, step.sets, [move for move, _ in picks])}
    outputs = builder.embed(circuit, inputs, "next", "terminal", "evidence")
    outputs["stuck"] = [builder.any_of(stuck for _, stuck in picks)]
    return StepCircuit(builder.finish(outputs), step.moves)


def _with_given_moves(step: StepCircuit) -> StepCircuit:
    builder, circuit = Builder(), step.circuit
    state = builder.input("state", len(circuit.inputs["state"]))
    moves = [OneHotMove(count, builder.input("does", count)) for count in step.moves]
    inputs = {"state": state, **move_inputs(builder, circuit, step.sets, moves)}
    return StepCircuit(builder.finish(builder.embed(circuit, inputs)), step.moves)


# Every engine needs `specialise`, `picker` and `narrow`. The others only save work.
PASSES = (
    Pass("phases", _find_phases),  # find the cycle of turns, and what is constant in each
    Pass("score", _split_off_score),  # compute the goals once a playout, not once a step
    Pass("specialise", _specialise),  # make a step for each phase, with only the moves that it allows
    on_each_circuit(flatten),
    on_each_circuit(factor),
    _on_each_step("move sets", _over_move_sets),  # use that each role plays exactly one move
    on_each_circuit(flatten),
    on_each_circuit(factor),  # a sum that the first round made can be a common factor now
    on_each_circuit(flatten),
    _on_each_step("picker", _with_picker),  # choose a random legal move for each role
    on_each_circuit(share),  # compute common pairs of inputs once
    on_each_circuit(narrow),  # leave only gates with two inputs
)


def without(*names: str) -> list[Pass]:
    if unknown := set(names) - {each.name for each in PASSES}:
        raise ValueError(f"no pass is called {min(unknown)}")
    return [each for each in PASSES if each.name not in names]


def after_each_pass(rules: Rules, passes: Sequence[Pass] = PASSES) -> Iterator[tuple[str, PlayoutCircuits]]:
    playout = PlayoutCircuits.of(rules)
    for name, run in passes:
        yield name, (playout := run(playout))


def build_playout(rules: Rules, passes: Sequence[Pass] = PASSES) -> PlayoutCircuits:
    return deque(after_each_pass(rules, passes), maxlen=1).pop()[1]


def _given_moves(passes: Sequence[Pass]) -> list[Pass]:
    return [
        _on_each_step("given moves", _with_given_moves) if each.name == "picker" else each for each in passes
    ]


def single_step(rules: Rules, passes: Sequence[Pass] = PASSES) -> Circuit:
    """A smaller circuit with the rules' own ports, that agrees with them if each role plays one move."""
    kept = [each for each in _given_moves(passes) if each.name not in ("phases", "score", "specialise")]
    return build_playout(rules, kept).steps[0].circuit


def steered_passes(*, phased: bool) -> list[Pass]:
    """For steps that give `legal` and take `does`. Their picker costs more, so phases pay sooner."""
    phases = Pass("phases", functools.partial(_find_phases, wires_per_move=16 * WIRES_PER_MOVE))
    return [phases] * phased + _given_moves(without("phases"))
