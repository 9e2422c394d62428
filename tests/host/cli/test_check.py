"""`propnet check`, from a file to its report. What it can find is tested in tests/lint."""

import json

FERRY = """(role rower) (role cat) (init moored) (base moored)
(legal cat nap) (goal cat 0) (goal rower 0) (spare oar)
(<= (legal rower push) (true moored))
(<= (legal rower land) (true moored))
(<= (next adrift) (does rower push))
(<= (next ashore) (does rower land))
(<= terminal (true ashore))
(<= (goal rower 100) (true ashore))
"""


def test_findings_in_the_text_the_ground_rules_and_play_come_in_one_run(cli, sheet):
    path = sheet(FERRY)
    outcome = cli("check", path, "--engine", "interpreter")
    assert outcome.status == 1
    assert outcome.out.startswith("sheet: 2 errors, 2 warnings\n")
    assert f"warning: {path}:2:45: spare is never used\n    2 | (legal cat nap)" in outcome.err
    assert "base leaves out 2 fluents that can hold; add (base adrift) (base ashore)" in outcome.err
    assert "rower has 2 goals (0, 100)" in outcome.err
    assert "\n step | rower  cat\n    1 | push   nap\nstate | adrift\n" in outcome.err

    outcome = cli("check", path, "--engine", "interpreter", "--json")
    report = json.loads(outcome.out)
    assert (outcome.status, outcome.err, report["ok"], report["exhaustive"]) == (1, "", False, True)
    assert [(each["kind"], each["line"], each["moves"], each["state"]) for each in report["findings"]] == [
        ("unused", 2, None, None),
        ("base", 1, None, None),
        ("no-move", None, [["push", "nap"]], ["adrift"]),
        ("two-goals", None, [["land", "nap"]], ["ashore"]),
    ]


def test_a_cycle_through_not_is_reported_beside_other_errors(cli, sheet):
    outcome = cli("check", sheet("role(p)\nlegal(p, M)\nterminal :- ~terminal\ngoal(p, 0"), "--json")
    found = [(each["kind"], each["line"]) for each in json.loads(outcome.out)["findings"]]
    assert found == [("unsafe", 2), ("syntax", 4), ("negation-cycle", 3)]


def test_a_sheet_that_does_not_ground_is_still_read_and_played(cli, sheet):
    path = sheet("""(role p) (init (n 0)) (legal p go) (spare oar)
        (<= (next (n (s ?x))) (true (n ?x))) (<= terminal (true (n (s (s (s 0))))))
        (<= (goal p 0) (true (n 0)))""")
    outcome = cli("check", path, "--json", "--build-seconds", 0.001)
    unused, note, fault = json.loads(outcome.out)["findings"]
    assert (unused["kind"], note["severity"], fault["kind"]) == ("unused", "note", "no-goal")
    assert "no propnet" in note["message"]
    assert fault["moves"] == [["go"]] * 3


def test_grounding_for_the_check_itself_keeps_to_the_budget(cli, sheet):
    path = sheet(FERRY)
    outcome = cli("check", path, "--engine", "logic", "--build-seconds", 0.001)
    assert "note: sheet: base, input and the ground rules are not checked: grounding passed" in outcome.err
    assert "rower has no legal move" in outcome.err


def test_strict_fails_on_a_warning(cli, sheet):
    path = sheet("(role p) (legal p go) terminal (goal p 0) (spare oar)")
    outcome = cli("check", path, "--engine", "interpreter", "--strict")
    assert outcome.status == 1
    assert outcome.out.startswith("sheet: no faults in 1,000,000 random games, 1 warning\n")


def test_a_misspelt_name_gets_a_hint(cli):
    assert "did you mean nim?" in cli("check", "nimm").err


def test_a_check_in_which_no_game_ended_does_not_pass(cli):
    outcome = cli("check", "reversi", "--engine", "logic", "--seconds", 1e-9, "--json")
    assert outcome.status == 1
    assert [each["kind"] for each in json.loads(outcome.out)["findings"]] == ["unplayed"]


def test_chance_needs_no_goal_on_logic(cli, sheet):
    path = sheet(
        "(role p) (role random) (<= (legal ?r go) (role ?r)) (next end) (<= terminal (true end)) (goal p 5)"
    )
    outcome = cli("check", path, "--engine", "logic", "--playouts", 5)
    assert (outcome.status, outcome.err) == (0, "")


def test_a_fault_in_play_points_to_a_not_that_comes_before_its_binder(cli, sheet):
    rules = """(role p) (peg a) (peg b) (init (on a)) (legal p (to b)) (next end) (<= terminal (true end))
        (<= (next (on ?y)) (does p (to ?y))) (<= (goal p 0) (true (on a))) (<= (goal p 9) (true (on b)))
        (<= (next (on ?x)) (true (on ?x)) (not (does p (to ?y))) (peg ?y))"""
    findings = json.loads(cli("check", sheet(rules), "--json").out)["findings"]
    assert [(each["kind"], each["line"]) for each in findings[-2:]] == [
        ("two-goals", None),
        ("late-binder", 3),
    ]
    sound = sheet(rules.replace("(<= (goal p 0) (true (on a)))", ""))
    assert "late-binder" not in cli("check", sound, "--json").out
