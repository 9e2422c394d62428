"""What the text alone shows."""

import pytest

import gdl_games
from propnet.gdl.source import Source
from propnet.lint.text import TextCheck
from tests.support.bundled import sheet

SOUND = (
    "(role baker) (loaf rye) (loaf wheat) (<= (legal baker (bake ?l)) (loaf ?l)) (goal baker 50) "
    "(<= (next (baked ?l)) (does baker (bake ?l))) (<= terminal (true (baked ?l)))\n"
)


def findings(text):
    return TextCheck(Source.from_text("sheet", text)).findings


@pytest.mark.parametrize("text", [SOUND, *map(sheet, gdl_games.names())], ids=["own", *gdl_games.names()])
def test_a_sound_sheet_has_no_findings(text):
    assert findings(text) == []


# Each goes on line 2, and gets one warning: of this kind, at this text, with these words.
WARNINGS = {
    "misspelt relation": ("(<= terminal (loaff rye))", "undefined", "(loaff", "did you mean loaf?"),
    "undefined under not": ("(<= terminal (not stale))", "undefined", "stale", "never defined"),
    "unused": ("(flour 1) (<= dusty (flour 1))", "unused", "dusty", "dusty is never used"),
    "only used by itself": ("(<= (old ?l) (old ?l))", "unused", "(old", "old is never used"),
    "misspelt keyword": ("(legl baker rest)", "unused", "(legl", "did you mean legal?"),
    "seen by no role": ("(sees bakr oven)", "not-a-role", "(sees", "did you mean baker?"),
    "arity": ("(<= terminal (loaf rye 2))", "arity", "(loaf", "2 arguments here and 1 on line 1"),
    "arity of a keyword": ("(goal 100)", "arity", "(goal", "1 argument here and 2 in GDL"),
    "misspelt fluent": ("(<= terminal (true (bakd rye)))", "never-fires", "(true", "did you mean baked?"),
    "misspelt move": ("(<= (next x) (does baker (bakes rye)))", "never-fires", "(does", "the move bakes"),
    "knock-on": ("(<= (next a) (true bakd)) (<= terminal (true a))", "never-fires", "(true b", "bakd"),
    "only kept": ("(<= terminal (true a)) (<= (next a) (true  a))", "never-fires", "(true  a", "fluent a"),
    "no such constant": ("(<= terminal (loaf spelt))", "never-fires", "(loaf", "spelt is never argument 1"),
    "in a branch": ("(<= terminal (or (loaf rye) (loaf oat)))", "never-fires", "(loaf oat", "never hold"),
    "disjoint values": ("(<= terminal (role ?x) (loaf ?x))", "never-fires", "(loaf", "no value of ?x"),
    "contradiction": ("(<= terminal (loaf ?l) (not (loaf ?l)))", "never-fires", "(loaf ?l)))", "both to"),
    "distinct": ("(<= terminal (loaf ?l) (distinct ?l ?l))", "never-fires", "terminal", "from itself"),
    "no base case": ("(<= terminal hot) (<= hot  hot)", "never-fires", "hot)\n", "nothing to start from"),
    "not a role": ("(legal bakr rest)", "not-a-role", "(legal", "did you mean baker?"),
    "goal out of range": ("(<= (goal baker 101) terminal)", "goal-range", "(goal", "0 to 100"),
}


@pytest.mark.parametrize(("line", "kind", "at", "words"), WARNINGS.values(), ids=WARNINGS)
def test_one_mistake_gets_one_warning(line, kind, at, words):
    (found,) = findings(SOUND + line)
    assert (found.severity, found.kind) == ("warning", kind)
    assert (found.line, found.column) == (2, f"{line}\n".index(at) + 1)
    assert words in found.message.partition("\n")[0]
    assert line in found.message


def test_a_sheet_without_terminal_goal_or_legal():
    assert [found.message.split()[1] for found in findings("(role p)")] == ["legal", "goal", "terminal"]


def test_all_errors_come_in_one_run_and_unread_rules_raise_no_false_alarm():
    lines = [
        "(<= warm (true (baked rye))",
        "(<= (legal baker ?m) warm)",
        "(<= (true cold) warm)",
        "(<= terminal (does baker rest))",
        "(<= cold (not))",
        "(<= (next x) warm))",
    ]
    found = findings(SOUND + "\n".join(lines))
    assert [(each.line, each.kind) for each in found] == [
        *[(2, "syntax"), (3, "unsafe"), (4, "reserved")],
        *[(5, "dependency"), (6, "syntax"), (7, "syntax")],
    ]
    assert all(lines[each.line - 2] in each.message for each in found)


def test_a_sheet_that_would_take_quadratic_work_is_given_up_with_a_note():
    chain = "".join(f"(<= (c{n} ?x) (c{n + 1} ?x)) (c1100 k{n})" for n in range(1100))
    assert [found.kind for found in findings(f"{SOUND} (<= terminal (c0 ?x)) {chain}")] == ["skipped"]
