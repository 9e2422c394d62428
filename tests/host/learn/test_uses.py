import re

import numpy as np
import pytest

import propnet
from host.learn import store
from host.players.specs import PlayerSpec
from host.search.learned import CutSource
from host.search.match import play_match
from tests.support.bundled import bundled


@pytest.fixture
def table(trained):
    return trained("tic_tac_toe", "q", 500_000)


def player(text, game):
    return PlayerSpec.parse(text).create(game, seed=1)


def after(game, *squares):
    state = game.initial_state
    for number, square in enumerate(squares):
        state = game.next_state(state, [f"(mark {square})", "noop"][:: -1 if number % 2 else 1])
    return state


@pytest.mark.parametrize(
    "text", ["learned:", "alphabeta:depth=1,", "minimax:depth=2,", "mcts:playouts=300,cut=1,"]
)
def test_each_use_knows_the_one_answer_to_a_corner(table, text):
    game = bundled("tic_tac_toe")
    assert player(f"{text}weights={table}", game).choose(after(game, "1 1"), "O").move == "(mark 2 2)"


def test_the_horizon_is_worth_what_the_weights_say(table):
    game = bundled("tic_tac_toe")
    # Random playouts would give the centre 75.
    analysis = player(f"minimax:depth=1,weights={table}", game).choose(game.initial_state, "x").analysis
    assert [each.mean_goal for each in analysis.moves["x"]] == pytest.approx([50] * 9, abs=1)
    assert analysis.playouts == 0


def test_a_cut_playout_is_worth_the_mean_of_where_it_stops(table):
    game = bundled("tic_tac_toe")
    model = store.read(table, game).model
    # x wins with one of five moves, draws by blocking, and loses with the other three.
    rows = game.packed.pack([after(game, "1 1", "1 2", "2 1", "2 2"), game.initial_state])
    sums = CutSource(model, 1).submit(rows, 5000, 1, 500).result()
    assert sums.goal_sums / 5000 == pytest.approx(np.array([[30, 70], [50, 50]]), abs=2)
    assert (sums.count, sums.cut.tolist(), sums.steps) == (5000, [0, 0], 10_000)
    whole = CutSource(model, 9).submit(rows[1:], 5000, 1, 500).result()
    assert whole.goal_sums[0, 0] / 5000 == pytest.approx(64.84, abs=2)


@pytest.mark.parametrize("text", ["learned:", "expectiminimax:depth=1,", "mcts:playouts=50,"])
@pytest.mark.parametrize(
    ("name", "games"), [("oopsy_nim", 1000), ("peg_solitaire", 1000), ("goofspiel", 500)]
)
def test_a_network_plays_whole_matches_that_a_seed_fixes(trained, text, name, games):
    game = bundled(name)
    text += f"weights={trained(name, 'ntuple', games)}"
    matches = [play_match(game, [player(text, game)] * len(game.roles)) for _ in range(2)]
    assert matches[0].goals is not None
    assert [step.after for step in matches[0].steps] == [step.after for step in matches[1].steps]


def test_a_state_that_the_table_lacks_is_worth_a_draw(table):
    game = bundled("tic_tac_toe")
    state = game.state(["(cell 1 1 o)", "(cell 1 2 o)", "(control o)"])
    moves = player(f"learned:weights={table}", game).choose(state, "o").analysis.moves["o"]
    assert [each.mean_goal for each in moves] == [50] * 7


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("learned", "learned needs weights=FILE"),
        ("learned:weights=", "weights must be the path of a file"),
        ("learned:weights={}.lost", "cannot read the weights: No such file"),
        ("mcts:cut=4", "cut needs weights=FILE"),
        ("mcts:cut=0,weights={}", "cut must be a whole number from 1 to 500"),
        ("alphabeta:samples=4,weights={}", "give only one of weights, eval and samples"),
    ],
)
def test_wrong_options_are_explained(table, text, reason):
    with pytest.raises(propnet.ArgumentError, match=re.escape(reason)):
        player(text.format(table), bundled("tic_tac_toe"))


@pytest.mark.parametrize("kind", ["learned", "alphabeta", "mcts"])
def test_weights_for_another_game_are_refused(table, kind):
    with pytest.raises(propnet.ArgumentError, match=r"for another game: tic_tac_toe with .* not oopsy_nim"):
        player(f"{kind}:weights={table}", bundled("oopsy_nim"))
