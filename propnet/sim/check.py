"""Hold simulated hardware to the software."""

import random
from dataclasses import dataclass

import numpy as np

from propnet.batch.states import Batch
from propnet.hdl.messages import Job, StepReply, Totals, as_number, as_row, initial_state
from propnet.playouts import PLAYOUT_STEPS
from propnet.sim.bench import Bench, MismatchError
from propnet.sim.model import CoreModel
from propnet.support.bits import Words, to_members, words_for


@dataclass(frozen=True)
class RecordedStep:
    """A state, the joint move that was played in it, and what the software makes of the two."""

    state: int
    does: int
    expected: StepReply


@dataclass(frozen=True)
class Checked:
    steps: int
    playouts: int


def check(bench: Bench, batch: Batch, games: int, choices: random.Random) -> Checked:
    """Compare every step of some random games, and seeded jobs from their first and from random states.

    Raises `MismatchError` at the first difference.
    """
    recorded = [record(batch, choices, PLAYOUT_STEPS) for _ in range(games)]
    positions = [position for game in recorded for position in game]
    check_steps(bench, positions)
    # Enough playouts that every stage starts several, and limits that cut some of them.
    stages, jobs = bench.design.ring.stages, list[Job]()
    for game in recorded:
        state = choices.choice(game).state if jobs else game[0].state
        limit = choices.randint(0, len(game)) if len(jobs) % 3 == 2 else PLAYOUT_STEPS
        jobs.append(Job(state, choices.randint(2 * stages, 4 * stages), choices.getrandbits(32), limit))
    check_jobs(bench, batch, jobs)
    return Checked(len(positions), sum(job.count for job in jobs))


def record(batch: Batch, choices: random.Random, depth_limit: int) -> list[RecordedStep]:
    """One random playout. The last position has no move, so its next state is left at zero."""
    vocabulary, positions = batch.rules.vocabulary, list[RecordedStep]()
    state = initial_state(vocabulary)
    while True:
        rows: Words = as_row(state, len(batch.fluents))[np.newaxis].copy()
        view = batch.view(rows)
        legal, terminal = as_number(view.legal[0]), bool(view.terminal[0])
        goal = as_number(batch.engine.observe(rows)[0, words_for(len(batch.moves)) : -1])
        if terminal or len(positions) == depth_limit:
            return [*positions, RecordedStep(state, 0, StepReply(0, legal, goal, terminal))]
        members = to_members(view.legal[0])
        roles = map(vocabulary.moves_of, range(len(vocabulary.roles)))
        moves = [choices.choice([move for move in members if move in own]) for own in roles]
        following = as_number(batch.advance(rows, np.array([moves]))[0])
        positions.append(
            RecordedStep(state, sum(1 << move for move in moves), StepReply(following, legal, goal, False))
        )
        state = following


def check_steps(bench: Bench, positions: list[RecordedStep]) -> None:
    answers = bench.steps([(position.state, position.does) for position in positions])
    for position, answer in zip(positions, answers, strict=True):
        for port in ("legal", "goal", "terminal", *(["next"] if position.does else [])):
            found, expected = getattr(answer, port), getattr(position.expected, port)
            if found != expected:
                raise MismatchError(
                    f"{bench.design.blueprint.name}: in the state {position.state:#x} with the moves "
                    f"{position.does:#x}, the hardware's `{port}` is {found:#x}, "
                    f"and the software's {expected:#x}"
                )


def check_jobs(bench: Bench, batch: Batch, jobs: list[Job]) -> list[Totals]:
    model = CoreModel(batch, bench.design.ring)
    expectations = [model.play(job) for job in jobs]
    for job, found, expected in zip(jobs, bench.play(jobs), expectations, strict=True):
        if found != expected:
            raise MismatchError(
                f"{bench.design.blueprint.name}: for {job}, the hardware gives {found}, "
                f"and the software {expected}"
            )
    return expectations
