"""Moves that win at once and moves that lose at once, derived from the rules as more gates.

A *win* gives the mover the game's highest goal and each other role its lowest, while those only wait.
"Wins at once" is the rules' own logic for the next state, with the move fixed. Most of it is then the logic
of the present state, which is known not to be terminal, and so folds away.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from propnet.circuit.circuit import FALSE, TRUE, Builder, Circuit, Gate
from propnet.circuit.rules import Rules, Vocabulary
from propnet.circuit.sample import GAMES, SampledStep, union
from propnet.roles import chance_seat

# Tactics may add this many gates, and this many times the rules' own.
_SPARE_GATES, _MOST_GROWTH = 32_000, 1
# Every move that a search looks at pays for these.
_SPARE_GATES_FOR_THREATS = 8000
_TELLING_ABSENCE = 50
_MOST_COPIED_WIRES = 12_000_000


@dataclass(frozen=True)
class Tactics:
    threats: Circuit
    """Takes a live `state`. Gives `threat`: for each role, that it can win at once. It may miss a win."""
    gaps: Circuit
    """Takes a live `state`. Gives `gap`: for some fluents, that this one is all that a win still lacks."""
    careful: Rules | None
    """The same game, where a role must win at once if it can, and else must not lose at once if it can."""


def extreme_goals(vocabulary: Vocabulary) -> tuple[int, int]:
    scores = [goal.score for goal in vocabulary.goals if goal.score is not None]
    return min(scores, default=0), max(scores, default=0)


def find_tactics(rules: Rules, sample: Sequence[SampledStep]) -> Tactics | None:
    """None if they would cost too much. Only the moves that decided a game of the sample are looked at."""
    vocabulary, roles = rules.vocabulary, range(len(rules.vocabulary.roles))
    low, high = extreme_goals(vocabulary)
    if len(roles) < 2 or low == high or chance_seat(vocabulary) is not None:
        return None
    most_gates = _SPARE_GATES + _MOST_GROWTH * rules.circuit.size
    winning, losing = _decisive_moves(vocabulary, sample)
    outcome = _outcome(rules)

    ahead = _Ahead(rules, most_gates, _waits(vocabulary, sample))
    wins = ahead.after_each(winning, outcome, "won")
    if not wins:
        return None
    threats = ahead.finish({"threat": [ahead.any_of(ahead.of_role(wins, role)) for role in roles]})
    if threats.size > _SPARE_GATES_FOR_THREATS + rules.circuit.size // 4:
        return None

    gaps, danger = _gaps(rules, outcome, sample), _danger(threats)
    exposes = ahead.after_each([move for role in roles for move in ahead.active(role)], danger, "danger")
    loses = ahead.after_each(losing, outcome, "lost")
    if exposes is None or loses is None:
        return Tactics(threats, gaps, None)
    legal = []
    for role in roles:
        moves = vocabulary.moves_of(role)
        safe = [
            ahead.all_of([ahead.legal[move], exposes.get(move, FALSE) ^ 1, loses.get(move, FALSE) ^ 1])
            for move in moves
        ]
        allowed = _preferring(ahead, safe, [ahead.legal[move] for move in moves])
        legal += _preferring(ahead, [wins.get(move, FALSE) for move in moves], allowed)
    careful = ahead.finish({**ahead.plain, "legal": legal})
    fits = careful.size <= rules.circuit.size + most_gates
    return Tactics(threats, gaps, Rules(vocabulary, careful) if fits else None)


class _Ahead(Builder):
    """Starts with the rules. In what is added, each gate that a live state settles is a constant."""

    def __init__(self, rules: Rules, most_gates: int, waits: Sequence[int] = ()) -> None:
        super().__init__()
        self._rules, self._known = rules, dict[int, int]()
        self.plain = self.embed(rules.circuit, self.inputs_like(rules.circuit))
        self.legal, self._most_nodes = self.plain["legal"], len(self.gates) + most_gates
        holding = [self.plain["terminal"][0] ^ 1]
        for literal in holding:
            if literal > TRUE and literal not in self._known:
                self._known[literal], self._known[literal ^ 1] = TRUE, FALSE
                holding += () if literal & 1 else self.gates[literal >> 1][1]
        self.live_state = [self._known.get(literal, literal) for literal in self.inputs["state"]]
        self._waits = waits

    def active(self, role: int) -> list[int]:
        return [move for move in self._rules.vocabulary.moves_of(role) if move != self._waits[role]]

    def of_role(self, by_move: dict[int, int], role: int) -> list[int]:
        return [by_move[move] for move in self._rules.vocabulary.moves_of(role) if move in by_move]

    def after_each(self, moves: Sequence[int], probe: Circuit, port: str) -> dict[int, int] | None:
        """For each move: it is legal, the others must wait, and then the probe's bit for its role is set."""
        circuit, vocabulary, found = self._rules.circuit, self._rules.vocabulary, {}
        waiting = [
            self.all_of([self.legal[wait], *(self.legal[move] ^ 1 for move in self.active(role))])
            for role, wait in enumerate(self._waits)
        ]
        for role in range(len(self._waits)):
            both = Builder()
            following = both.embed(circuit, both.inputs_like(circuit), "next")["next"]
            probed = both.finish({port: [both.embed(probe, {"state": following}, port)[port][role]]})
            if len(moves) * (probed.size + len(probed.gates)) > _MOST_COPIED_WIRES:
                return None
            alone = self.all_of(waiting[:role] + waiting[role + 1 :])
            for move in filter(vocabulary.moves_of(role).__contains__, moves):
                does = [FALSE] * len(vocabulary.moves)
                for played in (*self._waits[:role], move, *self._waits[role + 1 :]):
                    does[played] = TRUE
                (bit,) = self.embed(probed, {"state": self.live_state, "does": does})[port]
                found[move] = self.all_of([alone, self.legal[move], bit])
                if len(self.gates) > self._most_nodes:
                    return None
        return found

    def _shared(self, gate: Gate) -> int:
        literal = super()._shared(gate)
        return self._known.get(literal, literal)


