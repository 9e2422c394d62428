"""Scores with their confidence intervals, and ratings, from a run's results."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from host.arena.plan import ArenaPlan
from host.arena.results import Ratings, Result
from host.scoring import USUAL

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Score:
    """A mean goal. It is a win to have the best goal alone, a draw to share it, and neither to play alone."""

    matches: int
    mean: float
    low: float
    high: float
    wins: int
    draws: int
    losses: int


@dataclass(frozen=True)
class Standing:
    player: str
    rating: float
    deviation: float
    score: Score
    faults: dict[str, int]
    games: dict[str, Score]
    against: dict[str, Score]  # in the matches where that player took part too


@dataclass(frozen=True)
class Standings:
    matches: int
    cut: int
    void: int  # ended by a fault of the rules, and not scored
    players: list[Standing]  # those who have a score, best rated first
    next_pairing: tuple[str, ...]
    """The two players whose match would teach the ratings most; empty if there is no choice."""


def interval(mean: float, count: int) -> tuple[float, float]:
    """Wilson's interval for a mean goal. Goals between 0 and 100 vary less, so for them it errs wide."""
    z = statistics.NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    share, pull = mean / USUAL.high, z * z / count
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    return max(USUAL.high * (centre - reach), 0.0), min(USUAL.high * (centre + reach), float(USUAL.high))


def standings(plan: ArenaPlan, results: Sequence[Result]) -> Standings:
    ratings = Ratings(len(plan.players), results)
    played: defaultdict[int, list[Result]] = defaultdict(list)
    for result in results:
        for player in result.showings:
            played[player].append(result)
    rows = [_standing(plan, player, played[player], ratings) for player in sorted(played)]
    pair = ratings.most_informative(2, {}) if len(plan.players) > 2 else ()
    return Standings(
        matches=len(results),
        cut=sum(result.was_cut for result in results),
        void=sum(not result.showings for result in results),
        players=sorted(rows, key=lambda row: (-row.rating, -row.score.mean)),
        next_pairing=tuple(plan.players[player] for player in pair),
    )


def _standing(plan: ArenaPlan, player: int, results: list[Result], ratings: Ratings) -> Standing:
    by_game: defaultdict[int, list[Result]] = defaultdict(list)
    by_opponent: defaultdict[int, list[Result]] = defaultdict(list)
    for result in results:
        by_game[result.fixture.game].append(result)
        for opponent in result.showings.keys() - {player}:
            by_opponent[opponent].append(result)
    return Standing(
        plan.players[player],
        *ratings.of(player),
        score=_score(player, results),
        faults=dict(Counter(kind for result in results for kind in result.showings[player].faults)),
        games={plan.games[game].name: _score(player, by_game[game]) for game in sorted(by_game)},
        against={plan.players[other]: _score(player, by_opponent[other]) for other in sorted(by_opponent)},
    )


def _score(player: int, results: list[Result]) -> Score:
    mean = statistics.fmean(result.showings[player].score for result in results)
    leads = [
        result.showings[player].merit - max(each.merit for n, each in result.showings.items() if n != player)
        for result in results
        if len(result.showings) > 1
    ]
    wins, losses = sum(lead > 0 for lead in leads), sum(lead < 0 for lead in leads)
    return Score(len(results), mean, *interval(mean, len(results)), wins, len(leads) - wins - losses, losses)
