"""The worth of every move in many states: exact where the move decides the game, and else the network's."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from host.learn.network import Floats, Network, aligned_layers, blank, clipped, predict, reward
from host.learn.units import each, read, write
from host.scoring import Scale
from propnet.batch.moves import SEVERAL, LegalMoves
from propnet.batch.packed import PackedNet
from propnet.circuit.tactics import extreme_goals
from propnet.cpu.codegen.lookahead import LookaheadRows, LookaheadTables
from propnet.cpu.codegen.machine_code import LoadedCode, MachineCode
from propnet.cpu.lower.program import LANES, WORDS
from propnet.cpu.runtime.lanes import aligned_rows, any_lane, call_native, load, splat, store
from propnet.cpu.runtime.sliced import Mapper
from propnet.roles import chance_seat
from propnet.support.bits import Flags, Numbers, Words
from propnet.support.loops import compiled_no_alloc, inlined_no_alloc, lowest_bit, ones_in, precompile

OPEN_ENDED = NO_ARM = -1
_NO_CHANCE = -2
# A step of all of them is to take about this many instructions on a lane, which is a few milliseconds.
_GATES_IN_A_STEP, _FEWEST_GAMES, _MOST_GAMES = 300_000_000, 64, 1024
_ONE = np.uint64(1)


class Outlook(NamedTuple):
    """What follows each arm of `LegalMoves`. Only the arms of each state's mover are filled in."""

    features: Words  # for each state
    movers: Numbers  # for each state: the one role with a choice, or the first if none has, or SEVERAL
    best: Numbers  # for each state: the mover's best arm, or NO_ARM if chance or several roles move
    values: Floats  # for each state and role: the rewards of that arm, chance's mean, or the network's own
    rewards: Floats  # for each arm and role
    lengths: NDArray[np.int8]  # for each arm: the steps left, if the rewards are exact, or OPEN_ENDED

    def chosen(self, legal: LegalMoves, explores: Flags, generator: np.random.Generator) -> Numbers:
        """An arm for each state and role: the best, or a random one that does not throw the game away."""
        arms = np.empty_like(legal.counts)
        _choose(self, legal.first, legal.counts, explores, generator.random(arms.shape), arms)
        return arms


class _Machine(NamedTuple):
    address: np.uint64
    layout: LookaheadRows
    rows: Words
    goal_roles: Numbers
    goal_rewards: Floats  # NaN for a goal that is no number
    stakes: Floats  # a loser's reward, and a winner's
    arms: Numbers  # for each lane
    sums: Floats  # for each lane
    goals_held: Numbers  # for each role
    chance: int


class Lookahead:
    """For one thread at a time."""

    def __init__(self, packed: PackedNet, scale: Scale, tables: LookaheadTables, code: MachineCode) -> None:
        self.packed, self.scale, self.features, self.breadth = packed, scale, tables.features, tables.breadth
        self.games_at_once = 2 * int(
            np.clip(_GATES_IN_A_STEP / (tables.breadth * tables.gates), _FEWEST_GAMES, _MOST_GAMES) / 2
        )
        self._code, vocabulary = LoadedCode(code), packed.rules.vocabulary
        self._features_of = Mapper(tables.feature_program, self._code, 1)
        scores = np.array([np.nan if goal.score is None else goal.score for goal in vocabulary.goals])
        chance = chance_seat(vocabulary)
        self._machine = _Machine(
            *(self._code.addresses[0], tables.layout, aligned_rows(tables.rows)),
            np.array([goal.role for goal in vocabulary.goals], np.int64),
            scale.to_unit(scores).astype(np.float32),
            scale.to_unit(np.array(extreme_goals(vocabulary))).astype(np.float32),
            *(np.zeros(LANES, np.int64), aligned_layers(LANES), np.zeros(packed.role_count, np.int64)),
            _NO_CHANCE if chance is None else chance,
        )

    def __call__(self, network: Network, states: Words, legal: LegalMoves) -> Outlook:
        """The states are live."""
        outlook = _unfilled(self._features_of(states), legal)
        _look(self._machine, network, states, legal.moves, legal.first, legal.counts, outlook)
        return outlook


