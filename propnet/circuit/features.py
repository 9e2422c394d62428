"""What a learner sees of a state: its fluents, material, mobility, and the gaps in winning patterns.

Each feature is a wire that is set where it does not have its usual value, so most are clear. A count is a
wire for each of some thresholds.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from propnet.circuit.arithmetic import Number, count_ones
from propnet.circuit.circuit import TRUE, Builder, Circuit
from propnet.circuit.rules import Rules
from propnet.circuit.sample import GAMES, SampledStep, evaluate, union
from propnet.circuit.tactics import Tactics

TURN_BITS = 3
_LEAST_SHARE_OF_FLIPS = 0.2
_MOST_TURNS, _GAMES_FOR_TURNS = 4, 16
_MOST_FLUENTS = 1024
_SIZES_OF_A_KIND = range(8, 513)
_MOST_THRESHOLDS = 64
_MOST_STEPS = 48
_WORD, _COORDINATE = re.compile(r"[^ ()]+"), re.compile(r"\d+|.")


@dataclass(frozen=True)
class Features:
    circuit: Circuit
    """Takes a live `state`, and gives `features`."""
    turn_bits: int
    """So many of the first features flip in most steps, and so tell whose turn it is."""

    def __len__(self) -> int:
        return len(self.circuit.outputs["features"])


def find_features(rules: Rules, sample: Sequence[SampledStep], tactics: Tactics | None) -> Features:
    builder = Builder()
    state = builder.input("state", len(rules.vocabulary.fluents))
    steps = sample[:: len(sample) // _MOST_STEPS | 1]  # an odd stride meets both of two players' turns
    live = union(step.live << GAMES * place for place, step in enumerate(steps))
    held = [
        union(step.state[fluent] << GAMES * place for place, step in enumerate(steps)) & live
        for fluent in range(len(state))
    ]
    flips = _flips(sample)
    counted = [[state[fluent] for fluent in kind] for kind in _kinds(rules.vocabulary.fluents)]
    mobilities = []
    for turn in _turns(sample, list(flips)):
        as_if = [turn.get(fluent, literal) for fluent, literal in enumerate(state)]
        mobilities.append(builder.embed(rules.circuit, {"state": as_if}, "legal")["legal"])
    counted += mobilities + _territories(builder, rules.vocabulary.moves, mobilities)
    counts = [count_ones(builder, [bit for bit in bits if bit > TRUE]) for bits in counted]
    gaps = builder.embed(tactics.gaps, {"state": state})["gap"] if tactics else []

    def seen(literals: Sequence[int]) -> list[int]:
        return evaluate(builder.finish({"wires": literals}), held, live)

    def spread(wire: int) -> int:
        return min(wire.bit_count(), (wire ^ live).bit_count())

    turn_fluents = list({pattern: fluent for fluent, pattern in flips.items()}.values())[:TURN_BITS]
    # Where fluents are many, most are bookkeeping that hardly ever holds.
    common = sorted(range(len(state)), key=lambda fluent: -spread(held[fluent]))
    kept = (
        common
        if len(common) <= _MOST_FLUENTS
        else [each for each in common[:_MOST_FLUENTS] if 32 * spread(held[each]) > live.bit_count()]
    )
    derived = [*gaps]
    digits = iter(seen([digit for count in counts for digit in count]))
    for count in counts:
        most = _most([next(digits) for _ in count], live)
        derived += [
            _at_least(builder, count, least) for least in range(1, most + 1, 1 + most // _MOST_THRESHOLDS)
        ]
    wires = {state[fluent]: held[fluent] for fluent in (*turn_fluents, *sorted(kept))}
    wires |= {literal: wire for literal, wire in zip(derived, seen(derived), strict=True) if spread(wire)}
    features = [literal ^ (2 * wire.bit_count() > live.bit_count()) for literal, wire in wires.items()]
    return Features(builder.finish({"features": features}), len(turn_fluents))


def _flips(sample: Sequence[SampledStep]) -> dict[int, tuple[int, ...]]:
    """The fluents that flip in many steps, and where they do."""
    states, found = sum(step.live.bit_count() for step in sample), {}
    for fluent in range(len(sample[0].state)):
        flips = tuple((step.state[fluent] ^ step.following[fluent]) & step.live for step in sample)
        if sum(map(int.bit_count, flips)) > _LEAST_SHARE_OF_FLIPS * states:
            found[fluent] = flips
    return found


def _turns(sample: Sequence[SampledStep], fluents: list[int]) -> list[dict[int, int]]:
    """The commonest values of these fluents."""
    met = Counter(
        tuple(step.state[fluent] >> game & 1 for fluent in fluents)
        for step in sample
        for game in range(_GAMES_FOR_TURNS)
        if step.live >> game & 1
    )
    return [dict(zip(fluents, values, strict=True)) for values, _ in met.most_common(_MOST_TURNS)]


def _kinds(fluents: Sequence[str]) -> list[list[int]]:
    """Groups of fluents that differ only in what look like coordinates, such as one kind of piece."""
    kinds = defaultdict(list)
    for number, fluent in enumerate(fluents):
        name, *arguments = _WORD.findall(fluent)
        kinds[name, *(each for each in arguments if not _COORDINATE.fullmatch(each))].append(number)
    return [kind for kind in kinds.values() if len(kind) in _SIZES_OF_A_KIND]


def _territories(builder: Builder, moves: Sequence[str], mobilities: list[list[int]]) -> list[list[int]]:
    """For each turn, the places that its moves can go to and those of no other turn can.

    A move's place is its last two arguments, if it has more.
    """
    places = defaultdict(list)
    for move, text in enumerate(moves):
        if len(words := _WORD.findall(text)) > 3:
            places[words[0], *words[-2:]].append(move)
    reached = [
        [builder.any_of(legal[move] for move in place) for place in places.values()] for legal in mobilities
    ]
    return [
        [
            builder.and_(by[turn], builder.any_of(by[:turn] + by[turn + 1 :]) ^ 1)
            for by in zip(*reached, strict=True)
        ]
        for turn in range(len(mobilities))
    ]


def _most(digits: Sequence[int], live: int) -> int:
    """The largest of some numbers, given each of their binary digits."""
    most = 0
    for digit in reversed(digits):
        most, live = 2 * most + bool(digit & live), digit & live or live
    return most


def _at_least(builder: Builder, number: Number, least: int) -> int:
    holds = TRUE
    for place, digit in enumerate(number):
        holds = (builder.and_ if least >> place & 1 else builder.or_)(digit, holds)
    return holds