def _winners(
    vocabulary: Vocabulary, goals: Sequence[int], any_of: Callable[[Iterable[int]], int]
) -> list[list[int]]:
    """For each role, the wires that must all be set for its win."""
    low, high = extreme_goals(vocabulary)

    def has(role: int, score: int) -> int:
        held = zip(vocabulary.goals, goals, strict=True)
        return any_of(wire for goal, wire in held if (goal.role, goal.score) == (role, score))

    roles = range(len(vocabulary.roles))
    return [[has(role, high if role == winner else low) for role in roles] for winner in roles]


def _waits(vocabulary: Vocabulary, sample: Sequence[SampledStep]) -> list[int]:
    """Each role's commonest forced move. A wrong guess is harmless: it counts only as the one legal move."""

    def forced(role: int, move: int) -> int:
        return sum((step.does[move] & ~step.choosers[role]).bit_count() for step in sample)

    roles = range(len(vocabulary.roles))
    return [max(vocabulary.moves_of(role), key=functools.partial(forced, role)) for role in roles]


def _decisive_moves(vocabulary: Vocabulary, sample: Sequence[SampledStep]) -> tuple[list[int], list[int]]:
    """The moves that were seen to end a game with a win for their role, and with one for another."""
    winning, losing = set(), set()
    for step in sample:
        won = [functools.reduce(int.__and__, each) for each in _winners(vocabulary, step.goals, union)]
        for role, has_choice in enumerate(step.choosers):
            lost = union(won) & ~won[role]
            winning |= {
                move for move in vocabulary.moves_of(role) if step.does[move] & has_choice & won[role]
            }
            losing |= {move for move in vocabulary.moves_of(role) if step.does[move] & has_choice & lost}
    return sorted(winning), sorted(losing)


def _outcome(rules: Rules) -> Circuit:
    builder = Builder()
    state = builder.input("state", len(rules.vocabulary.fluents))
    end = builder.embed(rules.circuit, {"state": state}, "terminal", "goal")
    conditions = _winners(rules.vocabulary, end["goal"], builder.any_of)
    won = [builder.all_of([*end["terminal"], *each]) for each in conditions]
    return builder.finish({"won": won, "lost": _of_the_others(builder, won)})


def _gaps(rules: Rules, outcome: Circuit, sample: Sequence[SampledStep]) -> Circuit:
    ahead, gaps = _Ahead(rules, 0), []
    state = ahead.live_state
    if len(state) * (outcome.size + len(state)) <= _MOST_COPIED_WIRES // 16:
        held = [
            union((step.following[fluent] << GAMES * depth) for depth, step in enumerate(sample))
            for fluent in range(len(state))
        ]
        states = sum(step.live.bit_count() for step in sample)
        for fluent, games in enumerate(held):
            won = ahead.embed(outcome, {"state": [*state[:fluent], TRUE, *state[fluent + 1 :]]}, "won")["won"]
            # By chance, the two would have met this often.
            least = _TELLING_ABSENCE * states / max(games.bit_count(), 1)
            rivals = [
                bit
                for bit, other in zip(state, held, strict=True)
                if not games & other and other.bit_count() > least
            ]
            gaps += [
                ahead.and_(each, ahead.any_of([state[fluent], *rivals]) ^ 1) for each in won if each > TRUE
            ]
    found = ahead.finish({"gap": gaps})
    return found if found.size <= _SPARE_GATES_FOR_THREATS else ahead.finish({"gap": []})


def _danger(threats: Circuit) -> Circuit:
    builder = Builder()
    state = builder.input("state", len(threats.inputs["state"]))
    return builder.finish(
        {"danger": _of_the_others(builder, builder.embed(threats, {"state": state})["threat"])}
    )


def _of_the_others(builder: Builder, bits: list[int]) -> list[int]:
    return [builder.any_of(bits[:role] + bits[role + 1 :]) for role in range(len(bits))]


def _preferring(builder: Builder, preferred: list[int], rest: list[int]) -> list[int]:
    none = builder.any_of(preferred) ^ 1
    return [
        builder.or_(first, builder.and_(none, other)) for first, other in zip(preferred, rest, strict=True)
    ]
