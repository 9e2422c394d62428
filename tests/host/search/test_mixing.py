"""Mixed strategies where roles choose at once, on matrix games."""

import itertools
from collections import Counter

import numpy as np
import pytest

import propnet
from host import Budget, Search, SearchSettings
from host.search.mcts import MctsPlayer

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


def test_three_roles_play_their_dominant_moves():
    noise = np.random.default_rng(0).integers(0, 80, (3, 3, 3, 3))
    bonus = 10 * (np.indices((3, 3, 3)) == 1)
    goals = {role: noise[seat].max(axis=seat, keepdims=True) + bonus[seat] for seat, role in enumerate("abc")}
    analysis = analyse(matrix_game(goals), 3000)
    assert [mix(analysis, role)[1] for role in "abc"] == [1, 1, 1]
