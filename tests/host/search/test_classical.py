import zlib
from functools import cache
from random import Random

import pytest

import propnet
from host.players.specs import PlayerSpec
from host.search.exact.solver import solve
from host.search.match import play_match
from host.search.minimax import AlphaBeta, DeepeningPlayer, Expectiminimax, Minimax
from host.search.sampling import Sampler
from tests.support.bundled import bundled
from tests.support.graph_games import GraphGame, at, number

GRAPHS = [
    GraphGame(("a", "b"), seed=1, cyclic=True),
    GraphGame(("b", "a", "random"), seed=2, simultaneous=True, cyclic=True, size=40),
]


def arbitrary(game, state, role):
    return 1 + zlib.crc32(repr(state).encode()) % 99


def player(text, game, seed=1):
    return PlayerSpec.parse(text).create(game, seed=seed)


def decide(game, method, state, role, depth):
    return DeepeningPlayer(Sampler(game, Random(1)), method, depth, evaluation=arbitrary).choose(state, role)


@pytest.mark.parametrize("graph", GRAPHS, ids=lambda graph: graph.seed)
@pytest.mark.parametrize("method", [Minimax, AlphaBeta, Expectiminimax])
def test_each_method_gives_its_textbook_value_at_every_depth(graph, method):
    game, seat = graph.load("logic"), graph.roles.index("a")

    def move_value(node, move, depth):
        answers = []
        for answer in range(graph.counts[node][1 - seat]):
            values = [value(child, depth - 1) for child in graph.after(node, {seat: move, 1 - seat: answer})]
            answers.append(sum(values) / len(values) if method is Expectiminimax else min(values))
        return min(answers)

    @cache
    def value(node, depth):
        if node in graph.goals:
            return graph.goals[node][seat]
        if not depth:
            return arbitrary(game, at(game, node), "a")
        return max(move_value(node, move, depth) for move in range(graph.counts[node][seat]))

    for node in (node for node in graph.live if graph.counts[node][seat] > 1):
        for depth in range(1, 5 if graph.simultaneous else 8):
            decision = decide(game, method, at(game, node), "a", depth)
            found = decision.analysis.moves["a"][0].mean_goal
            assert found == pytest.approx(value(node, depth))
            assert found == pytest.approx(move_value(node, number(decision.move), depth))
            assert not decision.analysis.solved or found == pytest.approx(value(node, 30))


@pytest.mark.parametrize(("name", "depth"), [("tic_tac_toe", 4), ("tic_tac_trio", 2)])
def test_alpha_beta_returns_minimaxs_value_from_fewer_nodes(name, depth):
    game = bundled(name)
    role = game.roles[0]
    plain, pruned = (
        decide(game, each, game.initial_state, role, depth).analysis for each in (Minimax, AlphaBeta)
    )
    assert pruned.moves[role][0].mean_goal == plain.moves[role][0].mean_goal
    assert pruned.depth == plain.depth == depth
    assert pruned.nodes < plain.nodes / 2


def test_alpha_beta_proves_that_tic_tac_toe_is_a_draw():
    game = bundled("tic_tac_toe", "logic")
    analysis = decide(game, AlphaBeta, game.initial_state, "x", 100).analysis
    assert (analysis.solved, analysis.depth, analysis.moves["x"][0].mean_goal) == (True, 9, 50)


def test_expectiminimax_agrees_with_the_solver_on_oopsy_nim():
    game = bundled("oopsy_nim", "logic")
    analysis = decide(game, Expectiminimax, game.initial_state, "first", 20).analysis
    exact = {each.move: float(each.value) for each in solve(game).moves["first"]}
    assert {each.move: each.mean_goal for each in analysis.moves["first"]} == pytest.approx(exact)
    assert analysis.solved


def test_a_lost_game_is_dragged_out():
    game = bundled("tic_tac_toe")
    state = game.state(["(cell 1 1 x)", "(cell 2 1 x)", "(cell 1 2 o)", "(control o)"])
    for seed in range(3):
        decision = player("alphabeta:depth=9,samples=1", game, seed).choose(state, "o")
        assert (decision.move, decision.analysis.moves["o"][0].mean_goal) == ("(mark 3 1)", 0)


