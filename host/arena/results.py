"""What a match counts for, and the Bradley-Terry ratings that are fitted to all results at once."""

import functools
import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import choix
import numpy as np
from numpy.typing import NDArray

from host.arena.plan import ArenaPlan, Fixture
from host.players.conduct import FaultKind
from host.players.record import Record
from host.scoring import USUAL, Scale
from propnet.gdl.goals import goal_range
from propnet.gdl.reading import sheet_of


@dataclass(frozen=True)
class Showing:
    """One player's part in one match. A player with several seats gets their mean."""

    score: float  # the goal, on a scale from 0 to 100 whatever the game's own
    faults: tuple[FaultKind, ...]

    @property
    def merit(self) -> float:
        """What ranks it: a forfeit comes below every score."""
        return -1 if self.faults else self.score


@dataclass(frozen=True)
class Result:
    fixture: Fixture
    showings: dict[int, Showing]  # by player; empty if a fault of the rules ended the match
    was_cut: bool

    @classmethod
    def of(cls, plan: ArenaPlan, record: Record) -> Self:
        """Raises ValueError for a record that is not of this plan."""
        game = [game.name for game in plan.games].index(record.game)
        seated = {n: plan.players.index(name) for n, name in enumerate(record.players) if name is not None}
        if record.round is None or len(seated) != plan.games[game].seats:
            raise ValueError(record.game)
        fixture = Fixture(record.round, game, tuple(seated.values()))
        if record.error is not None:
            return cls(fixture, {}, was_cut=False)
        scale = _scale_of(record.game, record.rules)
        low, span = scale.nominal.low, scale.nominal.span
        goals = [
            (goal - low) * USUAL.span / span for goal in record.goals or [scale.middle] * len(record.roles)
        ]
        showings = {}
        for player in sorted(set(fixture.lineup)):
            roles = [role for role, taker in seated.items() if taker == player]
            faults = tuple(fault.kind for fault in record.faults if record.roles.index(fault.role) in roles)
            showings[player] = Showing(0 if faults else statistics.fmean(goals[n] for n in roles), faults)
        return cls(fixture, showings, was_cut=record.goals is None)


@functools.lru_cache(64)
def _scale_of(name: str, rules: str) -> Scale:
    return Scale(*goal_range(sheet_of(name, rules)))


_MEAN = 25
_POINTS_PER_LOG_ODDS = 25 / 3 / math.sqrt(2)  # which gives a new player TrueSkill's deviation, a third of 25
_DECIMALS = 4  # the fit's rounding errors depend on the order of the players, and lie far below this


class Ratings:
    """A match counts as a duel between each two of its players, and a tie as half a win for both."""

    def __init__(self, players: int, results: Iterable[Result] = ()) -> None:
        self._players = players
        # Each starts with a win and a loss against an imaginary player, or an unbeaten one has no rating.
        self._wins = np.pad(np.zeros((players, players)), (0, 1), constant_values=1)
        self._wins[-1, -1] = 0
        self._solos: defaultdict[tuple[int, int], dict[int, Showing]] = defaultdict(dict)
        for result in results:
            self.add(result)

    def of(self, player: int) -> tuple[float, float]:
        """The estimate of a player's skill against the field, and its standard deviation."""
        skills, covariance = self._fit
        skill, deviation = float(skills[player]), math.sqrt(max(covariance[player, player], 0))
        return round(_MEAN + _POINTS_PER_LOG_ODDS * skill, _DECIMALS), round(
            _POINTS_PER_LOG_ODDS * deviation, _DECIMALS
        )

    def add(self, result: Result) -> None:
        """Players of a one-seat game meet all who play it in the same round."""
        is_solo = len(result.fixture.lineup) == 1
        rivals = self._solos[result.fixture.round, result.fixture.game] if is_solo else {}
        # The duels of one match are far from independent, so together they count as one for each player.
        weight = 1 / max((self._players if is_solo else len(result.showings)) - 1, 1)
        for player, showing in result.showings.items():
            for rival, other in rivals.items():
                share = 0.5 if showing.merit == other.merit else float(showing.merit > other.merit)
                self._wins[player, rival] += weight * share
                self._wins[rival, player] += weight * (1 - share)
            rivals[player] = showing
        vars(self).pop("_fit", None)

    def most_informative(self, size: int, under_way: Mapping[tuple[int, int], int]) -> tuple[int, ...]:
        """The group of `size` players, grown from the best pair, whose match would teach most.

        A pair teaches more the closer its odds and the less sure its ratings. `under_way` counts each pair's
        matches that are already on their way, which will teach some of the same.
        """
        players = range(self._players)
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
        skills, covariance = self._fit
        odds = math.exp(-abs(skills[first] - skills[second]))
        variance = covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]
        return round(float(odds / (1 + odds) ** 2 * variance), 12)

    @functools.cached_property
    def _fit(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each player's log-odds against the mean of all, and their covariance, from the curvature."""
        skills = choix.ilsr_pairwise_dense(self._wins, max_iter=100_000, tol=1e-10)
        chances = 1 / (1 + np.exp(skills - skills[:, np.newaxis]))
        information = (self._wins + self._wins.T) * chances * chances.T
        covariance = np.linalg.inv((np.diag(information.sum(axis=1)) - information)[:-1, :-1])
        centring = np.eye(self._players) - 1 / self._players
        return centring @ skills[:-1], centring @ covariance @ centring