def load_loops() -> tuple[Network, Outlook]:
    """They are the same for every game. Return values of the types that other loops take."""
    network, words, table = blank(0, 0, 1), np.zeros((1, 1), np.uint64), np.zeros((1, 1), np.int64)
    numbers, floats, outlook = table[0], network.biases, _unfilled(words, LegalMoves(table[0], table))
    layout = LookaheadRows(*[0] * len(LookaheadRows._fields))
    machine = _Machine(
        words[0, 0], layout, words, numbers, floats, floats, numbers, network.inputs, numbers, 0
    )
    precompile(_look, machine, network, words, numbers, table, table, outlook)
    precompile(_choose, outlook, table, table, np.zeros(1, np.bool_), np.zeros((1, 1)), table)
    return network, outlook


def _unfilled(features: Words, legal: LegalMoves) -> Outlook:
    states, arms, roles = len(features), len(legal.moves), legal.counts.shape[1]
    return Outlook(
        *(features, np.empty(states, np.int64), np.empty(states, np.int64)),
        *(
            np.empty((states, roles), np.float32),
            np.empty((arms, roles), np.float32),
            np.empty(arms, np.int8),
        ),
    )


@compiled_no_alloc
def _look(
    machine: _Machine,
    network: Network,
    states: Words,
    moves: Numbers,
    first: Numbers,
    counts: Numbers,
    outlook: Outlook,
) -> None:
    rows, does, features, lane = machine.rows, machine.layout.does, outlook.features, 0
    for state in range(len(states)):
        mover = choosers = 0
        for role in range(counts.shape[1]):
            if counts[state, role] > 1:
                mover, choosers = role, choosers + 1
        outlook.movers[state] = mover if choosers <= 1 else SEVERAL
        arm, left = first[state, mover], counts[state, mover] * (choosers <= 1)
        # A state's moves lie side by side, so one mask sets it in all their lanes of a word.
        while left:
            word, width = lane >> 6, min(left, 64 - (lane & 63))
            mask = ~np.uint64(0) >> np.uint64(64 - width) << np.uint64(lane & 63)
            sums = read(network.inputs, len(network.inputs) - 1)
            for part in range(states.shape[1]):
                bits = states[state, part]
                while bits:
                    rows[machine.layout.state + 64 * part + lowest_bit(bits), word] |= mask
                    bits &= bits - _ONE
            for part in range(features.shape[1]):
                bits = features[state, part]
                while bits:
                    rows[machine.layout.features + 64 * part + lowest_bit(bits), word] |= mask
                    sums += read(network.inputs, 64 * part + lowest_bit(bits))
                    bits &= bits - _ONE
            for role in range(counts.shape[1]):
                if role != mover:
                    rows[does + moves[first[state, role]], word] |= mask
            for _ in range(width):
                rows[does + moves[arm], word] |= _ONE << np.uint64(lane & 63)
                write(machine.sums, lane, sums)
                machine.arms[lane] = arm
                lane, arm, left = lane + 1, arm + 1, left - 1
            if lane == LANES:
                _judge(machine, network, lane, outlook)
                lane = 0
    if lane:
        _judge(machine, network, lane, outlook)
    for state in range(len(states)):
        mover = outlook.movers[state]
        outlook.best[state] = NO_ARM
        if mover == SEVERAL:
            predict(network, features[state : state + 1], outlook.values[state : state + 1])
        else:
            _sum_up(outlook, state, first[state, mover], counts[state, mover], mover == machine.chance)


