import functools
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import propnet
from host.learn import store
from host.learn.model import mean_goal, play
from host.learn.ntuple import NTupleNetwork, choose_layout
from host.learn.training import train
from host.players.specs import PlayerSpec
from host.scoring import USUAL
from propnet.batch.moves import digits, spread
from tests.support.bundled import bundled

# Three roles name a number at once, so that each faces more replies than are tried.
NUMBERS = """(role a) (role b) (role c) (n 10) (n 20) (n 30) (n 40) (n 50) (n 60) (n 70)
    (<= (legal ?r ?n) (role ?r) (n ?n)) (<= (next (said ?r ?n)) (does ?r ?n))
    (<= terminal (true (said a ?n))) (<= (goal ?r ?n) (true (said ?r ?n)))"""
# Waiting is harmless, and can go on for ever.
LOOP = """(role p) (init (at 0)) (succ 0 1) (succ 1 2) (succ 2 3) (legal p await) (legal p go)
    (<= (next (at ?n)) (true (at ?n)) (does p await))
    (<= (next (at ?n)) (true (at ?m)) (succ ?m ?n) (does p go))
    (<= terminal (true (at 3))) (goal p 100)"""


def model_of(trained, name, method, games):
    return store.read(trained(name, method, games), bundled(name)).model


def can_lose(game, path, role):
    """Over every line of the opponent's, and every move that the player holds to be best."""
    player, seat = PlayerSpec.parse(f"learned:weights={path}").create(game), game.roles.index(role)

    @functools.cache
    def loses(state):
        if game.is_terminal(state):
            return game.goals(state)[seat] == 0
        moves = [game.legal_moves(state, each) for each in game.roles]
        if analysis := player.choose(state, role).analysis:
            ranked = analysis.moves[role]
            moves[seat] = [each.move for each in ranked if each.mean_goal == ranked[0].mean_goal]
        return any(loses(game.next_state(state, joint)) for joint in itertools.product(*moves))

    return loses(game.initial_state)


@pytest.mark.parametrize("role", ["x", "o"])
def test_no_line_of_tic_tac_toe_beats_the_table(trained, role):
    assert not can_lose(bundled("tic_tac_toe"), trained("tic_tac_toe", "q", 500_000), role)


def test_a_table_that_has_hardly_played_is_beaten(trained):
    assert can_lose(bundled("tic_tac_toe"), trained("tic_tac_toe", "q", 1), "o")


@pytest.mark.parametrize(
    ("name", "exact"), [("peg_solitaire", 100), ("oopsy_nim", 60.8)]
)  # as `solve` has it
def test_the_table_finds_the_exact_value_alone_and_with_chance(trained, name, exact):
    game, model = bundled(name), model_of(trained, name, "q", 200_000)
    assert model.values(game.packed.start)[0, 0] == pytest.approx(exact, abs=2)


@pytest.mark.parametrize(
    ("name", "method", "games", "least"),
    [
        ("connect_four", None, 2000, 85),
        ("tic_tac_trio", "ntuple", 1000, 60),
        ("oopsy_nim", "ntuple", 1000, 70),
        ("peg_solitaire", "ntuple", 1000, 60),
        ("goofspiel", "ntuple", 500, 60),
    ],
)
def test_the_network_beats_random_play(trained, name, method, games, least):
    model = model_of(trained, name, method, games)
    assert isinstance(model, NTupleNetwork)
    learned, random = (mean_goal(model, 0, 200, at_random=each, seed=0) for each in (False, True))
    assert random < least < learned


@pytest.mark.parametrize("method", ["q", "ntuple"])
def test_roles_that_move_at_once_each_find_their_best_move(tmp_path, method):
    game = propnet.loads(NUMBERS, engine="interpreter")
    train(game, tmp_path / "w", method=method, games=500, seed=1)
    player = PlayerSpec.parse(f"learned:weights={tmp_path / 'w'}").create(game, seed=1)
    assert [player.choose(game.initial_state, role).move for role in game.roles] == ["70"] * 3


def test_the_table_does_not_dawdle(tmp_path):
    game = propnet.loads(LOOP, engine="interpreter")
    train(game, tmp_path / "w", games=5000, seed=1)
    assert mean_goal(store.read(tmp_path / "w", game).model, 0, 10, at_random=False, seed=0) == 100


def test_tuples_follow_the_rules():
    layout = choose_layout(bundled("connect_four").packed, np.random.default_rng(1), 500)
    assert ["(cell 4 1 black)", "(cell 4 1 red)"] in map(sorted, layout.cells)
    tuples = [{layout.cells[cell][0].rpartition(" ")[0] for cell in each} for each in layout.tuples]
    assert all("(control" in each for each in tuples)
    # Of tuples that were picked blindly, one in thirty would hold a line.
    lines = [
        {f"(cell {x + step * across} {y + step * up}" for step in range(4)}
        for x, y, (across, up) in itertools.product(
            range(1, 8), range(1, 7), [(1, 0), (0, 1), (1, 1), (1, -1)]
        )
    ]
    assert sum(any(line <= each for each in tuples) for line in lines) > 50


@settings(max_examples=10)
@given(st.sampled_from(["tic_tac_toe", "oopsy_nim", "goofspiel"]), st.integers(0, 2**32))
def test_the_network_is_the_sum_of_its_tables(name, seed):
    game, generator = bundled(name), np.random.default_rng(seed)
    network = NTupleNetwork(game.packed, USUAL, layout := choose_layout(game.packed, generator, 500))
    network.weights[:] = generator.normal(0, 0.1, network.weights.shape)
    rows = np.concatenate(
        [ply.turn.rows for ply, _ in play(game.packed, None, np.ones((2, len(game.roles))), generator, 500)]
    )
    for state, values in zip(game.packed.unpack(rows), network.values(rows), strict=True):
        held = [
            [0, *(n for n, f in enumerate(cell, 1) if f in game.fluents(state))][-1] for cell in layout.cells
        ]
        total, first = 0, 0
        for cells, size in zip(layout.tuples, layout.table_sizes(), strict=True):
            shape = [len(layout.cells[cell]) + 1 for cell in cells]
            total += network.weights[:, first + np.ravel_multi_index([held[cell] for cell in cells], shape)]
            first += size
        assert values == pytest.approx(100 / (1 + np.exp(-total)), abs=1e-3)


@given(st.lists(st.lists(st.integers(1, 3), min_size=3, max_size=3), min_size=1, max_size=4))
def test_joint_moves_are_numbered_as_a_product_is(counts):
    bases = np.array(counts)
    owners, numbers = spread(bases.prod(axis=1))
    expected = [list(joint) for each in counts for joint in itertools.product(*map(range, each))]
    assert digits(numbers, bases[owners]).tolist() == expected


def test_every_best_move_gets_its_turn():
    packed = bundled("tic_tac_toe").packed
    choices = packed.legal_moves(packed.view(packed.start.repeat(100, axis=0)).legal)
    values = np.array([float("(mark 2" in packed.moves[move]) for move in choices.moves])
    chosen = {tuple(packed.moves[m] for m in each) for each in choices.best(values, np.random.default_rng(0))}
    assert chosen == {(f"(mark 2 {row})", "noop") for row in "123"}
