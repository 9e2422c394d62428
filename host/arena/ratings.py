"""TrueSkill-style ratings, from openskill's Weng-Lin model, and the pairing that would teach them most."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping

from openskill.models import PlackettLuce

from host.arena.results import Result, Showing


class Ratings:
    def __init__(self, players: int, results: Iterable[Result] = ()) -> None:
        self._model = PlackettLuce(tau=0)  # a program's strength does not drift
        self._ratings = [self._model.rating() for _ in range(players)]
        self._solos: defaultdict[tuple[int, int], dict[int, Showing]] = defaultdict(dict)
        # In the plan's order, so that the order in which matches ended does not matter.
        for result in sorted(results, key=lambda result: result.fixture):
            self.add(result)

    def of(self, player: int) -> tuple[float, float]:
        """The estimate of a player's skill, and its standard deviation."""
        return self._ratings[player].mu, self._ratings[player].sigma

    def add(self, result: Result) -> None:
        """Players of a one-seat game are ranked against each other, once all have played it in a round."""
        showings = result.showings
        if len(result.fixture.lineup) == 1:
            occasion = result.fixture.round, result.fixture.game
            self._solos[occasion] |= showings
            is_complete = len(self._solos[occasion]) == len(self._ratings)
            showings = dict(sorted(self._solos.pop(occasion).items())) if is_complete else {}
        if len(showings) > 1:
            teams = [[self._ratings[player]] for player in showings]
            rated = self._model.rate(teams, scores=[showing.merit for showing in showings.values()])
            for player, (rating,) in zip(showings, rated, strict=True):
                self._ratings[player] = rating

    def most_informative(self, size: int, under_way: Mapping[tuple[int, int], int]) -> tuple[int, ...]:
        """The group of `size` players, grown from the best pair, whose match would teach most.

        A pair teaches more the closer its odds and the less sure its ratings. `under_way` counts each pair's
        matches that are already on their way, which will teach some of the same.
        """
        players = range(len(self._ratings))
        worth = {
            pair: self._information(*pair) / (1 + under_way.get(pair, 0))
            for pair in itertools.combinations(players, 2)
        }
        group = list(max(worth, key=worth.__getitem__))
        while len(group) < size:
            others = (player for player in players if player not in group)
            group.append(max(others, key=lambda new: sum(worth[min(new, p), max(new, p)] for p in group)))
        return tuple(sorted(group))

    def _information(self, first: int, second: int) -> float:
        a, b = self._ratings[first], self._ratings[second]
        wins, losses = self._model.predict_win([[a], [b]])
        return wins * losses * (a.sigma**2 + b.sigma**2)
