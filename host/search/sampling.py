"""Random games from one `State`, which keep to a clock even where one of them takes seconds."""

import random

from host.search.clock import Clock
from host.search.goals import CUT_GOAL
from propnet import Game, State

_DEPTH_LIMIT = 500


def prepare(game: Game) -> None:
    """Wait until it is settled which engine plays out, and for its loops, so that no clock pays for that."""
    game.playouts(game.initial_state, 1, depth_limit=0)


def play_in_steps(game: Game, state: State, choices: random.Random, clock: Clock) -> list[State] | None:
    """Return the states of one game, which may be cut at the depth limit, or None if the clock ran out."""
    states = [state]
    while not game.is_terminal(state) and len(states) <= _DEPTH_LIMIT:
        if clock.has_run_out():
            return None
        state = game.next_state(state, [choices.choice(game.legal_moves(state, role)) for role in game.roles])
        states.append(state)
    return states


def final_goals(game: Game, last: State) -> tuple[int, ...]:
    """What a playout that stopped in `last` is worth."""
    return game.goals(last) if game.is_terminal(last) else (CUT_GOAL,) * len(game.roles)


def mean_goals(
    game: Game, state: State, count: int, choices: random.Random, clock: Clock
) -> tuple[float, ...] | None:
    """Each role's mean over `count` playouts, or None if the clock ran out."""
    if clock.has_run_out():
        return None
    if game.is_terminal(state):
        return game.goals(state)
    if game.engine != "logic":
        result = game.playouts(state, count, seed=choices.getrandbits(63), depth_limit=_DEPTH_LIMIT)
        cut = result.cut / count
        return tuple(CUT_GOAL if cut == 1 else mean + cut * (CUT_GOAL - mean) for mean in result.mean_goals)
    totals = [0] * len(game.roles)
    for _ in range(count):
        if (states := play_in_steps(game, state, choices, clock)) is None:
            return None
        totals = [total + goal for total, goal in zip(totals, final_goals(game, states[-1]), strict=True)]
    return tuple(total / count for total in totals)