@pytest.mark.parametrize("engine", ["interpreter", "logic"])
@pytest.mark.parametrize(
    "text", ["flat:playouts=900", "minimax:depth=2", "alphabeta:depth=2", "expectiminimax:depth=2"]
)
def test_playouts_find_the_only_defence_and_a_seed_repeats_them(engine, text):
    game = bundled("tic_tac_toe", engine)
    state = game.state(["(cell 1 1 x)", "(cell 1 2 x)", "(cell 2 2 o)", "(control o)"])
    first, second = (player(text, game).choose(state, "O") for _ in range(2))
    assert first.move == "(mark 1 3)"
    assert first.analysis.moves == second.analysis.moves


@pytest.mark.parametrize("playouts", [1, 10, 1000])
def test_flat_shares_its_budget_evenly(playouts):
    game = bundled("tic_tac_toe")
    analysis = player(f"flat:playouts={playouts}", game).choose(game.initial_state, "x").analysis
    visits = [each.visits for each in analysis.moves["x"]]
    assert sum(visits) == analysis.playouts == playouts
    assert max(visits) - min(visits) == 1


def test_flat_averages_over_chance():
    game = bundled("oopsy_nim")
    state = game.state(["(pile 2)", "(turns 19)", "(control first)"])
    moves = player("flat:playouts=40000", game).choose(state, "first").analysis.moves["first"]
    assert [(each.move, each.mean_goal) for each in moves] == [
        ("(take 2)", pytest.approx(87.5, abs=4)),
        ("(take 1)", 50),
    ]


@pytest.mark.parametrize("name", ["goofspiel", "peg_solitaire", "oopsy_nim"])
@pytest.mark.parametrize("text", ["flat:playouts=20", "alphabeta:depth=1"])
def test_any_kind_of_game_is_played_to_its_end(name, text):
    game = bundled(name)
    assert play_match(game, [player(text, game)] * len(game.roles)).goals is not None


@pytest.fixture
def evaluations(tmp_path, monkeypatch):
    (tmp_path / "own_evaluations.py").write_text(
        "def edge(game, state, role): return 90 * (f'(cell 1 2 {role})' in game.fluents(state))\n"
        "def large(game, state, role): return 101\n"
        "def silent(game, state, role): pass\n"
        "def broken(game, state, role): return 1 / 0\n"
        "number = 3\n"
    )
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.usefixtures("evaluations")
def test_a_users_evaluation_decides():
    game = bundled("tic_tac_toe")
    decision = player("alphabeta:depth=2,eval=own_evaluations:edge", game).choose(game.initial_state, "x")
    assert (decision.move, decision.analysis.playouts) == ("(mark 1 2)", 0)


@pytest.mark.usefixtures("evaluations")
@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("eval=own_evaluations:large", "from 0 to 100, not 101"),
        ("eval=own_evaluations:silent", "from 0 to 100, not None"),
        ("eval=own_evaluations:broken", r"broken failed: ZeroDivisionError.*own_evaluations.py:4"),
        ("eval=own_evaluations:number", "not a function"),
        ("eval=own_evaluations:absent", "cannot load the evaluation"),
        ("eval=own_evaluations", "module:function"),
        ("eval=own_evaluations:edge,samples=3", "not both"),
        ("depth=129", "from 1 to 128"),
    ],
)
def test_a_bad_option_is_named(options, reason):
    game = bundled("tic_tac_toe")
    with pytest.raises(propnet.ArgumentError, match=reason):
        player(f"minimax:{options}", game).choose(game.initial_state, "x")


@pytest.mark.parametrize("method", [Minimax, AlphaBeta, Expectiminimax])
def test_the_greatest_depth_fits_on_the_stack(method):
    sheet = """(role p) (init new) (legal p on) (<= (legal p off) (true new)) (next old) (goal p 0)
        (<= terminal (true never))"""
    game = propnet.loads(sheet, engine="logic")
    assert decide(game, method, game.initial_state, "p", 128).analysis.depth == 128
