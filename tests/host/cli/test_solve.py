import json
from fractions import Fraction

import pytest

from tests.support.puzzles import tower

PENNIES = """(role a) (role b) (<= (legal ?r heads) (role ?r)) (<= (legal ?r [tails]) (role ?r)) (next over)
    (<= (next (both ?m)) (does a ?m) (does b ?m)) (<= terminal (true over)) (<= same (true (both ?m)))
    (<= (goal a 100) (true (both heads))) (<= (goal b 0) (true (both heads)))
    (<= (goal ?r 50) (role ?r) (true (both [tails])))
    (<= (goal a 0) (not same)) (<= (goal b 100) (not same))"""


def test_a_draw_is_called_one(cli):
    outcome = cli("solve", "tic_tac_toe")
    lines = [" ".join(line.split()) for line in outcome.out.splitlines()]
    assert (outcome.status, outcome.err) == (0, "")
    assert {"states 5,478", "value x 50, o 50: a draw", "(mark 2 2) 50 best"} <= set(lines)


def test_a_given_state_is_reported_in_json(cli):
    report = json.loads(
        cli("solve", "oopsy_nim", "--state", "(pile 2)", "(turns 19)", "(control first)", "--json").out
    )
    assert report["values"] == {"first": 87.5, "second": 12.5, "random": 0}
    assert Fraction(report["exact_values"]["first"]) == Fraction(175, 2)
    assert report["best_moves"] == {"first": ["(take 2)"]}
    assert report["moves"]["first"][1] == {"move": "(take 1)", "value": 50, "chance": 0}


def test_roles_that_move_at_once_are_told_how_to_mix(cli, sheet):
    out = " ".join(cli("solve", sheet(PENNIES), "--engine", "logic").out.split())
    assert "value a 33.3333 (100/3), b 66.6667 (200/3)" in out
    assert "[tails] 33.3333 (100/3) play 66.7% of the time" in out


@pytest.mark.parametrize(
    ("limit", "reason"),
    [(("--states", 100), "more than 100 states"), (("--seconds", 1e-9), "s were not enough")],
)
def test_a_game_that_is_too_large_is_refused(cli, limit, reason):
    outcome = cli("solve", "tic_tac_toe", *limit)
    assert (outcome.status, outcome.out) == (1, "")
    assert outcome.err.startswith("error: tic_tac_toe is too large to solve: ")
    assert reason in outcome.err
    assert "--states and --seconds raise the limits" in outcome.err


def test_a_state_is_taken_as_check_prints_it(cli, sheet):
    cells = " ".join(f"(init (cell {n} (a long name)))" for n in range(150))
    rules = f"(role p) {cells} (legal p go) (<= (next over) (does p go)) (<= terminal (true over)) (goal p 7)"
    printed = cli("check", sheet(rules.replace("(legal p go)", "(legal p2 go)"))).err
    state = printed[printed.index("state |") :]
    assert state.count("(cell") == 150
    assert max(map(len, state.splitlines())) <= 100
    assert json.loads(cli("solve", sheet(rules), "--state", state, "--json").out)["values"] == {"p": 7}


def test_a_fault_in_a_large_state_stays_readable(cli, sheet):
    cells = " ".join(f"(init (cell {n} (a long name)))" for n in range(150))
    first, *state = cli("solve", sheet(f"(role p) {cells}")).err.splitlines()
    assert first == "error: sheet: p has no legal move, though the game is not over, in the state"
    assert state[-1].endswith("and 110 more")
    assert max(map(len, state)) <= 100


def test_a_puzzle_is_given_its_best_line(cli, sheet):
    path = sheet(tower(2, 3))
    for limit in (1000, 2):
        out = " ".join(cli("solve", path, "--states", limit, "--engine", "interpreter").out.split())
        assert out.endswith("step best line 1 (move 0 b) 2 (move 1 c) 3 (move 0 c)")
        assert ("the planner found the line" in out) == (limit == 2)
    report = json.loads(cli("solve", path, "--json", "--engine", "logic").out)
    assert (report["line"], report["planned"]) == (["(move 0 b)", "(move 1 c)", "(move 0 c)"], False)
