"""Q-learning by self-play. Each role learns the worth of its own moves."""

import numpy as np

from host.learn.choices import Numbers
from host.learn.model import Flags, Values
from host.learn.self_play import player_seats
from host.learn.tabular.space import Space
from host.learn.tabular.table import Table
from host.scoring import Scale
from propnet.batch import Batch
from propnet.cpu.compiled import compiled

_GAMES_IN_A_ROUND = 2000
_GAMES_FOR_EACH_STATE, _FEWEST_GAMES = 200, 500_000
# The rate is a power of an arm's updates: slow enough to forget early guesses, yet it averages chance out.
_RATE_POWER = -0.6
# Values fade a little towards a draw, so that a quick win is the better one, even where play can loop.
_DISCOUNT = 0.9999


class QLearning:
    def __init__(
        self,
        batch: Batch,
        scale: Scale,
        space: Space,
        earlier: Table | None,
        generator: np.random.Generator,
        games: int,
        depth_limit: int,
    ) -> None:
        self._batch, self._space, self._generator, self.games = batch, space, generator, games
        self._scale, self._depth_limit = scale, depth_limit
        self.enough_games = max(_GAMES_FOR_EACH_STATE * len(space.rows), _FEWEST_GAMES)
        choices = space.choices
        self._values = np.full(len(choices.moves), scale.middle)
        if earlier:
            self._values = earlier.move_values(space.rows, choices, choices.counts > 0, generator)
        # Earlier values count as a share of the earlier games, or else the first update would wipe them.
        self._updates = np.full(len(choices.moves), games // len(choices.moves))
        self._first_child = choices.counts.prod(axis=1).cumsum() - choices.counts.prod(axis=1)

    @property
    def model(self) -> Table:
        return Table.of(self._batch, self._scale, self._space, self._values)

    def learn(self, most_games: float, deadline: float) -> None:
        """Play one round, which is too brief to need the deadline."""
        space, count = self._space, int(min(_GAMES_IN_A_ROUND, most_games))
        _play(
            (space.choices.first, space.choices.counts, self._first_child, space.children),
            space.goals,
            self._scale.middle,
            player_seats(self._batch),
            self._values,
            self._updates,
            count,
            self._depth_limit,
            int(self._generator.integers(2**32)),
        )
        self.games += count


@compiled
def _play(
    space: tuple[Numbers, Numbers, Numbers, Numbers],
    goals: Values,
    draw: float,
    is_player: Flags,
    values: Values,
    updates: Numbers,
    games: int,
    depth_limit: int,
    seed: int,
) -> None:
    """A role learns nothing from a step in which another player strayed, so that it expects best play.

    A game is learnt from its end backwards, so that its result reaches the first move however long it was.
    """
    first, counts, first_child, children = space
    live, roles = counts.shape
    arms, strayed = np.empty((depth_limit, roles), np.int64), np.empty((depth_limit, roles), np.int64)
    reached = np.empty(depth_limit, np.int64)
    np.random.seed(seed)
    for _ in range(games):
        state, steps, randomness = 0, 0, np.random.random()
        while state < live and steps < depth_limit:
            joint = 0
            for role in range(roles):
                low, count = first[state, role], counts[state, role]
                arm = best = _best(values, low, count)
                if count > 1 and (not is_player[role] or np.random.random() < randomness):
                    arm = low + int(np.random.random() * count)
                arms[steps, role], strayed[steps, role] = arm, is_player[role] and arm != best
                joint = joint * count + arm - low
            reached[steps] = state = children[first_child[state] + joint]
            steps += 1
        for step in range(steps - 1, -1, -1):
            state, strays = reached[step], strayed[step].sum()
            for role in range(roles):
                if strays == strayed[step, role]:
                    if state < live:
                        worth = values[_best(values, first[state, role], counts[state, role])]
                        target = draw + _DISCOUNT * (worth - draw)
                    else:
                        target = goals[state - live, role]
                    arm = arms[step, role]
                    updates[arm] += 1
                    values[arm] += updates[arm] ** _RATE_POWER * (target - values[arm])


@compiled
def _best(values: Values, first: int, count: int) -> int:
    best = first
    for arm in range(first + 1, first + count):
        if values[arm] > values[best]:
            best = arm
    return best
