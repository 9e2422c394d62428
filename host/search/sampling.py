"""Random games from one `State`, which keep to a clock even where one of them takes seconds."""

import random

from host.scoring import Horizon, Scale
from host.search.clock import Clock
from propnet import Game, State


def prepare(game: Game) -> None:
    """Wait until it is settled which engine plays out, and for its loops, so that no clock pays for that."""
    game.playouts(game.initial_state, 1, depth_limit=0)


class Sampler:
    """One player's playouts, none longer than `depth_limit`."""

    def __init__(self, game: Game, choices: random.Random, depth_limit: int) -> None:
        self.game, self.random = game, choices
        self.scale, self.horizon = Scale.of(game), Horizon(depth_limit)

    def play_in_steps(self, state: State, clock: Clock) -> list[State] | None:
        """Return the states of one game, which may be cut, or None if the clock ran out."""
        game, horizon, states = self.game, self.horizon, [state]
        steps = first_try = horizon.steps
        while not game.is_terminal(state):
            if len(states) > steps:
                if not horizon.should_retry(steps, 1, 1):
                    break
                steps = horizon.limit
            if clock.has_run_out():
                return None
            moves = [self.random.choice(game.legal_moves(state, role)) for role in game.roles]
            states.append(state := game.next_state(state, moves))
        cut = int(not game.is_terminal(state))
        if steps > first_try:
            horizon.retried(1, 1, cut)
        horizon.count(1, cut)
        return states

    def final_goals(self, last: State) -> tuple[float, ...]:
        """What a playout that stopped in `last` is worth."""
        game = self.game
        return game.goals(last) if game.is_terminal(last) else (self.scale.middle,) * len(game.roles)

    def mean_goals(self, state: State, count: int, clock: Clock) -> tuple[float, ...] | None:
        """Each role's mean over `count` playouts, or None if the clock ran out."""
        game, middle = self.game, self.scale.middle
        if clock.has_run_out():
            return None
        if game.is_terminal(state):
            return game.goals(state)
        if game.engine != "logic":
            seed = self.random.getrandbits(63)
            result = self.horizon.play(
                lambda steps: game.playouts(state, count, seed=seed, depth_limit=steps)
            )
            cut = result.cut / count
            return tuple(middle if cut == 1 else mean + cut * (middle - mean) for mean in result.mean_goals)
        totals = [0.0] * len(game.roles)
        for _ in range(count):
            if (states := self.play_in_steps(state, clock)) is None:
                return None
            totals = [total + goal for total, goal in zip(totals, self.final_goals(states[-1]), strict=True)]
        return tuple(total / count for total in totals)
