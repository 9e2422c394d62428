"""The log of a steered playout's moves, and the two ways to read it.

A *record* holds one code for each lane. To describe each game, a lane's codes are read when its game ends.
Totals need less: the log is read backwards, a record at a time, with each lane's coming outcome beside its
code, and every such pair is counted. That touches far less memory.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from propnet.cpu.lower.program import LANES, WORDS
from propnet.cpu.lower.steered import CODE_BITS, NO_MOVE
from propnet.cpu.runtime.driver import blend, lane_of, nonzero
from propnet.cpu.runtime.interpreter import transpose
from propnet.cpu.runtime.lanes import Lanes, any_lane, load, short_at, splat, store
from propnet.support.bits import Flags, Numbers, Words
from propnet.support.loops import compiled, compiled_no_alloc, inlined_no_alloc, lowest_bit

# For totals, a record has the code's bits, then ENDED and the signals of the games that were scored just
# after it, and last those games' lanes. The odd row also spreads a lane's codes over the cache.
RECORD_ROWS = CODE_BITS + 1
_SCORED = CODE_BITS
FIRST_RECORDS = 256
_ONE = np.uint64(1)


class Report(NamedTuple):
    """What was not asked for is empty. A game that is cut has no goals, and is left out of the sums."""

    tallies: Numbers  # for each state: how often each signal was set, then how many games were cut
    goals: Numbers  # for each state, game and role
    lengths: Numbers  # for each state and game
    ended: Flags
    moves: NDArray[np.int32]  # for each state, game, step and role
    # For each state, or once for all; and for each code: how often it was played, and each role's goals.
    code_sums: Numbers
    pairs: Numbers  # the count of each outcome and code, if totals are read that way


class Games(NamedTuple):
    """What each lane is playing."""

    state: Numbers
    number: Numbers  # among that state's games
    first_record: Numbers
    started: Numbers  # for each state


@compiled_no_alloc
def write(log: Words, record: int, rows: Words, first_code: int, pair_shift: int) -> None:
    """`pair_shift` is the width of a code if the log is for totals, and otherwise zero."""
    first = record * RECORD_ROWS
    for bit in range(pair_shift or CODE_BITS):
        store(log, first + bit, load(rows, first_code + bit))
    store(log, first + _SCORED, splat(0))
    if not pair_shift:
        transpose(log, first, CODE_BITS)


@compiled
def with_room(
    log: Words, records: int, playing: Words, games: Games, pair_shift: int, pairs: Numbers
) -> tuple[Words, int]:
    """Drop the records that the lanes of `playing[0]` have no moves in. Grow if the rest fill over half."""
    oldest = records
    if pair_shift:
        oldest = _count_pairs(
            log, records, playing, pair_shift, np.zeros((2 * CODE_BITS, WORDS), np.uint64), pairs
        )
    else:
        for lane in range(LANES):
            oldest = min(oldest, games.first_record[lane] if lane_of(playing, 0, lane) else oldest)
        for lane in range(LANES):
            games.first_record[lane] -= oldest
    roomy = log if 2 * oldest >= records else np.empty((2 * len(log), WORDS), np.uint64)
    for row in range((records - oldest) * RECORD_ROWS):
        store(roomy, row, load(log, oldest * RECORD_ROWS + row))
    return roomy, records - oldest


# Totals


@inlined_no_alloc
def note_outcomes(log: Words, record: int, shift: int, scored: Lanes, ended: Lanes, signals: Words) -> None:
    first = record * RECORD_ROWS
    store(log, first + _SCORED, scored)
    store(log, first + shift, ended)
    for signal in range(len(signals)):
        store(log, first + shift + 1 + signal, ended & load(signals, signal))


@compiled_no_alloc
def _count_pairs(log: Words, records: int, playing: Words, shift: int, room: Words, pairs: Numbers) -> int:
    """Count those of the first records, where every game's outcome is known. Return how many they are."""
    unknown, oldest, outcome, width = load(playing, 0), records, CODE_BITS, lowest_bit(np.uint64(len(pairs)))
    for record in range(records - 1, -1, -1):
        unknown &= ~load(log, record * RECORD_ROWS + _SCORED)
        if any_lane(unknown & nonzero(log, record * RECORD_ROWS, shift)):
            oldest = record
    for record in range(records - 1, -1, -1):
        first = record * RECORD_ROWS
        scored = load(log, first + _SCORED)
        if any_lane(scored):
            for bit in range(shift, width):
                blend(room, outcome + bit, scored, load(log, first + bit))
        if record < oldest:
            for bit in range(CODE_BITS):
                store(room, bit, load(log, first + bit) if bit < shift else load(room, outcome + bit))
            transpose(room, 0, CODE_BITS)
            for lane in range(LANES):
                pairs[np.uint64(short_at(room, lane))] += 1
    return oldest


# Each game


@compiled_no_alloc
def enrol(lanes: Words, games: Games, records: int) -> None:
    """Give each lane of `lanes[0]` the next game of its state."""
    for word in range(WORDS):
        left = lanes[0, word]
        while left:
            lane = 64 * word + lowest_bit(left)
            left &= left - _ONE
            games.number[lane], games.first_record[lane] = games.started[games.state[lane]], records
            games.started[games.state[lane]] += 1


@compiled_no_alloc
def describe(
    lanes: Words,
    games: Games,
    scores: tuple[Words, Numbers, Numbers],
    steps_left: tuple[Words, int],
    codes: tuple[Words, int, Numbers, Numbers],
    report: Report,
) -> None:
    """Report each game of `lanes[0]`, of which those of `lanes[1]` have ended."""
    (signals, points, goals), (depth, depth_limit), (log, records, meanings, ends_a_step) = (
        scores,
        steps_left,
        codes,
    )
    for word in range(WORDS):
        left = lanes[0, word]
        while left:
            lane = 64 * word + lowest_bit(left)
            left &= left - _ONE
            state, number, has_ended = games.state[lane], games.number[lane], lane_of(lanes, 1, lane)
            for role in range(len(goals)):
                goals[role] = 0
            for signal in range(len(signals) * has_ended):
                for role in range(len(goals) * lane_of(signals, signal, lane)):
                    goals[role] += points[signal, role]
            if report.ended.shape[1]:
                length = depth_limit
                for place in range(len(depth)):
                    length -= lane_of(depth, place, lane) << place
                report.lengths[state, number], report.ended[state, number] = length, has_ended
                for role in range(len(goals)):
                    report.goals[state, number, role] = goals[role]

            # Transposing a record has left a lane's code in the row that the lane's lowest four bits name.
            slot, step = lane % CODE_BITS * (LANES // CODE_BITS) + lane // CODE_BITS, 0
            table = min(state, len(report.code_sums) - 1) if has_ended else -1
            for record in range(games.first_record[lane], records):
                code = np.uint64(short_at(log, record * RECORD_ROWS * (LANES // CODE_BITS) + slot))
                if code == 0:
                    continue
                if table >= 0:
                    report.code_sums[np.uint64(table), code, 0] += 1
                    for role in range(len(goals)):
                        report.code_sums[np.uint64(table), code, np.uint64(1 + role)] += goals[role]
                if step < report.moves.shape[2]:
                    for role in range(len(goals)):
                        if meanings[code, role] != NO_MOVE:
                            report.moves[state, number, step, role] = meanings[code, role]
                    step += ends_a_step[code]
