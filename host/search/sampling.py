"""Random games from one `State`, which keep to a clock even where one of them takes seconds."""

import random

from host.scoring import Horizon, Scale
from propnet import Game, State
from propnet.playouts import DEPTH_LIMIT
from propnet.support.deadline import Deadline


def random_game(
    game: Game, state: State, choices: random.Random, steps: int, deadline: Deadline
) -> list[State]:
    """The states of one game, cut after `steps`. Raises `OutOfTimeError` at the deadline."""
    states = [state]
    while len(states) <= steps and not game.is_terminal(state):
        deadline.check()
        state = game.next_state(state, [choices.choice(game.legal_moves(state, role)) for role in game.roles])
        states.append(state)
    return states


class Sampler:
    """One player's playouts, none longer than `depth_limit`."""

    def __init__(self, game: Game, choices: random.Random, depth_limit: int = DEPTH_LIMIT) -> None:
        game.prepare()
        self.game, self.random = game, choices
        self.scale, self.horizon = Scale.of(game), Horizon(depth_limit)

    def mean_goals(self, state: State, count: int, deadline: Deadline) -> tuple[float, ...]:
        """Each role's mean over `count` playouts. Raises `OutOfTimeError` at the deadline."""
        game, middle = self.game, self.scale.middle
        deadline.check()
        if game.is_terminal(state):
            return game.goals(state)
        if game.engine != "logic":
            seed = self.random.getrandbits(63)
            result = self.horizon.play(
                lambda steps: game.playouts(state, count, seed=seed, depth_limit=steps)
            )
            cut = result.cut / count
            return tuple(middle if cut == 1 else mean + cut * (middle - mean) for mean in result.mean_goals)
        goals = [self._play_out(state, deadline) for _ in range(count)]
        return tuple(sum(own) / count for own in zip(*goals, strict=True))

    def _play_out(self, state: State, deadline: Deadline) -> tuple[float, ...]:
        game, horizon, steps = self.game, self.horizon, self.horizon.steps
        state = random_game(game, state, self.random, steps, deadline)[-1]
        if not game.is_terminal(state) and horizon.should_retry(steps, 1, 1):
            state = random_game(game, state, self.random, horizon.limit - steps, deadline)[-1]
            horizon.retried(1, 1, not game.is_terminal(state))
        horizon.count(1, not game.is_terminal(state))
        return game.goals(state) if game.is_terminal(state) else (self.scale.middle,) * len(game.roles)
