import json
import socket
import sys
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parents[1] / "stored" / "arena-1" / "matches" / "0001-duel-1v2.json"


@pytest.fixture
def replay(cli, tmp_path):
    """Replay the stored sample with some fields changed."""

    def run(*words, **changes):
        path = tmp_path / "match.json"
        path.write_text(json.dumps(json.loads(SAMPLE.read_text()) | changes))
        return cli("play", "--replay", path, *words)

    return run


def test_a_recorded_match_replays_as_it_was_shown(cli, tmp_path):
    path = tmp_path / "match.json"
    played = cli("play", "goofspiel", "-p", "random", "--seed", 1, "--engine", "logic", "--record", path)
    assert cli("play", "--replay", path) == played
    assert played.status == 0


def test_a_record_of_version_1_replays(cli):
    outcome = cli("play", "--replay", SAMPLE, "--json")
    assert json.loads(outcome.out)["goals"] == json.loads(SAMPLE.read_text())["goals"]
    assert "cheats forfeited at step 1 (illegal)" in outcome.err
    assert outcome.status == 0


def test_a_record_saved_by_an_editor_replays(cli, tmp_path):
    path = tmp_path / "match.json"
    path.write_text(json.dumps(json.loads(SAMPLE.read_text()), indent=2), "utf-8-sig", newline="\r\n")
    assert cli("play", "--replay", path) == cli("play", "--replay", SAMPLE)


def test_a_replay_neither_imports_nor_contacts_the_players(replay, tmp_path, monkeypatch):
    (tmp_path / "planted.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        outcome = replay(players=["planted:Player", f"http://127.0.0.1:{listener.getsockname()[1]}"])
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert outcome.status == 0
    assert "planted:Player" in outcome.out
    assert "planted" not in sys.modules


def test_names_in_a_record_stay_text(replay):
    outcome = replay(game="\x1b[2J", players=["[bold]\x1b]0;x\a", "y"])
    assert "[bold]\\x1b]0;x\\x07" in outcome.out
    assert "\x1b" not in outcome.out + outcome.err


def steps(*moves):
    return [{"moves": [move, move], "seconds": [0, 0]} for move in moves]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 3}, "of version 3, and this propnet reads up to version 2"),
        ({"format": "propnet arena"}, "not a valid propnet match file"),
        ({"steps": 3}, "$.steps"),
        ({"players": ["one"]}, "one entry a role"),
        ({"roles": ["x", "y"], "faults": []}, "roles are not those of its rules"),
        ({"rules": "(role"}, "unbalanced"),
        ({"goals": [1, 2]}, "has the goals (1, 2), but its moves lead to"),
        ({"steps": steps("(pick low)", "fly")}, "step 2 of the record"),
        ({"steps": steps(*["(pick low)"] * 3)}, "step 3 of the record comes after the end"),
        ({"steps": []}, "lead to None"),
    ],
)
def test_a_wrong_record_is_refused_with_the_cause(replay, changes, cause):
    outcome = replay(**changes)
    assert (outcome.status, outcome.out) == (1, "")
    assert "match.json: " in outcome.err
    assert cause in outcome.err


@pytest.mark.parametrize(
    "data", [b"", b"\xff", b'{"format": "propnet match", "ver', b'{"x":' + b"[" * 100_000]
)
def test_a_damaged_file_is_refused(cli, tmp_path, data):
    (tmp_path / "match.json").write_bytes(data)
    assert "not a valid propnet match file" in cli("play", "--replay", tmp_path / "match.json").err


def test_a_record_that_cannot_be_written_is_refused_before_the_match(cli, tmp_path):
    outcome = cli("play", "nim", "--record", tmp_path / "missing" / "match.json")
    assert (outcome.status, outcome.out) == (1, "")
    assert "cannot write the match" in outcome.err
