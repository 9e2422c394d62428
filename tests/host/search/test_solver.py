import itertools
import operator
from fractions import Fraction
from functools import cache, reduce
from operator import xor
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import propnet
from host.search.exact import solver
from host.search.exact.equilibrium import optimal_mixes
from host.search.exact.solver import solve
from tests.support.bundled import bundled
from tests.support.graph_games import GraphGame, at, mean, number


def best(solution, role):
    return {each.move for each in solution.moves.get(role, ()) if each.chance}


def test_tic_tac_toe_is_a_draw_and_only_the_centre_answers_a_corner():
    game = bundled("tic_tac_toe")
    solution = solve(game)
    assert (solution.values, solution.states, len(best(solution, "x"))) == ({"x": 50, "o": 50}, 5478, 9)
    assert best(solve(game, game.next_state(game.initial_state, ["(mark 1 1)", "noop"])), "o") == {
        "(mark 2 2)"
    }


def test_every_nim_position_follows_the_nim_sum_rule():
    game = bundled("nim")
    for piles in itertools.product(range(2), range(4), range(6), range(8)):
        state = game.state([*(f"(pile {n} {size})" for n, size in enumerate(piles, 1)), "(control first)"])
        solution, total = solve(game, state), reduce(xor, piles)
        assert solution.values == ({"first": 100, "second": 0} if total else {"first": 0, "second": 100})
        if total and sum(piles) > 1:
            takes = {
                f"(take {n} {size - (size ^ total)})"
                for n, size in enumerate(piles, 1)
                if size ^ total < size
            }
            assert best(solution, "first") == takes


@cache
def oopsy_takes(pile, turns_left):
    """What each take is worth to the player who makes it."""

    def leaving(objects):
        if not objects:
            return Fraction(100)
        return 100 - max(oopsy_takes(objects, turns_left - 1).values()) if turns_left > 1 else Fraction(50)

    takes = {"(take 1)": leaving(pile - 1)}
    return takes | ({"(take 2)": (3 * leaving(pile - 2) + leaving(pile)) / 4} if pile > 1 else {})


@pytest.mark.parametrize("engine", ["interpreter", "logic"])
def test_oopsy_nim_matches_a_calculation_by_hand(engine):
    game = bundled("oopsy_nim", engine)
    assert solve(game).values["first"] == max(oopsy_takes(10, 20).values())
    for pile, turns in itertools.product(range(2, 11), (12, 18) if engine == "logic" else (2, 12, 18)):
        solution = solve(game, game.state([f"(pile {pile})", f"(turns {turns})", "(control first)"]))
        takes = oopsy_takes(pile, 20 - turns)
        assert {each.move: each.value for each in solution.moves["first"]} == takes
        assert solution.values["second"] == 100 - max(takes.values())


def lp_value(payoffs):
    rows, columns = np.shape(payoffs)
    bounds = np.c_[-np.array(payoffs, float).T, np.ones(columns)]
    return -linprog([0] * rows + [-1], bounds, np.zeros(columns), [[1] * rows + [0]], [1]).fun


@given(
    st.integers(1, 5).flatmap(
        lambda n: st.lists(st.lists(st.integers(0, 4), min_size=n, max_size=n), min_size=1, max_size=5)
    )
)
def test_neither_side_of_a_matrix_game_can_do_better(payoffs):
    rows, columns = optimal_mixes(payoffs)
    assert sum(rows) == sum(columns) == 1
    assert min(*rows, *columns) >= 0
    assert min(np.array(rows, object) @ payoffs) == max(payoffs @ np.array(columns, object))


def test_simultaneous_moves_and_chance_match_linear_programming():
    graph = GraphGame(("a", "random", "b"), seed=1, constant_sum=True, simultaneous=True)
    game, values, mixed = graph.load(), {node: goals[0] for node, goals in graph.goals.items()}, 0
    for node in graph.live:
        rows, _, columns = map(range, graph.counts[node])
        payoffs = [
            [np.mean([values[n] for n in graph.after(node, {0: a, 2: b})]) for b in columns] for a in rows
        ]
        values[node], solution = lp_value(payoffs), solve(game, at(game, node))
        assert (solution.values["a"], solution.values["b"]) == pytest.approx(
            (values[node], 100 - values[node])
        )
        if len(solution.moves) == 2:
            mix = {number(each.move): each.chance for each in solution.moves["a"]}
            assert min(sum(mix[a] * payoffs[a][b] for a in rows) for b in columns) == pytest.approx(
                values[node]
            )
            assert solution.moves["a"][0].value == solution.values["a"]
            mixed += max(mix.values()) < 1
    assert mixed


