"""Hostile text gets a `propnet.Error`, and text just within the limits gets through every stage."""

import contextlib
import re
from random import Random

import pytest

import propnet
from propnet.gdl.forms import MAX_NESTING
from propnet.gdl.reading import read
from propnet.gdl.source import MAX_CHARACTERS, MAX_REMARKS, Source
from propnet.lint.checker import Checker
from propnet.lint.findings import CheckSettings
from propnet.lint.text import TextCheck
from tests.support.bundled import sheet
from tests.support.infix_text import as_infix


@pytest.mark.parametrize(
    ("start", "opening"),
    [("", "("), ("(role p) ", "(f "), ("role(p) ", "f("), ("role(p) a :- ", "("), ("role(p) a :- ", "~(")],
)
def test_a_hundred_thousand_open_parentheses(start, opening):
    column = len(start) + MAX_NESTING * len(opening) + opening.index("(") + 1
    with pytest.raises(propnet.LimitError, match=f"^sheet:1:{column}: .*limit of {MAX_NESTING}") as caught:
        read(Source.from_text("sheet", start + opening * 100_000))
    assert len(str(caught.value)) < 400


@pytest.mark.parametrize(("role", "rule"), [("(role p)", "(<= a (f (g (h b"), ("role(p)", "a :- f(g(h(b")])
def test_rules_left_open_do_not_add_up_to_deep_nesting(role, rule):
    with pytest.raises(propnet.SheetError, match=r"^sheet:2:\d+: unbalanced"):
        read(Source.from_text("sheet", "\n".join([role, *[rule] * 50])))


def test_the_deepest_nesting_allowed_is_checked_and_played(tmp_path):
    depth = MAX_NESTING - 2
    term = "(f " * depth + "a" + ")" * depth
    test = "(or (true end) (and (role p) " * (depth // 2) + "(true end)" + "))" * (depth // 2)
    path = tmp_path / "deep.kif"
    path.write_text(f"(role p) (<= (legal p {term})) (next end) (goal p 7) (<= terminal {test})")
    checker = Checker(str(path), CheckSettings(playouts=10, engine="interpreter"))
    assert checker.read() + checker.run() == []
    assert checker.coverage.mean_goals == {"p": 7}


def test_the_size_of_a_file(tmp_path):
    path = tmp_path / "large.kif"
    path.write_text("(role p);".ljust(MAX_CHARACTERS))
    assert len(read(Source.from_file(path))[0].rules) == 1
    path.write_text("(role p);".ljust(MAX_CHARACTERS + 1))
    with pytest.raises(propnet.LimitError, match=rf"large\.kif: .*{MAX_CHARACTERS:,} characters"):
        propnet.load(path)


@pytest.mark.parametrize(
    "text", ["(role p)" + ")" * 500, "(role p)" + "(f ?x)" * 500, "role(p)" + " a,\nb." * 500]
)
def test_a_flood_of_errors_is_cut_short(text):
    findings = TextCheck(Source.from_text("sheet", text)).findings
    assert sum(finding.severity == "error" for finding in findings) == MAX_REMARKS
    assert findings[-1].kind == "too-many"


@pytest.mark.parametrize("syntax", [str, as_infix], ids=["KIF", "infix"])
def test_mangled_sheets_raise_only_our_errors(syntax):
    random = Random(1)
    tokens = re.findall(r"[\w?]+|<=|:-|\s+|.", syntax(re.sub(";.*", "", sheet("nim"))))
    outcomes = set()
    for _ in range(60):
        mangled = list(tokens)
        for _ in range(random.randint(1, 3)):
            mangled[random.randrange(len(tokens))] = random.choice([*tokens, *["", "not", "or", "\0"] * 20])
        with contextlib.suppress(propnet.Error):
            outcomes.add(TextCheck(Source.from_text("sheet", "".join(mangled))).is_valid)
    assert outcomes == {True, False}
