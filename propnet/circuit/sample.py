"""Random games on the rules' circuit, while it is being built. A wire is an integer with a bit a game.

What they show steers heuristics only: no result rests on it.
"""

import functools
import operator
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from propnet.circuit.circuit import AND, Circuit
from propnet.circuit.rules import Rules

GAMES = 2048
_KEY_BITS = 8
_ALL = (1 << GAMES) - 1
_FEWEST_STEPS, _MOST_STEPS, _MOST_WIRES = 8, 200, 1_500_000


@dataclass(frozen=True)
class SampledStep:
    """Each number has a bit for each game, which is clear unless the game was `live` before the step."""

    live: int
    moves: int  # how many were legal in all those games: a number, unlike the rest
    state: list[int]
    choosers: list[int]  # for each role, whether it had several moves
    does: list[int]
    following: list[int]
    goals: list[int]  # clear, too, unless the step ended the game


def union(wires: Iterable[int]) -> int:
    return functools.reduce(operator.or_, wires, 0)


def random_steps(rules: Rules) -> list[SampledStep]:
    """From the initial state, for as long as the budget lasts. The same rules give the same steps."""
    circuit, vocabulary, lots = rules.circuit, rules.vocabulary, random.Random(0)
    before, after = _gates_for(circuit, "legal", "terminal", "goal"), _gates_for(circuit, "next")
    wires, steps = [0, _ALL] * len(circuit.gates), []

    def settle(port: str, values: Sequence[int], gates: list[tuple[int, tuple[int, ...]]]) -> None:
        for literal, value in zip(circuit.inputs[port], values, strict=True):
            wires[literal], wires[literal ^ 1] = value, value ^ _ALL
        for literal, inputs in gates:
            value = functools.reduce(operator.and_, map(wires.__getitem__, inputs))
            wires[literal], wires[literal ^ 1] = value, value ^ _ALL

    def read(port: str, games: int) -> list[int]:
        return [wires[literal] & games for literal in circuit.outputs[port]]

    state = [_ALL * holds for holds in vocabulary.initial]
    settle("state", state, before)
    live = _ALL ^ read("terminal", _ALL)[0]
    for _ in range(min(_MOST_STEPS, max(_FEWEST_STEPS, _MOST_WIRES // (1 + circuit.size)))):
        legal = read("legal", live)
        picks = [
            _pick([legal[move] for move in vocabulary.moves_of(role)], lots)
            for role in range(len(vocabulary.roles))
        ]
        does = [wire for chosen, _ in picks for wire in chosen]
        settle("does", does, after)
        following = read("next", live)
        settle("state", following, before)
        (ended,) = read("terminal", live)
        choosers = [several for _, several in picks]
        moves = sum(map(int.bit_count, legal))
        steps.append(SampledStep(live, moves, state, choosers, does, following, read("goal", ended)))
        if not (live := live & ~ended):
            break
        state = [wire & live for wire in following]
    return steps


def takes_turns(sample: Sequence[SampledStep]) -> bool:
    return not any(
        games & union(step.choosers[:role]) for step in sample for role, games in enumerate(step.choosers)
    )


def mean_choices(sample: Sequence[SampledStep]) -> float:
    """A role's one forced move is no choice."""
    states = sum(step.live.bit_count() for step in sample)
    return max(sum(step.moves for step in sample) / states - len(sample[0].choosers) + 1, 1)


def _gates_for(circuit: Circuit, *ports: str) -> list[tuple[int, tuple[int, ...]]]:
    needed = circuit.cone(*ports)
    return [(2 * node, inputs) for node, (_, inputs) in enumerate(circuit.gates) if inputs and needed[node]]


def _pick(legal: Sequence[int], lots: random.Random) -> tuple[list[int], int]:
    """Each game takes the legal move with the highest random key. Also return the games with a choice."""
    keyed = {move: games for move, games in enumerate(legal) if games}
    some = several = 0
    for games in keyed.values():
        some, several = some | games, several | some & games
    for _ in range(min(len(keyed).bit_length(), _KEY_BITS)):
        raised = {move: games & lots.getrandbits(GAMES) for move, games in keyed.items()}
        none_raised = ~union(raised.values())
        keyed = {move: kept for move, games in keyed.items() if (kept := raised[move] | games & none_raised)}
    chosen = [0] * len(legal)
    for move, games in keyed.items():
        chosen[move], some = games & some, some & ~games
    return chosen, several


def evaluate(circuit: Circuit, state: Sequence[int], live: int) -> list[int]:
    """The one output port of a circuit that takes `state`, for the games that are `live`."""
    wires = [0, live] * len(circuit.gates)
    for literal, value in zip(circuit.inputs["state"], state, strict=True):
        wires[literal], wires[literal ^ 1] = value, value ^ live
    for node, (operation, inputs) in enumerate(circuit.gates):
        if inputs:
            value = functools.reduce(
                operator.and_ if operation == AND else operator.xor, map(wires.__getitem__, inputs)
            )
            wires[2 * node], wires[2 * node + 1] = value, value ^ live
    (outputs,) = circuit.outputs.values()
    return [wires[literal] for literal in outputs]
