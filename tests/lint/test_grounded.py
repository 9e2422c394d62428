"""What grounding shows. The work of the child process is done here in the test's own."""

from random import Random

import pytest

import gdl_games
from propnet.gdl.source import Source
from propnet.lint import grounded
from propnet.lint.findings import Played
from propnet.lint.text import TextCheck
from tests.support.agreement import random_match
from tests.support.bundled import sheet
from tests.support.naive import NaiveGame, parse
from tests.support.random_sheets import random_sheet

LIFT = """(role p) (init (at 1)) (up 1 2) (up 2 3) (up 8 9) (goal p 0) (<= terminal (true (at 3)))
(<= (legal p (go ?b)) (true (at ?a)) (up ?a ?b)) (<= (next (at ?b)) (does p (go ?b)))
"""


def ask(text):
    check = TextCheck(Source.from_text("sheet", text))
    (answers,) = grounded.ask_grounder(check.sheet, check.dead_rules.open)
    return check, answers, [check.dead_rules.open[number] for number in answers.dead]


def with_head(head, rule):
    def shown(term):
        return term if isinstance(term, str) else f"({' '.join(map(shown, term))})"

    ((_, _, *body),) = parse(rule)
    return shown(("<=", head, *body))


def placed(check, remarks):
    return [(check.sheet.source.place(each.offset)[0], each.cause) for each in remarks]


@pytest.mark.parametrize("name", gdl_games.names())
def test_a_bundled_game_has_no_dead_rule_and_declares_nothing_impossible(name):
    _, answers, dead = ask(sheet(name))
    assert dead == []
    assert set() < answers.declared.keys() <= answers.possible


def test_a_rule_that_only_grounding_shows_dead_is_reported_and_its_users_are_not():
    check, _, dead = ask(
        f"{LIFT}(<= roof (true (at 9)))\n(<= (goal p 5) roof)\n(<= terminal (goal p 0) (up 1 3))"
    )
    assert check.findings == []
    assert [line for line, _ in placed(check, check.dead_rules.by_grounding(dead))] == [3, 5]


def test_a_move_that_is_never_legal_is_reported_once():
    check, _, dead = ask(f"{LIFT}(<= (legal p fly) (true (at 9)))\n(<= (next (at 1)) (does p fly))")
    assert len(dead) == 2
    assert [line for line, _ in placed(check, check.dead_rules.by_grounding(dead))] == [3]


def test_no_rule_that_is_called_dead_ever_fires():
    fired = called_dead = 0
    for seed in range(12):
        lines = random_sheet(seed).splitlines()
        check, _, dead = ask("\n".join(lines))
        line_of = {
            rule: check.sheet.source.place(rule.head.offset)[0] for rule in check.sheet.rules if rule.body
        }
        suspects = {line_of[rule] for rule in dead}
        suspects |= {each.line for each in check.findings if "can never fire" in each.message}
        bodies = {line: with_head(f"fired{line}", lines[line - 1]) for line in line_of.values()}
        game, random = NaiveGame("\n".join([*lines, *bodies.values()])), Random(seed)
        for state in random_match(game, random, depth_limit=6):
            moves = [random.choice(game.legal_moves(state, role) or ["none"]) for role in game.roles]
            firing = {line for line in bodies if game.query(f"fired{line}", 0, state, moves)}
            assert firing.isdisjoint(suspects), seed
            fired += len(firing)
        called_dead += len(suspects)
    assert min(fired, called_dead) > 20


def test_base_and_input_against_what_is_reachable():
    check, answers, _ = ask(
        f"{LIFT}(<= (base (at ?b)) (up ?a ?b))\n(input p (go 2))\n(input p (go 9))\n(input q (go 2))"
    )
    played = Played(fluents={"(at 1)", "(at 2)"}, moves={("p", "(go 2)"), ("p", "(go 3)")})
    assert sorted(placed(check, grounded.declaration_remarks(check.sheet, answers, played))) == [
        (3, "base leaves out 1 fluent that can hold; add (base (at 1))"),
        (3, "this lists 1 fluent that can never hold: (base (at 9))"),
        (4, "input leaves out 1 move that can be legal; add (input p (go 3))"),
        (5, "this lists 1 move that can never be legal: (input p (go 9))"),
        (6, "this lists 1 move that can never be legal: (input q (go 2))"),
    ]


def test_base_and_input_are_optional():
    check, answers, _ = ask(LIFT)
    assert list(grounded.declaration_remarks(check.sheet, answers, Played(fluents={"(at 1)"}))) == []


def test_every_cycle_through_not_is_found_even_beside_other_errors():
    text = f"""{LIFT}(<= ebb (not flow)) (<= flow (not ebb))
        (legal p ?unsafe) (<= (even ?b) (up ?a ?b) (not (even ?a)))
        (<= liar (true (at 2)) (not liar))"""
    found = grounded.find_cycles(TextCheck(Source.from_text("sheet", text)).sheet)
    assert sorted((each.line, each.kind) for each in found) == [(3, "negation-cycle"), (5, "negation-cycle")]
