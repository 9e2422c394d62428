"""What play shows. Each way to a fault is replayed on the naive evaluator."""

import functools

import numpy as np
import pytest

import propnet
from propnet.gdl.reading import read
from propnet.gdl.source import Source
from propnet.lint import hunt, slow_play, survey
from propnet.lint.findings import CheckSettings
from propnet.lint.survey import Inspector
from propnet.logic.engine import LogicEngine
from tests.support.bundled import bundled, naive, sheet
from tests.support.naive import NaiveGame


def counter(steps):
    successors = " ".join(f"(succ {n} {n + 1})" for n in range(steps))
    return f"{successors} (init (at 0))"


# The hiker climbs, or picks a flower. The flowers make too many states for the search to see them all.
HILL = f"""(role hiker) (role dog) {counter(12)}
    (<= (legal hiker (pick ?n)) (succ ?n ?m) (not (true (has ?n)))) (legal hiker climb)
    (<= (legal dog follow) (not (true (at 5)))) (<= (legal dog follow) (true (has 0)))
    (<= (next (has ?n)) (or (true (has ?n)) (does hiker (pick ?n))))
    (<= (next (at ?m)) (true (at ?n)) (succ ?n ?m) (does hiker climb))
    (<= (next (at ?n)) (true (at ?n)) (not (does hiker climb)))
    (<= terminal (true (at 6)))
    (<= (goal hiker 10) (true (has 1))) (<= (goal hiker 20) (true (has 2)))
    (<= (goal hiker lost) (true (has 3))) (goal dog 0)"""
HILL_FAULTS = {"no-move": 5, "no-goal": 7, "bad-goal": 8, "two-goals": 9}

# Only one sequence of nine letters opens the lock: one game in 262,144.
LOCK = f"""(role thief) {counter(9)} (init right)
    (legal thief a) (legal thief b) (legal thief c) (legal thief d)
    {" ".join(f"(code {place} {digit})" for place, digit in enumerate("cabddacbb"))}
    (<= (next (at ?m)) (true (at ?n)) (succ ?n ?m))
    (<= (next right) (true right) (true (at ?n)) (code ?n ?d) (does thief ?d))
    (<= terminal (true (at 9))) (<= (goal thief 0) (not (true right)))"""

# From the ninth square, the pawn may slide back to the sixth.
SNAKE = f"""(role pawn) {counter(10)} (legal pawn on) (<= (legal pawn slide) (true (at 9)))
    (<= (next (at ?m)) (true (at ?n)) (succ ?n ?m) (does pawn on)) (<= (next (at 6)) (does pawn slide))
    (<= terminal (true (at 10))) (goal pawn 100)"""

load = functools.cache(lambda text: propnet.loads(text, engine="interpreter"))


def play(game, **settings):
    return hunt.hunt_faults("game", game.packed, CheckSettings(**settings), lambda stage: None)


def play_on_logic(text, **settings):
    engine = LogicEngine("game", read(Source.from_text("game", text))[0])
    return slow_play.play("game", engine, CheckSettings(**settings), lambda stage: None)


def replayed(text, finding):
    rules = NaiveGame(text)
    states = [rules.initial_state]
    for moves in finding.moves:
        assert not rules.is_terminal(states[-1])
        for role, move in zip(rules.roles, moves, strict=True):
            assert move in rules.legal_moves(states[-1], role)
        states.append(rules.next_state(states[-1], moves))
    assert states[-1] == set(finding.state)
    return states


@pytest.fixture
def _short_search(monkeypatch):
    """Leave the faults to random play, as in a large game."""
    monkeypatch.setattr(survey, "_MOST_STEPS", 4)
    monkeypatch.setattr(hunt, "_MOST_ABORTS", 4)


def test_the_search_finds_every_kind_of_fault_by_a_shortest_way():
    played = play(load(HILL))
    assert {each.kind: len(replayed(HILL, each)) - 1 for each in played.findings} == HILL_FAULTS
    assert all("no way there is shorter" in each.message for each in played.findings)
    assert "dog has no legal move" in played.findings[0].message
    assert played.coverage.mean_goals is None


