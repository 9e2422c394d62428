"""The intervals, and the matches that they are made from."""

import functools
import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import propnet
from host.scoring import USUAL
from host.study.matches import Matches, Part, play, play_and_sample, play_one
from host.study.outcomes import Scoring, estimate
from host.study.plan import PARTS, StudyPlan, rungs
from host.study.players import search, try_each_move
from propnet.support.deadline import Deadline, OutOfTimeError

# Of uniformly random play: the first player's wins, the second's, and draws.
TIC_TAC_TOE_ODDS = (737 / 1260, 121 / 420, 8 / 63)


def part(seed=0, seconds=None, depth_limit=500):
    return Part(depth_limit, np.random.default_rng(seed), Deadline(seconds), lambda done: None)


def searching(game, playouts, count, own):
    return functools.partial(search, game, np.tile(playouts, (count, 1)), own)


@given(st.integers(0, 300), st.integers(0, 300))
def test_the_interval_of_a_share_is_clopper_and_pearsons(hits, misses):
    misses += not hits
    found, exact = estimate([1] * hits + [0] * misses), stats.binomtest(hits, hits + misses).proportion_ci()
    assert (found.low, found.high) == pytest.approx((exact.low, exact.high), abs=1e-7)


@given(st.lists(st.integers(0, 100), min_size=1, max_size=50))
def test_an_interval_holds_its_mean_and_is_never_a_point(goals):
    found = estimate(goals, 0, 100)
    assert 0 <= found.low <= found.value <= found.high <= 100
    assert found.high - found.low > 1


@pytest.mark.parametrize("count", [5, 30])
def test_intervals_of_mean_scores_cover_the_truth_as_often_as_they_claim(count):
    scores = np.array([0, 50, 100])
    samples = np.array([(a, b, count - a - b) for a in range(count + 1) for b in range(count + 1 - a)])
    found = [estimate(scores.repeat(sample), 0, 100) for sample in samples]
    lows, highs = np.array([(each.low, each.high) for each in found]).T
    for weights in itertools.product((0.02, 0.2, 1, 5), repeat=3):
        chances = np.array(weights) / sum(weights)
        covers = (lows <= chances @ scores) & (chances @ scores <= highs)
        assert stats.multinomial.pmf(samples, count, chances)[covers].sum() >= 0.95


def test_intervals_cover_the_exact_odds_of_tic_tac_toe_from_seed_to_seed(bundled):
    game, covered = bundled("tic_tac_toe"), np.zeros(3)
    for seed in range(100):
        level = Scoring(list(game.roles), True, USUAL, 100).level(play(game, [500], part(seed))[0], 0)
        shares = [outcome.share for outcome in level.outcomes]
        covered += [
            each.low <= odds <= each.high for each, odds in zip(shares, TIC_TAC_TOE_ODDS, strict=True)
        ]
        assert all(each.high - each.low < 0.1 for each in shares)
    assert covered.min() >= 89  # of an expected 95


@pytest.mark.parametrize("in_lockstep", [True, False])
def test_lengths_and_branching_are_those_of_the_game(bundled, in_lockstep):
    game, own = bundled("tic_tac_toe"), part()
    singly = (play_one(game, own) for _ in range(150))
    matches = play(game, [7, 150], own)[1] if in_lockstep else Matches.joined(list(singly))
    level = Scoring(list(game.roles), True, USUAL, 100).level(matches, 0)
    assert level.branching.by_step == [9, 8, 7, 6, 5, 4, 3, 2, 1]
    assert (level.length.shortest, level.length.longest, level.branching.most) == (5, 9, 9)
    assert level.length.mean == pytest.approx(3203 / 420, abs=0.4)
    assert len(matches.offered) == 20
    assert (matches.lengths[matches.goals[:, 1] == 100] % 2 == 0).all()


def test_a_match_is_sampled_once_in_each_part(bundled):
    game = bundled("tic_tac_toe")
    matches, samples = play_and_sample(game, 30, part())
    for length, rows in zip(matches.lengths, samples, strict=True):
        states = game.packed.unpack(rows)
        assert not any(map(game.is_terminal, states))
        for number, state in enumerate(states):
            step = 9 - max(len(game.legal_moves(state, role)) for role in game.roles)
            assert math.floor(number * length / PARTS) <= step <= (number + 1) * length / PARTS
        marks = [
            {fluent for fluent in game.fluents(each) if fluent.endswith(" x)") and "cell" in fluent}
            for each in states
        ]
        assert all(before <= after for before, after in itertools.pairwise(marks))


