"""Steered playouts: moves drawn by weight, and a report on each game.

The lanes step together as in `driver.py`, but one whose move is refused waits for its phase to come round
again. The codes of the moves go to a log, which is read for one lane when its game has ended.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from propnet.cpu.codegen.machine_code import LoadedCode
from propnet.cpu.engine import FaultyStateError, PlayoutJob, fill_with_seeds, in_blocks
from propnet.cpu.lower.playout import FAULT, RUNNING, STUCK, TERMINAL
from propnet.cpu.lower.program import LANES, WORDS
from propnet.cpu.lower.steered import CODE_BITS, FIRST_CODE, MOVED, NO_MOVE, SteeredLayout, SteeredPrograms
from propnet.cpu.runtime.driver import (
    COST_PER_FLUENT,
    LAUNCH_COST,
    NO_LANE,
    NO_PHASE,
    bit_length,
    blend,
    count_down,
    lane_of,
    nonzero,
    phases_of,
    run,
    starting_rows,
)
from propnet.cpu.runtime.interpreter import transpose
from propnet.cpu.runtime.lanes import (
    Lanes,
    add_four,
    aligned_rows,
    any_lane,
    is_raised,
    load,
    ones_in_words,
    splat,
    store,
    sum_of_words,
)
from propnet.cpu.runtime.sliced import Linked
from propnet.cpu.runtime.weighted_picker import Network, network_for, pick
from propnet.support.bits import Flags, Numbers, Words, to_words
from propnet.support.loops import compiled, compiled_no_alloc, inlined, lowest_bit

# A record of the log has a code for each lane. One more row keeps a lane's codes out of one set of the cache.
_ROWS_PER_RECORD = CODE_BITS + 1
_CODES_PER_ROW = 64 * WORDS // CODE_BITS
_FIRST_RECORDS = 256


@dataclass(frozen=True)
class Steering:
    weights: NDArray[np.float64]  # for each move
    each_game: bool = False
    recorded_steps: int = 0  # no fewer than the longest game has, if its moves are wanted
    statistics: bool = False
    per_state: bool = False  # those


class Report(NamedTuple):
    """What was not asked for is empty. A game that is cut has no goals, and is left out of the sums."""

    goal_sums: Numbers  # for each state and role
    cut: Numbers  # for each state
    goals: Numbers  # for each state, game and role
    lengths: Numbers  # for each state and game
    ended: Flags
    moves: NDArray[np.int32]  # for each state, game, step and role
    # For each state, or once for all; and for each code: how often it was played, and each role's goals then.
    code_sums: Numbers


class SteeredEngine:
    """`phased` and `general` may wait for their programs. `native` gives code for `phased`, if it has any."""

    def __init__(
        self,
        phased: Callable[[], SteeredPrograms],
        general: Callable[[], SteeredPrograms],
        native: Callable[[], LoadedCode | None],
    ) -> None:
        self._phased, self._general, self._native = phased, general, native
        self._linked: dict[bool, Linked] = {}

    def play_out(self, job: PlayoutJob, steering: Steering, threads: int) -> tuple[Report, Numbers, int]:
        """Return the report, what its codes mean, and the steps made."""
        programs = self._phased()
        if not len(job.states):
            return _blank_report(programs, steering, job), programs.meanings, 0
        # A state that play cannot reach may fit no phase.
        is_phased = NO_PHASE not in phases_of(job.states, programs.phases.constant, programs.phases.values)
        programs, code = (programs, self._native()) if is_phased else (self._general(), None)
        if is_phased not in self._linked:
            self._linked[is_phased] = Linked(programs.programs)
        linked = self._linked[is_phased]
        network = network_for(programs.choices, steering.weights, linked.rows)

        def play(block: PlayoutJob, stream: int, stop: Words) -> tuple[Report, int]:
            return _play(programs, linked.with_code(code), network, steering, block, stream, stop)

        groups = in_blocks(play, job, threads, LANES, programs.gates)
        reports = [_joined([report for report, _ in parts], _PARTS) for parts in groups]
        report = _joined(reports, [0] * 6 + [0 if steering.per_state else None])
        return report, programs.meanings, sum(steps for parts in groups for _, steps in parts)


# The axis along which the reports on some states' games are joined, or None to add them up.
_PARTS = [None, None, 1, 1, 1, 1, None]


def _joined(reports: list[Report], axes: "list[int | None] | list[int]") -> Report:
    if len(reports) == 1:
        return reports[0]
    fields = zip(zip(*reports, strict=True), axes, strict=True)
    return Report._make(sum(each) if axis is None else np.concatenate(each, axis) for each, axis in fields)


def _blank_report(programs: SteeredPrograms, steering: Steering, job: PlayoutJob) -> Report:
    codes, roles = programs.meanings.shape
    states, games = len(job.states), job.count * steering.each_game
    tables = steering.statistics * (states if steering.per_state else 1)
    return Report(
        np.zeros((states, roles), np.int64),
        np.zeros(states, np.int64),
        np.zeros((states, games, roles), np.int64),
        np.zeros((states, games), np.int64),
        np.zeros((states, games), np.bool_),
        np.full((states, games, steering.recorded_steps, roles), NO_MOVE, np.int32),
        np.zeros((tables, codes, (roles + 4) // 4 * 4), np.int64),
    )


def _play(
    programs: SteeredPrograms,
    code: tuple[NDArray[np.uint32], Numbers, Words],
    network: Network,
    steering: Steering,
    job: PlayoutJob,
    stream: int,
    stop: Words,
) -> tuple[Report, int]:
    phases, layout, report = programs.phases, programs.layout, _blank_report(programs, steering, job)
    rows = aligned_rows(network.rows)
    first_choices = np.searchsorted([each.phase for each in programs.choices], range(len(phases.varying) + 1))
    steps, lane, phase = _play_block(
        code,
        (layout, phases.varying, phases.counts, first_choices, programs.gates, programs.score_size),
        (network, programs.points, programs.meanings, programs.ends_a_step),
        rows,
        (job.states, phases_of(job.states, phases.constant, phases.values), job.count, job.depth_limit),
        *(np.uint64(job.seed), stream, stop, report),
    )
    if lane != NO_LANE:
        held = np.flatnonzero(rows[layout.state : layout.scratch, lane >> 6] >> np.uint64(lane & 63) & 1)
        state = to_words(held.tolist(), layout.scratch - layout.state)
        raise FaultyStateError(state & ~phases.constant[phase] | phases.values[phase])
    return report, steps


class _Games(NamedTuple):
    """For each lane."""

    state: Numbers
    number: Numbers  # among that state's games
    first_record: Numbers


@compiled
def _play_block(
    code: tuple[NDArray[np.uint32], Numbers, Words],
    tables: tuple[SteeredLayout, Numbers, Numbers, Numbers, int, int],
    meaning: tuple[Network, Numbers, Numbers, Numbers],
    rows: Words,
    job: tuple[Words, Numbers, int, int],
    seed: np.uint64,
    stream: int,
    stop: Words,
    report: Report,
) -> tuple[int, int, int]:
    """Play `count` games from each of up to 512 states. Return the steps, and a fault's lane and phase."""
    (instructions, bounds, addresses), (states, phases, count, depth_limit) = code, job
    layout, varying, varying_counts, first_choices, gates, score_size = tables
    network, points, meanings, ends_a_step = meaning
    period, share = len(varying), min(LANES // len(states), count)
    start, first_phase = starting_rows(states, phases, share, count), 64 * states.shape[1]
    games = _Games(np.arange(LANES) // share, np.zeros(LANES, np.int64), np.zeros(LANES, np.int64))
    started, payload = np.zeros(len(states), np.int64), np.zeros(report.code_sums.shape[2], np.int64)
    depth = np.zeros((bit_length(depth_limit), WORDS), np.uint64)
    generator = np.empty((4, WORDS), np.uint64)
    fill_with_seeds(generator.reshape(-1), seed, stream)
    # For each phase: the lanes that wait to move in it, and those that have ended in it.
    due, ended = np.zeros((period, WORDS), np.uint64), np.zeros((period, WORDS), np.uint64)
    lanes, debts = np.zeros((2, WORDS), np.uint64), np.zeros(period, np.int64)
    launch_cost = LANES * (LAUNCH_COST + score_size + COST_PER_FLUENT * varying_counts[0])
    is_logged = len(report.code_sums) > 0 or report.moves.shape[2] > 0
    log, records = np.empty((_FIRST_RECORDS * _ROWS_PER_RECORD * is_logged, WORDS), np.uint64), 0

    running = unreported = cut = steps = splat(0)
    wanting, phase = nonzero(start, first_phase, period), 0
    while not is_raised(stop):
        waiting = wanting & ~running & load(start, first_phase + phase)
        debts[phase] += sum_of_words(ones_in_words(waiting)) * period * gates
        if debts[phase] >= launch_cost or not any_lane(running):
            if any_lane(unreported):
                run(instructions, bounds, addresses, 2 * period, rows)
                for each in range(period):
                    if any_lane(load(ended, each) & load(rows, FAULT)):
                        return 0, _first_lane(lanes, load(ended, each) & load(rows, FAULT)), each
                    store(ended, each, splat(0))
                store(lanes, 0, unreported)
                store(lanes, 1, cut)
                facts = rows, layout.signals, points, depth, depth_limit
                codes = log.reshape(-1).view(np.uint16), records, meanings, ends_a_step
                _report(lanes, games, facts, codes, payload, report)
                unreported = cut = splat(0)
            if not any_lane(running | wanting):
                break
            store(lanes, 0, waiting)
            _claim(lanes, games, started, count, records)
            wanting &= ~waiting | load(lanes, 0)
            waiting = load(lanes, 0)
            for index in range(varying_counts[phase]):
                fluent = varying[phase, index]
                blend(rows, layout.state + fluent, waiting, load(start, fluent))
            for bit in range(len(depth)):
                blend(depth, bit, waiting, splat(-(depth_limit >> bit & 1)))
            store(due, phase, load(due, phase) | waiting)
            running |= waiting
            debts[phase] = 0

        following, live = phase + 1 if phase + 1 < period else 0, load(due, phase)
        if any_lane(live):
            store(rows, RUNNING, live)
            run(instructions, bounds, addresses, 2 * phase, rows)
            over = live & load(rows, TERMINAL)
            store(ended, phase, load(ended, phase) | over)
            live ^= over
            too_long = live & ~nonzero(depth, 0, len(depth))
            store(lanes, 0, live ^ too_long)
            store(lanes, 1, load(rows, STUCK))
            for choice in range(first_choices[phase], first_choices[phase + 1]):
                pick(network, choice, rows, generator, lanes)
            if any_lane(live & load(lanes, 1)):
                return 0, _first_lane(lanes, live & load(lanes, 1)), phase
            moved = load(lanes, 0)
            cut |= too_long
            unreported |= over | too_long
            running &= ~(over | too_long)
            store(due, phase, live & ~(moved | too_long))
            store(due, following, load(due, following) | moved)
            count_down(depth, 0, len(depth), moved)
            steps += ones_in_words(moved)
            store(rows, MOVED, moved)
            run(instructions, bounds, addresses, 2 * phase + 1, rows)
            for choice in range((first_choices[phase + 1] - first_choices[phase]) * is_logged):
                if records * _ROWS_PER_RECORD == len(log):
                    store(lanes, 0, running | unreported)
                    log, records = _with_room(log, lanes, games.first_record)
                for bit in range(CODE_BITS):
                    store(
                        log,
                        records * _ROWS_PER_RECORD + bit,
                        load(rows, FIRST_CODE + CODE_BITS * choice + bit),
                    )
                transpose(log, records * _ROWS_PER_RECORD, CODE_BITS)
                records += 1
        phase = following
    return sum_of_words(steps), NO_LANE, 0


@inlined
def _first_lane(room: Words, lanes: Lanes) -> int:
    store(room, 0, lanes)
    word = 0
    while not room[0, word]:
        word += 1
    return int(64 * word + lowest_bit(room[0, word]))


@compiled_no_alloc
def _claim(lanes: Words, games: _Games, started: Numbers, count: int, records: int) -> None:
    """Give each of the lanes its state's next game, or take it out of them if there is none."""
    for word in range(WORDS):
        left = lanes[0, word]
        while left:
            lane = np.uint64(64 * word + lowest_bit(left))
            state = np.uint64(games.state[lane])
            if started[state] < count:
                games.number[lane], games.first_record[lane] = started[state], records
                started[state] += 1
            else:
                lanes[0, word] ^= left & ~(left - np.uint64(1))
            left &= left - np.uint64(1)


@compiled
def _with_room(log: Words, lanes: Words, first_records: Numbers) -> tuple[Words, int]:
    """Drop the records that the lanes no longer need, and grow if the rest fill more than half."""
    oldest = records = len(log) // _ROWS_PER_RECORD
    for lane in range(LANES):
        oldest = min(oldest, first_records[lane] if lane_of(lanes, 0, lane) else oldest)
    roomy = log if 2 * oldest >= records else np.empty((2 * len(log), WORDS), np.uint64)
    for row in range((records - oldest) * _ROWS_PER_RECORD):
        store(roomy, row, load(log, oldest * _ROWS_PER_RECORD + row))
    for lane in range(LANES):
        first_records[lane] -= oldest
    return roomy, records - oldest


@compiled_no_alloc
def _report(
    lanes: Words,
    games: _Games,
    facts: tuple[Words, int, Numbers, Words, int],
    codes: tuple[NDArray[np.uint16], int, Numbers, Numbers],
    payload: Numbers,
    report: Report,
) -> None:
    """Report the games of `lanes[0]`, of which those of `lanes[1]` were cut."""
    (rows, first_signal, points, depth, depth_limit), (log, records, meanings, ends_a_step) = facts, codes
    roles, stride, sums = points.shape[1], _ROWS_PER_RECORD * _CODES_PER_ROW, report.code_sums
    for word in range(WORDS):
        left = lanes[0, word]
        while left:
            bit = np.uint64(lowest_bit(left))
            left &= left - np.uint64(1)
            lane = np.uint64(64 * word) + bit
            state, number = np.uint64(games.state[lane]), np.uint64(games.number[lane])
            has_ended = not lanes[1, word] >> bit & np.uint64(1)
            report.cut[state] += not has_ended
            payload[0] = 1
            for role in range(roles):
                goal = 0
                for signal in range(len(points) * has_ended):
                    is_set = np.int64(rows[np.uint64(first_signal + signal), word] >> bit & np.uint64(1))
                    goal += is_set * points[signal, role]
                payload[1 + role] = goal
                report.goal_sums[state, role] += goal
            if report.ended.shape[1]:
                length = depth_limit
                for place in range(len(depth)):
                    length -= np.int64(depth[place, word] >> bit & np.uint64(1)) << place
                report.lengths[state, number], report.ended[state, number] = length, has_ended
                for role in range(roles):
                    report.goals[state, number, role] = payload[1 + role]

            slot = np.int64(
                lane % np.uint64(CODE_BITS) * np.uint64(_CODES_PER_ROW) + lane // np.uint64(CODE_BITS)
            )
            first, last = games.first_record[lane] * stride + slot, records * stride
            if has_ended and len(sums):
                table = np.int64(state) * sums.shape[1] * sums.shape[2] if len(sums) > 1 else 0
                for part in range(0, sums.shape[2], 4):
                    at = first
                    while at < last:
                        add_four(sums, table + part + log[np.uint64(at)] * sums.shape[2], payload, part)
                        at += stride
            step = 0
            while first < last and step < report.moves.shape[2]:
                code = log[np.uint64(first)]
                for role in range(roles):
                    if meanings[code, role] != NO_MOVE:
                        report.moves[state, number, step, role] = meanings[code, role]
                step += ends_a_step[code]
                first += stride