@inlined_no_alloc
def _sum_up(outlook: Outlook, state: int, first: int, count: int, by_chance: bool) -> None:
    rewards, mover = outlook.rewards, outlook.movers[state]
    if not by_chance:
        best = first
        for arm in range(first + 1, first + count):
            best = arm if rewards[arm, mover] > rewards[best, mover] else best
        outlook.best[state], first, count = best, best, 1
    for role in range(rewards.shape[1]):
        outlook.values[state, role] = 0
        for arm in range(first, first + count):
            outlook.values[state, role] += rewards[arm, role] / count


@compiled_no_alloc
def _choose(
    outlook: Outlook,
    first: Numbers,
    counts: Numbers,
    explores: Flags,
    lots: NDArray[np.float64],
    arms: Numbers,
) -> None:
    for state in range(len(arms)):
        for role in range(arms.shape[1]):
            arms[state, role] = first[state, role] + int(lots[state, role] * counts[state, role])
        mover, best = outlook.movers[state], outlook.best[state]
        if best != NO_ARM:
            is_decisive = max(outlook.lengths[best], outlook.lengths[arms[state, mover]]) != OPEN_ENDED
            if is_decisive or not explores[state]:
                arms[state, mover] = best


@compiled_no_alloc
def _judge(machine: _Machine, network: Network, lanes: int, outlook: Outlook) -> None:
    """Run the program on the lanes that are filled, and clear them."""
    rows, layout, sums, roles = machine.rows, machine.layout, machine.sums, len(machine.goals_held)
    call_native(rows, machine.address)
    for feature in range(layout.does - layout.features):
        if any_lane(load(rows, layout.changed + feature)):
            weights = read(network.inputs, feature)
            for word in range(min(WORDS, (lanes + 63) >> 6)):
                changed, had = rows[layout.changed + feature, word], rows[layout.features + feature, word]
                while changed:
                    bit = lowest_bit(changed)
                    sign = each(1 - 2 * np.int32(had >> np.uint64(bit) & _ONE))
                    write(sums, 64 * word + bit, read(sums, 64 * word + bit) + sign * weights)
                    changed &= changed - _ONE

    for lane in range(lanes):
        arm, length, turn = machine.arms[lane], OPEN_ENDED, 0
        if _bit(rows, layout.terminal, lane):
            # Faulty goals are left for the search to meet, and to report.
            length = 0 if _score(machine, lane, outlook.rewards, arm) else OPEN_ENDED
        else:
            for winner in range(roles):
                if _bit(rows, layout.threat + winner, lane):
                    length = 1
                    for role in range(roles):
                        outlook.rewards[arm, role] = machine.stakes[np.int64(role == winner)]
        outlook.lengths[arm] = length
        if length == OPEN_ENDED:
            for bit in range(ones_in(network.turn_mask)):
                turn |= (
                    _bit(rows, layout.features + bit, lane) ^ _bit(rows, layout.changed + bit, lane)
                ) << bit
            units = clipped(read(sums, lane))
            for role in range(roles):
                outlook.rewards[arm, role] = reward(network, units * units, turn * roles + role)
    for row in range(layout.state, layout.changed):
        store(rows, row, splat(0))


@inlined_no_alloc
def _score(machine: _Machine, lane: int, rewards: Floats, arm: int) -> bool:
    """Return whether each role has exactly one score."""
    for role in range(len(machine.goals_held)):
        machine.goals_held[role] = 0
    for goal in range(len(machine.goal_roles)):
        if _bit(machine.rows, machine.layout.goal + goal, lane):
            machine.goals_held[machine.goal_roles[goal]] += 1 + np.isnan(machine.goal_rewards[goal])
            rewards[arm, machine.goal_roles[goal]] = machine.goal_rewards[goal]
    faults = 0
    for role in range(len(machine.goals_held)):
        faults += machine.goals_held[role] != 1
    return faults == 0


@inlined_no_alloc
def _bit(rows: Words, row: int, lane: int) -> int:
    return int(np.int64(rows[row, lane >> 6] >> np.uint64(lane & 63) & _ONE))