@pytest.mark.usefixtures("_short_search")
def test_random_ways_to_faults_are_cut_down_to_the_shortest():
    played = play(load(HILL))
    assert {each.kind: len(replayed(HILL, each)) - 1 for each in played.findings} == HILL_FAULTS
    assert all("the shortest way found" in each.message for each in played.findings)
    assert play(load(HILL)) == played


@pytest.mark.usefixtures("_short_search")
@pytest.mark.parametrize("seed", range(3))
def test_a_fault_that_only_fast_playouts_meet_is_traced(seed):
    (found,) = play(load(LOCK), playouts=4_000_000, seed=seed).findings
    assert (found.kind, found.moves) == ("no-goal", tuple(zip("cabddacbb")))


@pytest.mark.usefixtures("_short_search")
def test_a_fault_that_cannot_be_traced_in_time_is_still_reported(monkeypatch):
    monkeypatch.setattr(hunt.Hunt, "_trace", lambda self, fault: None)
    (found,) = play(load(LOCK), playouts=4_000_000).findings
    assert (found.kind, found.moves, set(found.state)) == ("no-goal", None, {"(at 9)", "right"})


@pytest.mark.parametrize("most_steps", [4, 1000], ids=["by random play", "by search"])
def test_a_loop_is_found_though_every_random_game_ends(most_steps, monkeypatch):
    monkeypatch.setattr(survey, "_MOST_STEPS", most_steps)
    played = play(load(SNAKE), playouts=1000)
    (found,) = played.findings
    states = replayed(SNAKE, found)
    assert (found.kind, played.coverage.cut, len(states), states[6]) == ("loop", 0, 11, states[10])
    assert "step 10 leads back to the state after step 6" in found.message


def test_a_game_longer_than_the_depth_limit():
    (found,) = play(load(SNAKE), playouts=100, depth_limit=7).findings
    assert (found.kind, len(replayed(SNAKE, found))) == ("cut", 8)
    assert "100 of 100 random games were cut" in found.message


def test_without_a_propnet_the_same_faults_are_found():
    found = play_on_logic(HILL).findings
    lengths = {each.kind: len(replayed(HILL, each)) - 1 for each in found}
    assert {"bad-goal": 8} | lengths == HILL_FAULTS  # that one is too rare for so few games
    (loop,) = play_on_logic(SNAKE).findings
    assert len(replayed(SNAKE, loop)) == 11
    assert "step 10 leads back to the state after step 6" in loop.message
    (cut,) = play_on_logic(SNAKE, playouts=20, depth_limit=7).findings
    assert "20 of 20 random games were cut" in cut.message


def test_without_a_propnet_a_sound_game_gets_its_odds():
    played = play_on_logic(sheet("tic_tac_toe"), playouts=300)
    assert (played.findings, played.coverage.playouts, len(played.fluents), len(played.moves)) == (
        [],
        300,
        20,
        20,
    )
    assert played.coverage.mean_goals["x"] == pytest.approx(64.8, abs=10)


def test_the_search_of_a_small_game_meets_each_state_once():
    played = play(bundled("tic_tac_toe"), playouts=5000)
    assert (played.findings, played.coverage.states, played.coverage.exhaustive) == ([], 5478, True)
    assert (played.coverage.playouts, len(played.fluents), len(played.moves)) == (5000, 20, 20)


def test_each_rank_gives_that_legal_move_when_moves_fill_many_words():
    positions, rules = Inspector(bundled("breakthrough").packed), naive("breakthrough")
    legal = positions.look(positions.start).moves
    moves = legal.pick(np.arange(legal.counts.max())[:, np.newaxis] % legal.counts)
    for role, column in zip(rules.roles, moves.T, strict=True):
        assert sorted({positions.packed.moves[move] for move in column}) == rules.legal_moves(
            rules.initial_state, role
        )