def test_three_roles_follow_their_own_goals_then_spite_then_lots():
    graph = GraphGame(("a", "b", "random", "c"), seed=2)
    game, values = graph.load("logic"), dict(graph.goals)
    for node in graph.live:
        (seat,) = graph.choosers(node) or [0]
        options = [
            mean([values[n] for n in graph.after(node, {seat: k})]) for k in range(graph.counts[node][seat])
        ]
        options = [each for each in options if each[seat] == max(other[seat] for other in options)]
        values[node] = mean([each for each in options if sum(each) == min(map(sum, options))])
        assert tuple(solve(game, at(game, node)).values.values()) == values[node]


def test_a_simultaneous_choice_with_no_single_value_is_refused():
    sheet = """(role a) (role b) (<= (legal ?r left) (role ?r)) (<= (legal ?r right) (role ?r)) (next over)
        (<= (next met) (does a ?m) (does b ?m)) (<= terminal (true over))
        (<= (goal ?r 100) (role ?r) (true met)) (<= (goal ?r 0) (role ?r) (not (true met)))"""
    with pytest.raises(
        propnet.LimitError, match=r"no single exact value: roles choose at once.* in the empty state"
    ):
        solve(propnet.loads(sheet, engine="logic"))


def test_a_game_that_need_not_end_is_refused():
    sheet = """(role p) (init on) (legal p wait) (legal p stop) (<= (next on) (does p wait))
        (<= terminal (not (true on))) (goal p 0)"""
    with pytest.raises(propnet.RuleError, match="come back for ever to the state on"):
        solve(propnet.loads(sheet, engine="logic"))


def test_too_many_joint_moves_are_refused_before_they_are_made():
    roles = " ".join(f"(role r{n})" for n in range(40))
    sheet = f"""{roles} (<= (legal ?r a) (role ?r)) (<= (legal ?r b) (role ?r)) (next over)
        (<= terminal (true over)) (<= (goal ?r 0) (role ?r))"""
    for text in (sheet, sheet + " ".join(f"(role s{n})" for n in range(40))):
        with pytest.raises(propnet.LimitError, match="more than 50,000,000 joint moves"):
            solve(propnet.loads(text, engine="logic"))


@given(
    st.integers(1, 6).flatmap(
        lambda width: st.lists(
            st.lists(st.fractions(-4, 4, max_denominator=3), min_size=width, max_size=width),
            min_size=1,
            max_size=6,
        )
    )
)
def test_each_mix_holds_the_other_to_the_same_value_whatever_the_payoffs(payoffs):
    rows, columns = optimal_mixes(payoffs)
    assert sum(rows) == sum(columns) == 1
    assert min(*rows, *columns) >= 0
    secured = min(sum(map(operator.mul, rows, column)) for column in zip(*payoffs, strict=True))
    assert secured == max(sum(map(operator.mul, columns, row)) for row in payoffs)


def test_the_time_limit_reaches_into_a_matrix_game(monkeypatch):
    hands = range(12)
    pays = " ".join(f"(pay {a} {b} {(n := pow(7, 12 * a + b, 157) % 13)} {-n})" for a in hands for b in hands)
    game = propnet.loads(
        f"""(role a) (role b) {pays} (<= (legal ?r ?x) (role ?r) (pay ?x 0 ?g ?h))
        (<= (next (paid ?g ?h)) (does a ?x) (does b ?y) (pay ?x ?y ?g ?h)) (<= terminal (true (paid ?g ?h)))
        (<= (goal a ?g) (true (paid ?g ?h))) (<= (goal b ?h) (true (paid ?g ?h)))""",
        engine="interpreter",
    )
    # A second passes at each look at the clock. Outside the matrix, there are fewer than twenty.
    monkeypatch.setattr(
        "propnet.support.deadline.time", SimpleNamespace(perf_counter=itertools.count().__next__)
    )
    with pytest.raises(propnet.LimitError, match="40 s were not enough"):
        solver.solve(game, most_seconds=40)
