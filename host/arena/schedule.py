"""Which matches to play next."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from host.arena.plan import ArenaPlan, Fixture
from host.arena.results import Ratings, Result


def lineups(group: Sequence[int], seats: int, round_: int) -> list[tuple[int, ...]]:
    """The group's seatings in one round, which give each player each seat equally often."""
    if seats == 1:
        return [(player,) for player in group]
    # Rotation keeps who follows whom, so even rounds go the other way round.
    order = tuple(group if round_ % 2 else reversed(group))
    filled = (tuple(itertools.islice(itertools.cycle(each), seats)) for each in _rotations(order))
    return sorted({lineup for each in filled for lineup in _rotations(each)})


def _rotations(order: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    return (order[n:] + order[:n] for n in range(len(order)))


class Fixtures:
    """Iterates over the fixtures that have no result yet. Tell it of each new result, to guide its choice."""

    def __init__(self, plan: ArenaPlan, rounds: int, results: Sequence[Result]) -> None:
        self._plan, self._rounds = plan, rounds
        self._ratings = Ratings(len(plan.players), results)
        self._under_way: Counter[tuple[int, int]] = Counter()
        self._played: defaultdict[tuple[int, int], set[Fixture]] = defaultdict(set)
        for result in results:
            self._played[result.fixture.round, result.fixture.game].add(result.fixture)
        self.total = rounds * sum(self._matches_a_round(game.seats) for game in plan.games)
        self.played_before = sum(result.fixture.round <= rounds for result in results)

    def __iter__(self) -> Iterator[Fixture]:
        for round_ in range(1, self._rounds + 1):
            for index, game in enumerate(self._plan.games):
                played = self._played.get((round_, index), set())
                for group in self._groups(game.seats, played):
                    due = (Fixture(round_, index, each) for each in lineups(group, game.seats, round_))
                    fixtures = [fixture for fixture in due if fixture not in played]
                    self._under_way.update(pair for fixture in fixtures for pair in _pairs(fixture))
                    yield from fixtures

    def learn(self, result: Result) -> None:
        self._ratings.add(result)
        self._under_way.subtract(_pairs(result.fixture))

    def _group_size(self, seats: int) -> int:
        return len(self._plan.players) if seats == 1 else min(seats, len(self._plan.players))

    def _groups(self, seats: int, played: set[Fixture]) -> Iterable[tuple[int, ...]]:
        players, size = len(self._plan.players), self._group_size(seats)
        if self._plan.pairing == "round-robin" or size == players:
            return itertools.combinations(range(players), size)
        if played:  # an interrupted run chose this group, and its seats have yet to rotate
            return [tuple(sorted(min(played).lineup))]
        return [self._ratings.most_informative(size, self._under_way)]

    def _matches_a_round(self, seats: int) -> int:
        size = self._group_size(seats)
        groups = math.comb(len(self._plan.players), size) if self._plan.pairing == "round-robin" else 1
        return groups * len(lineups(range(size), seats, 1))


def _pairs(fixture: Fixture) -> Iterator[tuple[int, int]]:
    return itertools.combinations(sorted(set(fixture.lineup)), 2)
