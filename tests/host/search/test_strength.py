"""The search plays well, at budgets counted in playouts so that a slow machine changes nothing."""

from collections import Counter
from functools import reduce
from operator import xor

import pytest

import propnet
from host.search.budget import Budget
from host.search.match import play_match
from host.search.mcts import MctsPlayer, Search
from host.search.player import RandomPlayer

pytestmark = pytest.mark.strength


def goals_against_random(game, *, matches, playouts):
    """Count the goals that MCTS gets, taking each seat in turn."""
    goals = Counter()
    for seed in range(matches):
        seat = seed % len(game.roles)
        players = [RandomPlayer(game, seed=1000 * role + seed) for role in range(len(game.roles))]
        players[seat] = MctsPlayer(game, Budget(playouts=playouts), seed=seed)
        goals[play_match(game, players).goals[seat]] += 1
    return goals


def test_never_loses_tic_tac_toe(bundled):
    goals = goals_against_random(bundled("tic_tac_toe"), matches=100, playouts=2000)
    assert goals[100] + goals[50] == 100


def test_draws_tic_tac_toe_against_itself(bundled):
    game = bundled("tic_tac_toe")
    for seed in range(10):
        players = [MctsPlayer(game, Budget(playouts=5000), seed=seed + 100 * seat) for seat in range(2)]
        assert play_match(game, players).goals == (50, 50)


def test_beats_random_at_connect_four(bundled):
    assert goals_against_random(bundled("connect_four"), matches=100, playouts=1000)[100] >= 98


def test_beats_two_random_players(bundled):
    assert goals_against_random(bundled("tic_tac_trio"), matches=21, playouts=2000)[100] >= 18


def test_beats_random_at_simultaneous_bidding(bundled):
    assert goals_against_random(bundled("goofspiel"), matches=60, playouts=2000)[100] >= 37


def test_solves_a_puzzle(bundled):
    game = bundled("peg_solitaire")
    assert play_match(game, [MctsPlayer(game, Budget(playouts=20_000), seed=1)]).goals == (100,)


def test_finds_the_winning_move_in_nim(bundled):
    game = bundled("nim")
    state = game.state(["(pile 1 1)", "(pile 2 3)", "(pile 3 4)", "(pile 4 0)", "(control first)"])
    move = MctsPlayer(game, Budget(playouts=20_000), seed=1).choose(state, "first").move
    fluents = game.fluents(game.next_state(state, [move, "noop"]))
    assert reduce(xor, (int(fluent[-2]) for fluent in fluents if fluent.startswith("(pile"))) == 0


def test_each_role_follows_its_own_interest_when_they_move_at_once():
    dilemma = propnet.loads(
        """
        (role a) (role b) (other a b) (other b a) (choice help) (choice cheat)
        (pays help help 60) (pays help cheat 0) (pays cheat help 100) (pays cheat cheat 30)
        (<= (legal ?p ?m) (role ?p) (choice ?m))
        (<= (next (chose ?p ?m)) (does ?p ?m))
        (<= terminal (true (chose a ?m)))
        (<= (goal ?p ?g) (other ?p ?q) (true (chose ?p ?m)) (true (chose ?q ?n)) (pays ?m ?n ?g))
        """,
        engine="interpreter",
    )
    analysis = Search(dilemma, seed=1).run(dilemma.initial_state, Budget(playouts=2000))
    for best, _ in analysis.moves.values():
        assert best.move == "cheat"
        assert 30 <= best.mean_goal < 35
