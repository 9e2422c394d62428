import json
import os
from pathlib import Path

import pytest

import propnet
from host.learn import store, training
from host.learn.model import mean_goal
from host.learn.training import train
from tests.support.bundled import bundled


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_report_names_a_player_that_plays(cli):
    outcome = cli("train", "oopsy_nim", "--games", 4000)
    lines = [" ".join(line.split()) for line in outcome.out.splitlines()]
    assert (outcome.status, outcome.err, os.listdir()) == (0, "", ["oopsy_nim.weights"])
    assert {"method tabular Q-learning", "player learned:weights=oopsy_nim.weights"} <= set(lines)
    assert [line.split()[0] for line in lines[-3:]] == ["role", "first", "second"]
    assert cli("play", "oopsy_nim", "--players", "learned:weights=oopsy_nim.weights", "random").status == 0


@pytest.mark.parametrize("method", ["q", "ntuple"])
def test_a_second_run_trains_the_weights_on(cli, method):
    cli("train", "oopsy_nim", "-o", "w", "--games", 2000, "--method", method, "--seed", 1)
    report = json.loads(cli("train", "oopsy_nim", "-o", "w", "--games", 1, "--json", "--seed", 1).out)
    assert (report["method"], report["games"], report["total_games"]) == (method, 1, 2001)
    model = store.read(Path("w"), propnet.load("oopsy_nim", engine="interpreter")).model
    assert mean_goal(model, 0, 1000, at_random=False, seed=0) >= 70


@pytest.mark.parametrize("method", ["q", "ntuple"])
def test_a_seed_and_a_number_of_games_fix_the_file(tmp_path, method):
    for name, seed in zip("abc", (1, 1, 2), strict=True):
        train(bundled("oopsy_nim"), name, method=method, games=50, seed=seed)
    a, b, c = ((tmp_path / name).read_bytes() for name in "abc")
    assert a == b != c


def test_the_shortest_time_still_gives_weights(tmp_path):
    assert train(bundled("oopsy_nim"), "w", method="ntuple", seconds=1e-9).games > 0
    assert store.read(tmp_path / "w", bundled("oopsy_nim")).games > 0


def test_ctrl_c_keeps_what_was_learnt(cli, tmp_path, monkeypatch):
    learn = training.QLearning.learn

    def interrupted(self, *limits):
        if self.games:
            raise KeyboardInterrupt
        learn(self, *limits)

    monkeypatch.setattr(training.QLearning, "learn", interrupted)
    outcome = cli("train", "oopsy_nim", "-o", "w")
    assert (outcome.status, os.listdir()) == (130, ["w"])
    assert "the weights so far are in w" in outcome.err
    assert store.read(tmp_path / "w", bundled("oopsy_nim")).games == 2000


def test_a_failed_save_leaves_the_old_weights(cli, tmp_path, monkeypatch):
    train(bundled("oopsy_nim"), "w", games=10)
    old = (tmp_path / "w").read_bytes()

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    outcome = cli("train", "oopsy_nim", "-o", "w", "--games", 10)
    assert (outcome.status, os.listdir(), (tmp_path / "w").read_bytes()) == (1, ["w"], old)
    assert "w: cannot write the weights: No space left" in outcome.err


def test_a_file_that_appears_during_training_is_kept(tmp_path):
    with pytest.raises(propnet.ArgumentError, match="not a file of weights"):
        train(bundled("oopsy_nim"), "w", games=1, progress=lambda stage: (tmp_path / "w").write_text("mine"))
    assert (os.listdir(), (tmp_path / "w").read_text()) == (["w"], "mine")


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("oopsy_nim -o notes", "notes: this is not a file of weights"),
        ("oopsy_nim -o .", ".: this is not a file of weights"),
        ("oopsy_nim -o no/w", "no/w: cannot write the weights: No such file"),
        ("oopsy_nim -o w --method ntuple", "the weights already there are of the method q"),
        ("tic_tac_toe -o w", "w: these weights are for another game: oopsy_nim"),
        ("tic_tac_toe --method q", "tic_tac_toe is too large for a table"),
        ("monty_hall", "monty_hall hides information"),
        ("over.kif", "over is over before the first move"),
        ("counting.kif --build-seconds 0.01", "learning needs the game's propnet, which could not be built"),
    ],
)
def test_a_refusal_gives_its_reason_and_touches_nothing(cli, sheet, tmp_path, monkeypatch, words, reason):
    train(bundled("oopsy_nim"), "w", games=1)
    monkeypatch.setattr("host.learn.tabular.MOST_STATES", 1000)
    sheet("my notes", "notes")
    sheet("(role p) (legal p a) terminal (goal p 0)", "over.kif")
    sheet(
        "(role p) (init z) (legal p a) (<= (next (s ?n)) (true ?n)) (<= terminal (true x)) (goal p 0)",
        "counting.kif",
    )
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    outcome = cli("train", *words.split())
    assert (outcome.status, outcome.out) == (1, "")
    assert reason in outcome.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
