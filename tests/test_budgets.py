"""A build that passes its budget is stopped, and its process is gone."""

import gc
import math

import psutil
import pytest

import propnet
from host.cli.main import main
from propnet.build import build
from propnet.build.child import BuildBudget, Child
from propnet.build.stages import NATIVE, PHASED, RULES
from tests.support.stuck import stuck

SHEET = "(role p) (goal p 9) (legal p go) (next done) (<= terminal (true done))"


@pytest.fixture
def stick(monkeypatch, tmp_path):
    """Make a stage stick. Return the list where the processes that build are noted."""
    monkeypatch.setenv("PROPNET_CACHE_DIR", str(tmp_path / "empty"))

    def at(stage, mishap):
        processes = []

        def start(budget, activity, _, *arguments):
            child = Child(budget, activity, stuck, *arguments, stage, mishap)
            processes.append(psutil.Process(child._process.pid))
            return child

        monkeypatch.setattr(build, "Child", start)
        return processes

    return at


@pytest.mark.parametrize(
    ("mishap", "budget", "words"),
    [
        (
            "sleeps",
            {"build_seconds": 0.2},
            r"grounding the rules passed its budget of 0\.2 s \(build_seconds",
        ),
        ("grows", {"build_megabytes": 150}, r"grounding the rules passed its budget of 150 MB \(build_mega"),
    ],
)
def test_a_stage_past_its_budget_is_stopped(stick, mishap, budget, words):
    processes = stick(RULES, mishap)
    with pytest.raises(propnet.LimitError, match=f"^<string>: {words}"):
        propnet.loads(SHEET, engine="interpreter", **budget)
    assert [process.is_running() for process in processes] == [False]


def test_a_build_that_dies_is_named_with_its_stage(stick):
    stick(RULES, "dies")
    with pytest.raises(propnet.Error, match=r"^<string>: while grounding the rules, .* status 9"):
        propnet.loads(SHEET, engine="scalar")


@pytest.mark.parametrize(("stage", "engine"), [(RULES, "logic"), (PHASED, "logic"), (NATIVE, "interpreter")])
def test_auto_plays_on_whichever_stage_is_stopped(stick, stage, engine):
    processes = stick(stage, "grows")
    game = propnet.loads(SHEET, build_megabytes=300)
    assert game.playouts(game.initial_state, 10).mean_goals == (9,)
    game._engines.build.has_ended(NATIVE, within=200)
    assert game.engine == engine
    assert "passed its budget of 300 MB" in game.notice
    assert not processes[0].is_running()


def test_without_a_propnet_what_needs_one_says_why(stick):
    stick(RULES, "sleeps")
    game = propnet.loads(SHEET, build_seconds=0.05)
    with pytest.raises(propnet.LimitError, match="passed its budget"):
        game.packed.rules  # noqa: B018


def test_a_game_that_is_dropped_stops_its_build(stick, monkeypatch):
    monkeypatch.setattr("propnet.engines.auto._BEFORE_PREPARING_LOGIC", 0)
    monkeypatch.setattr("propnet.engines.auto._FOR_GROUNDING", 0)
    processes = stick(RULES, "sleeps")
    game = propnet.loads(SHEET)
    assert processes[0].is_running()
    del game
    gc.collect()
    processes[0].wait(100)


def test_the_command_line_takes_budgets_and_tells_of_the_fallback(stick, capsys):
    stick(RULES, "sleeps")
    assert main(["info", "nim", "--build-megabytes", "1"]) == 1
    assert "passed its budget of 1 MB" in capsys.readouterr().err
    assert main(["play", "nim", "--build-seconds", "0.05", "-p", "random", "--json"]) == 0
    assert "note: nim has no propnet, so it plays on the slower `logic`" in capsys.readouterr().err


@pytest.mark.parametrize("value", [0, -1, math.nan, "10", None])
@pytest.mark.parametrize("name", ["build_seconds", "build_megabytes"])
def test_a_budget_must_be_a_positive_number(name, value):
    with pytest.raises(propnet.ArgumentError, match=name):
        propnet.loads(SHEET, **{name: value})


def test_a_budget_may_be_infinite():
    assert BuildBudget(math.inf, math.inf).passed(1e12, 1e12) is None