@pytest.mark.parametrize("is_skilled", [False, True])
def test_a_player_takes_the_better_move_without_seeing_the_others(is_skilled):
    game = propnet.loads(
        """(role a) (role b) (role random) (<= (legal ?r heads) (role ?r)) (<= (legal ?r tails) (role ?r))
        (legal a resign) (<= (next (did ?r ?m)) (does ?r ?m)) (<= terminal (true (did a ?m)))
        (<= (guessed ?r) (true (did ?r ?m)) (true (did random ?m))) (goal random 0)
        (<= (goal ?r 100) (guessed ?r) (distinct ?r random))
        (<= (goal ?r 0) (role ?r) (not (guessed ?r)))""",
        engine="interpreter",
    )
    own = part()
    policy = (
        searching(game, [512, 512], 1000, own) if is_skilled else functools.partial(try_each_move, game, own)
    )
    assert play(game, [1000], own, policy)[0].goals.mean(axis=0) == pytest.approx([50, 50], abs=6)
    assert play(game, [1000], part())[0].goals.mean(axis=0) == pytest.approx([33, 50], abs=6)


def test_matches_that_the_clock_stops_are_not_counted(bundled):
    with pytest.raises(OutOfTimeError):
        play(bundled("tic_tac_toe"), [10], part(seconds=0))
    with pytest.raises(OutOfTimeError):
        play_one(bundled("tic_tac_toe"), part(seconds=0))


def test_ties_for_first_place_are_told_apart():
    goals = np.array([[100, 0, 0], [60, 60, 0], [50, 50, 50], [0, 0, 0]])
    matches = Matches(goals, np.array([True, True, True, False]), np.ones(4, int), np.ones(1), 1, frozenset())
    level = Scoring(["a", "b", "c"], True, USUAL, 100).level(matches, 0)
    assert [(each.kind, "".join(each.winners), each.matches) for each in level.outcomes] == [
        ("win", "a", 1),
        ("win", "b", 0),
        ("win", "c", 0),
        ("win", "ab", 1),
        ("draw", "", 1),
        ("unfinished", "", 1),
    ]
    assert level.mean_goals["a"].value == 70


@given(
    st.integers(1, 7), st.floats(1, 500), st.integers(1, 10**6), st.integers(64, 10**6), st.floats(0.01, 100)
)
def test_a_rung_puts_the_longer_thinker_in_each_seat_equally_often(players, steps, gates, playouts, effort):
    assert StudyPlan(effort, players, steps, 5 * steps, gates).rung_matches(playouts) % players == 0
    (lowest, *higher) = rungs(playouts)
    assert lowest[1] == 0
    assert [lowest, *higher][-1][0] == playouts
    assert all(more // 4 == fewer for more, fewer in higher)


def test_skilled_play_gets_the_exact_odds_of_tic_tac_toe(bundled):
    game, own = bundled("tic_tac_toe"), part()
    assert StudyPlan.after(play(game, [128], own)[0], game.packed.gates, 1).skill >= 4096
    (matches,) = play(game, [50], own, searching(game, [4096, 4096], 50, own))
    x_wins, o_wins, draws = (
        each.share for each in Scoring(["x", "o"], True, USUAL, 100).level(matches, 4096).outcomes
    )
    assert (x_wins.low, o_wins.low, draws.high) == (0, 0, 1)
    assert draws.low > 0.9


def test_a_search_finds_the_only_wins_where_playouts_mislead():
    """Whoever takes the last of ten wins. One slip of the first player's loses."""
    steps = " ".join(f"(less {n} {k} {n - k})" for n in range(1, 11) for k in (1, 2, 3) if k <= n)
    game = propnet.loads(
        f"""(role a) (role b) (other a b) (other b a) (init (left 10)) (init (turn a)) {steps}
        (<= (legal ?r (take ?k)) (true (turn ?r)) (true (left ?n)) (less ?n ?k ?m))
        (<= (legal ?r wait) (true (turn ?o)) (other ?o ?r))
        (<= (next (left ?m)) (does ?r (take ?k)) (true (left ?n)) (less ?n ?k ?m))
        (<= (next (turn ?o)) (true (turn ?r)) (other ?r ?o)) (<= terminal (true (left 0)))
        (<= (goal ?r 0) (true (turn ?r))) (<= (goal ?r 100) (true (turn ?o)) (other ?o ?r))""",
        engine="interpreter",
    )
    own = part()
    assert (play(game, [50], own, searching(game, [4096, 4096], 50, own))[0].goals[:, 0] == 100).all()
    assert play(game, [50], own, searching(game, [0, 4096], 50, own))[0].goals[:, 0].mean() < 25
