"""`game.percepts` means what `sees` means, on every engine."""

from random import Random

import pytest

import propnet
from tests.support.agreement import examine, random_match
from tests.support.bundled import EVERY_ENGINE, bundled, naive
from tests.support.naive import NaiveGame
from tests.support.random_sheets import random_sheet

# The first role sees the whole next state, and each role the others' moves and its own other choices.
SEEING = """(<= (sees ann (now ?f)) (next ?f))
(<= (sees ?r (did ?q ?m)) (role ?r) (does ?q ?m) (distinct ?r ?q))
(<= (sees ?r (spurned ?m)) (legal ?r ?m) (not (does ?r ?m))) (sees nobody this) (sees ann always)"""


def check(game, rules):
    random, seen = Random(1), set()
    assert game.hides_information
    for fluents in random_match(rules, random, depth_limit=12):
        if moves := examine(rules, fluents, random).moves:
            told = rules.query("sees", 2, fluents, moves)
            expected = tuple({term for who, term in told if who == role} for role in rules.roles)
            assert game.percepts(game.state(fluents), moves) == expected
            seen |= told
    assert seen


@pytest.mark.parametrize("engine", EVERY_ENGINE)
@pytest.mark.parametrize("name", ["monty_hall", "card_duel"])
def test_bundled_games(name, engine):
    check(bundled(name, engine), naive(name))


@pytest.mark.parametrize("engine", ["interpreter", "logic"])
@pytest.mark.parametrize("seed", range(3))
def test_random_sheets(seed, engine):
    text = random_sheet(seed) + SEEING
    check(propnet.loads(text, engine=engine), NaiveGame(text))


def test_without_sees_each_role_is_told_every_move():
    game = bundled("connect_four")
    told = {"(does red (drop 1))", "(does black noop)"}
    assert not game.hides_information
    assert game.percepts(game.initial_state, ["(DROP 1)", "noop"]) == (told, told)


@pytest.mark.parametrize("engine", ["interpreter", "logic"])
def test_a_sheet_that_uses_sees_in_a_body_still_hides(engine):
    game = propnet.loads(
        """(role p) (role random) (legal random (put left)) (legal random (put right))
        (sees p far) (<= (legal p (look ?x)) (sees p ?x))""",
        engine=engine,
    )
    assert game.hides_information
    assert game.percepts(game.initial_state, ["(look far)", "(put left)"]) == ({"far"}, set())


@pytest.mark.parametrize("engine", ["interpreter", "logic"])
def test_a_sees_that_tells_no_role_anything_is_the_sheet_s_own(engine):
    game = propnet.loads(
        "(role p) (post owl far) (<= (sees ?a ?x) (post ?a ?x)) (<= (legal p (look ?x)) (sees owl ?x))",
        engine=engine,
    )
    assert not game.hides_information
    assert game.percepts(game.initial_state, ["(look far)"]) == ({"(does p (look far))"},)


def test_the_moves_must_be_legal():
    game = bundled("monty_hall")
    with pytest.raises(propnet.IllegalMoveError, match="switch"):
        game.percepts(game.initial_state, ["switch", "(hide 1)"])


def test_the_graph_has_a_node_for_each_percept():
    nodes = bundled("monty_hall").graph.nodes.values()
    assert {node["sentence"] for node in nodes if node["kind"] == "sees"} == {
        f"(sees guest ({what} {door}))" for what in ("goat", "car") for door in (1, 2, 3)
    }


@pytest.mark.parametrize("engine", ["interpreter", "logic"])
@pytest.mark.parametrize(("face", "goals"), [("p", (100, 0)), ("random", (0, 100))])
def test_chance_scores_nothing_where_the_sheet_gives_it_no_goal(engine, face, goals):
    game = propnet.loads(
        """(role p) (role random) (legal p wait) (<= (legal random (toss ?r)) (role ?r))
        (<= (next (won ?r)) (does random (toss ?r))) (<= terminal (true (won ?r)))
        (<= (goal ?r 100) (true (won ?r))) (<= (goal p 0) (true (won random)))""",
        engine=engine,
    )
    assert game.goals(game.next_state(game.initial_state, ["wait", f"(toss {face})"])) == goals
    assert game.playouts(game.initial_state, 2000, seed=1).mean_goals == pytest.approx((50, 50), abs=6)


@pytest.mark.parametrize("engine", EVERY_ENGINE)
def test_no_rule_reads_the_goal_that_chance_is_given(engine):
    game = propnet.loads(
        """(role p) (role random) (<= (goal p 30) (not (goal random 0))) (<= (goal p 60) (goal random 0))""",
        engine=engine,
    )
    assert game.goals(game.initial_state) == (30, 0)
