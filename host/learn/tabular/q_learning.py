"""Q-learning by self-play. Each role learns the worth of its own moves."""

import numpy as np

from host.learn.choices import Numbers
from host.learn.model import UNKNOWN, Flags, Values
from host.learn.self_play import DEPTH_LIMIT, player_seats
from host.learn.tabular.space import Space
from host.learn.tabular.table import Table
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
        self, batch: Batch, space: Space, earlier: Table | None, generator: np.random.Generator, games: int
    ) -> None:
        self._batch, self._space, self._generator, self.games = batch, space, generator, games
        self.enough_games = max(_GAMES_FOR_EACH_STATE * len(space.rows), _FEWEST_GAMES)
        choices = space.choices
        self._values = np.full(len(choices.moves), UNKNOWN)
        if earlier:
            self._values = earlier.move_values(space.rows, choices, choices.counts > 0, generator)
        # Earlier values count as a share of the earlier games, or else the first update would wipe them.
        self._updates = np.full(len(choices.moves), games // len(choices.moves))
        self._first_child = choices.counts.prod(axis=1).cumsum() - choices.counts.prod(axis=1)

    @property
    def model(self) -> Table:
        return Table.of(self._batch, self._space, self._values)

    def learn(self, most_games: float, deadline: float) -> None:
        """Play one round, which is too brief to need the deadline."""
        space, count = self._space, int(min(_GAMES_IN_A_ROUND, most_games))
        _play(
            (space.choices.first, space.choices.counts, self._first_child, space.children),
            space.goals,
            player_seats(self._batch),
            self._values,
            self._updates,
            count,
            int(self._generator.integers(2**32)),
        )
        self.games += count


@compiled
def _play(
    space: tuple[Numbers, Numbers, Numbers, Numbers],
    goals: Values,
    is_player: Flags,
    values: Values,
    updates: Numbers,
    games: int,
    seed: int,
) -> None:
    """A role learns nothing from a step in which another player strayed, so that it expects best play."""
    first, counts, first_child, children = space
    live, roles = counts.shape
    arms, strayed = np.empty(roles, np.int64), np.empty(roles, np.int64)
    np.random.seed(seed)
    for _ in range(games):
        state, randomness = 0, np.random.random()
        for _ in range(DEPTH_LIMIT):
            joint = strays = 0
            for role in range(roles):
                low, count = first[state, role], counts[state, role]
                arms[role] = best = _best(values, low, count)
                if count > 1 and (not is_player[role] or np.random.random() < randomness):
                    arms[role] = low + int(np.random.random() * count)
                strayed[role] = is_player[role] and arms[role] != best
                joint, strays = joint * count + arms[role] - low, strays + strayed[role]
            state = children[first_child[state] + joint]
            for role in range(roles):
                if strays == strayed[role]:
                    if state < live:
                        worth = values[_best(values, first[state, role], counts[state, role])]
                        target = UNKNOWN + _DISCOUNT * (worth - UNKNOWN)
                    else:
                        target = goals[state - live, role]
                    updates[arms[role]] += 1
                    values[arms[role]] += updates[arms[role]] ** _RATE_POWER * (target - values[arms[role]])
            if state >= live:
                break


@compiled
def _best(values: Values, first: int, count: int) -> int:
    best = first
    for arm in range(first + 1, first + count):
        if values[arm] > values[best]:
            best = arm
    return best
