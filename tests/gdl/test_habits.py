"""KIF as people write it: comments, a wrapping list, and slips that leave the game in no doubt."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import propnet
from propnet.gdl.reading import examine, read
from propnet.gdl.source import Source
from tests.support.bundled import EVERY_ENGINE, sheet

GAME = """(role ann) (role bob) (<= (legal ?r walk) (role ?r))
(<= (next home) (does ann ?m))
(<= terminal (true home))
(<= (goal ?r 10) (role ?r))
"""


def rules(text):
    return read(Source.from_text("sheet", text))[0].rules


@pytest.mark.parametrize(
    "comment",
    [
        "#| (legal ann fly) |#",
        "#|(legal ann fly)|##|(legal ann swim)|#",
        "#| one :-) \n #| nested (legal ann fly) |# ; (legal ann swim) |#",
        "; #| is no block here",
    ],
)
@pytest.mark.parametrize("place", ["{comment}\n{game}", "{game}{comment}"])
def test_a_rule_in_a_block_comment_is_no_rule(comment, place):
    assert rules(place.format(comment=comment, game=GAME)) == rules(GAME)


@given(
    st.text("()#|; ab\n", max_size=20).filter(lambda text: not re.search(r"#\||\|#", text)),
    st.integers(0, 25),
)
def test_a_block_comment_may_stand_wherever_a_space_does(inside, place):
    words = GAME.split(" ")
    words[place % len(words)] += f" #| {inside} |#"
    assert rules(" ".join(words)) == rules(GAME)


@pytest.mark.parametrize(
    ("line", "column", "words"),
    [
        ("% (legal ann fly)", 1, "'%' marks no comment"),
        ("%%(legal ann fly) :-)", 1, "'%' marks no comment"),
        ("// (legal ann fly)", 1, "'//' marks no comment"),
        ("#(legal ann fly)", 1, "'#' marks no comment"),
        ("#todo (legal ann fly)", 1, "'#' marks no comment"),
        ("-- (legal ann fly)", 1, "'--' marks no comment"),
        ("/* (legal ann fly)\n(legal ann swim) */", 1, "'/*' marks no comment"),
        ("(<= (legal ann fly) // (true wings)\n)", 21, "'//' marks no comment"),
        ("(legal ann fly) |#", 17, "'|#' marks no comment"),
        ("#| #| |# (legal ann fly)", 1, "never closed by '|#'"),
    ],
)
def test_another_mark_is_refused_by_name_and_once(line, column, words):
    source = Source.from_text("sheet", GAME + line)
    (error,) = examine(source).errors
    assert source.place(error.offset) == (5, column)
    assert words in error.cause


def test_the_marks_are_still_symbols_where_no_comment_is_likely():
    game = propnet.loads(GAME + "(% 7 2 #) (<= #odd (% 7 2 ?x)) (<= (legal ann //) #odd)", engine="logic")
    assert set(game.legal_moves(game.initial_state, "ann")) == {"walk", "//"}


@pytest.mark.parametrize("wrap", ["({})", "; a log\n( ; rules\n{}\n) ; end", "#| a |#(\n{})"])
def test_a_sheet_may_be_one_list(wrap):
    assert rules(wrap.format(sheet("nim"))) == rules(sheet("nim"))


def test_a_mistake_in_a_wrapped_sheet_is_placed_at_its_rule():
    with pytest.raises(propnet.SheetError, match=r"^sheet:3:1: unbalanced"):
        rules(f"(\n{GAME.replace('?m))', '?m)')})")


@pytest.mark.parametrize(
    "slip",
    [
        "(<= (input ann (go ?to)) (role to))",
        "(base (at ?x))",
        "(<= (base home) (not a b))",
        "(<= (base (at ?x)) (place ?x)) (place ?anywhere)",
    ],
)
def test_a_slip_that_play_never_reads_is_a_warning(slip):
    game = propnet.loads(GAME + slip, engine="interpreter")
    assert game.legal_moves(game.initial_state, "ann") == ("walk",)
    assert re.match(r"<string>:5:\d+: .*so this rule is left out", *game.warnings)


def test_a_slip_in_input_is_an_error_where_play_reads_it():
    with pytest.raises(propnet.SheetError, match=r"unsafe rule: \?to"):
        rules(GAME + "(input ann (go ?to)) (<= (legal ?r ?m) (input ?r ?m))")


@pytest.mark.parametrize("engine", EVERY_ENGINE)
def test_a_free_role_is_every_role(engine):
    game = propnet.loads(
        """(role ann) (role bob) (tall bob) (legal ?who walk) (<= (sees ?who step) (does ann walk))
        (<= (goal ?who 0) (not (tall ?who))) (<= (goal ?who 70) (tall ?who))""",
        engine=engine,
    )
    assert game.percepts(game.initial_state, ["walk", "walk"]) == ({"step"}, {"step"})
    assert game.goals(game.initial_state) == (0, 70)
    assert ["taken to mean every role" in each for each in game.warnings] == [True] * 3


def test_a_free_move_is_still_an_error():
    with pytest.raises(propnet.SheetError, match=r"unsafe rule: \?x"):
        rules(GAME + "(legal ?x ?x)")


def test_knows_is_refused_unless_the_sheet_defines_it():
    text = GAME + "(<= (legal ann fly) (knows ann (true home)))"
    with pytest.raises(propnet.SheetError, match=r"^sheet:5:21: knows is GDL-III"):
        rules(text)
    assert len(rules(text + "(knows ann bob)")) == len(rules(GAME)) + 2


@pytest.mark.parametrize(
    ("goals", "expected"),
    [
        ("(goal ann 0) (goal ann 50) (goal bob 100)", (0, 100)),
        ("(goal ann -1) (goal ann 1) (goal bob lost)", (-1, 1)),
        ("(pay 3 200) (pay 900 5) (<= (goal ann ?g) (pay ?n ?g))", (5, 200)),
        (
            "(init (has 1)) (twice 1 2) (<= (next (has ?m)) (true (has ?n)) (twice ?n ?m))"
            "(<= (goal ann ?n) (true (has ?n)))",
            (1, 2),
        ),
        ("(role random) (goal random 0) (goal ann 1000) (goal bob 1010)", (1000, 1010)),
        ("(goal ann 100)", (0, 100)),
        ("(goal ann -5)", (-5, 100)),
    ],
)
def test_the_range_of_goals(goals, expected):
    assert propnet.loads(f"(role ann) (role bob) {goals}", engine="logic").goal_range == expected
