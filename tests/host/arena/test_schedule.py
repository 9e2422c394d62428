"""Schedules and standings, on results that are made up."""

import itertools
import math
import random
from collections import Counter

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from host.arena.plan import ArenaPlan, Fixture, PlannedGame
from host.arena.results import Result, Showing
from host.arena.schedule import Fixtures
from host.arena.standings import interval, standings
from host.players.conduct import Clocks


def planned(players, seats=(2,), pairing="round-robin"):
    games = tuple(PlannedGame.of(f"game{n}", "", each) for n, each in enumerate(seats))
    names = tuple("abcdefgh"[:players])
    return ArenaPlan(
        games=games, players=names, pairing=pairing, clocks=Clocks(), seed=0, depth_limit=9, engine="auto"
    )


def result(fixture, goals):
    return Result(fixture, {p: Showing(goals[p], ()) for p in sorted(set(fixture.lineup))}, was_cut=False)


def played(schedule, goals_of, limit=None):
    results = []
    for fixture in itertools.islice(schedule, limit):
        results.append(result(fixture, goals_of(fixture)))
        schedule.learn(results[-1])
    return results


def by_number(fixture):
    return range(0, 100, 10)


plans = st.builds(
    planned,
    st.integers(2, 5),
    st.lists(st.integers(1, 4), min_size=1, max_size=2),
    st.sampled_from(["round-robin", "informative"]),
)


@given(plans, st.integers(1, 3), st.data())
def test_an_interrupted_run_plays_each_match_once_and_each_player_has_each_seat_as_often(plan, rounds, data):
    schedule = Fixtures(plan, rounds, [])
    begun = played(schedule, by_number, data.draw(st.integers(0, schedule.total)))
    kept = [each for each in begun if data.draw(st.booleans())]
    fixtures = [each.fixture for each in kept + played(Fixtures(plan, rounds, kept), by_number)]
    assert (
        len(fixtures) == len(set(fixtures)) == len({each.seed(plan) for each in fixtures}) == schedule.total
    )
    taken = Counter((each.game, player, seat) for each in fixtures for seat, player in enumerate(each.lineup))
    for (game, player, _), count in taken.items():
        assert {taken[game, player, seat] for seat in range(plan.games[game].seats)} == {count}


def test_two_rounds_of_three_players_have_every_order_of_play():
    assert sorted(each.lineup for each in Fixtures(planned(3, [3]), 2, [])) == [
        *itertools.permutations(range(3))
    ]


def duel(skills, seed):
    chance = random.Random(seed)

    def goals(fixture):
        (winner,) = chance.choices(fixture.lineup, [skills[player] for player in fixture.lineup])
        return [100 * (player == winner) for player in range(len(skills))]

    return goals


def test_ratings_find_the_order_of_strength_whatever_the_order_of_results():
    plan = planned(4)
    results = played(Fixtures(plan, 40, []), duel([4, 64, 1, 16], seed=1))
    assert [row.player for row in standings(plan, results).players] == ["b", "d", "a", "c"]
    assert standings(plan, results[::-1]) == standings(plan, results)


def test_informative_pairing_spends_its_matches_on_close_rivals():
    plan = planned(4, pairing="informative")
    results = played(Fixtures(plan, 100, []), duel([1, 1000, 1, 1000], seed=1))
    met = Counter(tuple(sorted(each.fixture.lineup)) for each in results)
    assert met[0, 2] + met[1, 3] > len(results) / 2, "a round robin would give them a third"
    assert {row.player for row in standings(plan, results).players[:2]} == {"b", "d"}


def test_players_of_a_puzzle_are_rated_against_each_other():
    plan = planned(3, [1])
    table = standings(plan, played(Fixtures(plan, 3, []), lambda fixture: [20, 90, 20]))
    assert [(row.player, row.score.mean) for row in table.players] == [("b", 90), ("a", 20), ("c", 20)]
    assert table.players[0].rating > 25 > table.players[1].rating == pytest.approx(table.players[2].rating)


def test_wins_draws_and_losses_are_counted_against_each_opponent():
    goals = {(0, 1): [100, 0, 0], (1, 0): [50, 50, 0], (0, 2): [30, 0, 70]}
    results = [result(Fixture(1, 0, lineup), each) for lineup, each in goals.items()]
    (a,) = (row for row in standings(planned(3), results).players if row.player == "a")
    assert (a.score.mean, a.score.wins, a.score.draws, a.score.losses) == (60, 1, 1, 1)
    assert {name: score.mean for name, score in a.against.items()} == {"b": 75, "c": 30}


@pytest.mark.parametrize(("wins", "count"), [(0, 1), (10, 10), (3, 7), (80, 100)])
def test_the_interval_is_wilsons(wins, count):
    expected = stats.binomtest(wins, count).proportion_ci(0.95, "wilson")
    assert interval(100 * wins / count, count) == pytest.approx([100 * each for each in expected], abs=1e-9)


def ratings(plan, results):
    return {row.player: (row.rating, row.deviation) for row in standings(plan, results).players}


@given(st.integers(2, 5), st.lists(st.integers(1, 4), min_size=1, max_size=3), st.randoms())
def test_no_order_of_results_games_or_players_changes_a_rating(players, seats, chance):
    plan = planned(players, seats)
    every = played(Fixtures(plan, 2, []), lambda _: [chance.choice([0, 50, 100]) for _ in range(players)])
    results = [each for each in every if chance.random() < 0.8]
    place, game = chance.sample(range(players), players), chance.sample(range(len(seats)), len(seats))
    shuffled = msgspec.structs.replace(
        plan,
        players=tuple(plan.players[place.index(n)] for n in range(players)),
        games=tuple(plan.games[game.index(n)] for n in range(len(seats))),
    )
    moved = [
        Result(
            Fixture(
                3 - each.fixture.round, game[each.fixture.game], tuple(place[n] for n in each.fixture.lineup)
            ),
            {place[n]: showing for n, showing in each.showings.items()},
            was_cut=False,
        )
        for each in chance.sample(results, len(results))
    ]
    assert ratings(shuffled, moved) == ratings(plan, results)


def test_equal_records_get_equal_ratings():
    plan = planned(4)
    results = played(
        Fixtures(plan, 5, []), lambda fixture: [100 * (n == fixture.lineup[0]) for n in range(4)]
    )
    assert {rating for rating, _ in ratings(plan, results).values()} == {25}


def test_the_better_record_is_rated_higher_whenever_its_wins_came():
    results = [result(Fixture(n, 0, (0, 1)), [100, 0] if n <= 30 else [0, 100]) for n in range(1, 51)]
    (high, deviation), (low, _) = (ratings(planned(2), results)[name] for name in "ab")
    # The log-odds of 30 to 20 and their standard error, but for the slight pull of the prior.
    points = 25 / 3 / 2**0.5
    assert high - low == pytest.approx(points * math.log(30 / 20), rel=0.03)
    assert 2 * deviation == pytest.approx(points * (1 / 30 + 1 / 20) ** 0.5, rel=0.03)


def test_a_ladder_of_unbeaten_players_is_rated():
    results = [result(Fixture(n, 0, (p, p + 1)), range(0, 80, 10)) for p in range(7) for n in range(1000)]
    assert list(ratings(planned(8), results)) == list("hgfedcba")
