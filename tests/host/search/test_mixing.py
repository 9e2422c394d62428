"""Mixed strategies where roles choose at once, on matrix games."""

import itertools
from collections import Counter

import numpy as np
import pytest

import propnet
from host import Budget, Search, SearchSettings
from host.search.mcts import MctsPlayer

pytestmark = pytest.mark.strength

SMALL = SearchSettings(memory=1 << 20)
UNEVEN = np.array([[50, 25, 100], [75, 50, 45], [0, 55, 50]])  # safe: 1/16, 10/16, 5/16


def matrix_game(goals, *, wait=False):
    """`goals` has each role's table. With `wait`, a step without choices comes first."""
    roles = list(goals)
    shape = goals[roles[0]].shape
    rules = [f"(role {role})" for role in roles]
    rules += [f"(init {'wait' if wait else 'go'}) (<= (next go) (true wait))"]
    rules += ["(<= (legal ?p noop) (role ?p) (true wait)) (<= terminal (true (did ?p ?m)))"]
    rules += ["(<= (next (did ?p ?m)) (does ?p ?m) (true go))"]
    for role, count in zip(roles, shape, strict=True):
        rules += [f"(<= (legal {role} {move}) (true go))" for move in range(count)]
    for cell in itertools.product(*map(range, shape)):
        done = " ".join(f"(true (did {role} {move}))" for role, move in zip(roles, cell, strict=True))
        rules += [f"(<= (goal {role} {goals[role][cell]}) {done})" for role in roles]
    return propnet.loads("\n".join(rules))


def long_game(table, *, luck):
    """A matrix game, then 20 steps of idle choices.

    With `luck`, a lot at the end picks the winner, and the table has a's chances, in steps of 5%.
    """
    rules = ["(role a) (role b) (role random) (goal random 0) (init (step 0)) (<= terminal (true (step 21)))"]
    rules += [f"(<= (next (step {step + 1})) (true (step {step})))" for step in range(21)]
    rules += [
        "(<= (next (did ?p ?m)) (does ?p ?m) (true (step 0))) (<= (next (did ?p ?m)) (true (did ?p ?m)))"
    ]
    rules += ["(<= (next (idled ?n ?m)) (does a ?m) (true (step ?n)))"]
    rules += ["(<= (next (idled ?n ?m)) (true (idled ?n ?m))) (<= (next (lot ?m)) (does random ?m))"]
    rules += [f"(legal a {move}) (<= (legal b {move}) (true (step 0)))" for move in range(len(table))]
    rules += ["(legal b 0) (legal random 0)"]
    rules += [f"(<= (legal random {lot}) (true (step 20)))" for lot in range(20)]
    for (row, column), worth in np.ndenumerate(table):
        for lot in range(20):
            goal = 100 * (5 * lot < worth) if luck else worth
            done = f"(true (did a {row})) (true (did b {column})) (true (lot {lot}))"
            rules += [f"(<= (goal a {goal}) {done}) (<= (goal b {100 - goal}) {done})"]
    return propnet.loads("\n".join(rules))


def analyse(game, playouts, **options):
    return Search(game, seed=1, settings=SMALL, **options).run(game.initial_state, Budget(playouts=playouts))


def mix(analysis, role):
    return np.array([each.probability for each in sorted(analysis.moves[role], key=lambda m: int(m.move))])


@pytest.mark.parametrize(("seed", "faces"), [(0, 1), (1, 1), (2, 3)])
def test_the_best_replies_to_the_mixes_gain_little(seed, faces):
    table = np.random.default_rng(seed).integers(0, 101, (4, 5, faces))
    analysis = analyse(matrix_game({"a": table, "b": 100 - table, "random": 0 * table}), 10_000)
    means, rows = table.mean(axis=2), mix(analysis, "a")
    assert (means @ mix(analysis, "b")).max() - (rows @ means).min() < 1
    assert analysis.moves["a"][0].probability == rows.max()
    assert analysis.moves["random"][0].probability is None


def test_the_player_draws_from_the_mix_and_a_seed_fixes_its_draws():
    game = matrix_game({"a": UNEVEN, "b": 100 - UNEVEN})
    players = [MctsPlayer(game, Budget(playouts=100), seed=1, settings=SMALL) for _ in range(2)]
    first, second = ([each.choose(game.initial_state, "a").move for _ in range(160)] for each in players)
    assert first == second
    assert [Counter(first)[move] for move in "012"] == pytest.approx([10, 100, 50], abs=15)


@pytest.mark.parametrize("guided", [False, True])
def test_a_deeper_node_gets_the_value_of_the_equilibrium(guided):
    table = np.array([[100, 0], [10, 30]])  # worth 25
    game = matrix_game({"a": table, "b": 100 - table}, wait=True)
    evaluator = (lambda states: (np.full((len(states), 2), 50), None)) if guided else None
    assert analyse(game, 20_000, evaluator=evaluator).moves["a"][0].mean_goal == pytest.approx(25, abs=1)


@pytest.mark.parametrize(
    ("table", "luck"),
    [(UNEVEN, False), (np.array([[90, 10], [20, 60]]), True)],
)
def test_it_mixes_before_a_long_subgame_if_the_stakes_are_clear(table, luck):
    analysis = analyse(long_game(table, luck=luck), 10_000)
    assert ((table @ mix(analysis, "b")).max() - (mix(analysis, "a") @ table).min()) / 2 < 2.5


def test_it_does_not_mix_for_stakes_that_are_small_beside_the_doubt():
    analysis = analyse(long_game(np.array([[55, 50], [50, 55]]), luck=True), 1500)
    assert analysis.moves["a"][0].probability is None


def test_three_roles_play_their_dominant_moves():
    noise = np.random.default_rng(0).integers(0, 80, (3, 3, 3, 3))
    bonus = 10 * (np.indices((3, 3, 3)) == 1)
    goals = {role: noise[seat].max(axis=seat, keepdims=True) + bonus[seat] for seat, role in enumerate("abc")}
    analysis = analyse(matrix_game(goals), 3000)
    assert [mix(analysis, role)[1] for role in "abc"] == [1, 1, 1]
