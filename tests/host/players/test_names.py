import json
import sys

import pytest

import propnet
from host.players.seating import seated
from host.players.specs import PlayerSpec
from host.search.match import play_match
from tests.support import players
from tests.support.players import named, picking


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        ("mcts: time=0.5, threads=2", "mcts:time=0.5,threads=2"),
        ("mcts:port=/dev/ttyUSB0,baud=115200", "mcts:port=/dev/ttyUSB0,baud=115200"),
        ("http://Example.invalid/", "http://example.invalid:9147"),
        ("http://[::1]:80/ggp", "http://[::1]:80/ggp"),
        ("never.imported:My.Player", "never.imported:My.Player"),
    ],
)
def test_a_name_has_one_spelling(name, spelling):
    assert str(PlayerSpec.parse(name)) == spelling
    assert PlayerSpec.parse(spelling) == PlayerSpec.parse(name)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("localhost:9147", "http://HOST:PORT for a GGP server"),
        ("mtcs:time=1", "no player is called 'mtcs'"),
        ("mcts:baud=115200", "a baud, but no port"),
        ("random:port=auto", "random has no option 'port'"),
        *(
            (url, "a remote player is named as")
            for url in (
                "ftp://a",
                "http://",
                "http://a:0",
                "http://a:99999",
                "http://u@a",
                "http://a/\r\nX: y",
            )
        ),
    ],
)
def test_a_bad_name_says_what_is_expected(name, cause):
    with pytest.raises(propnet.ArgumentError, match=cause):
        PlayerSpec.parse(name)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("no_such_module:Player", "No module named 'no_such_module'"),
        ("json:Nothing", "has no attribute 'Nothing'"),
        ("math:pi", "is a float, not a class"),
        ("json:JSONDecoder", "cannot make the player json:JSONDecoder from a game"),
        ("copy:copy", r"has no method choose\(state, role\)"),
    ],
)
def test_a_class_that_is_no_player_is_refused(name, cause):
    with pytest.raises(propnet.ArgumentError, match=cause):
        PlayerSpec.parse(name).create(propnet.loads(picking("a"), engine="logic"))


@pytest.mark.parametrize("names", [["High", "Low"], ["High", "random", "Low"]])
def test_chance_takes_no_player(names):
    game = propnet.loads(picking("a", "RANDOM", "b", steps=30), engine="logic")
    names = [name if name == "random" else f"{players.__name__}:{name}" for name in names]
    with seated(game, names, seed=1) as seats:
        match = play_match(game, seats)
    assert match.goals == (100, 100, 0)
    assert {step.decisions[1].move for step in match.steps} == {"(Pick high)", "(Pick low)"}


def test_play_finds_a_class_in_the_current_folder(cli, sheet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    sheet("from tests.support.players import Low as Mine", "my_own_player.py")
    outcome = cli("play", sheet(picking("a")), "-p", "my_own_player:Mine", "--engine", "logic", "--json")
    assert json.loads(outcome.out)["goals"] == [0]


def test_what_a_player_prints_stays_out_of_json(cli, sheet):
    outcome = cli("play", sheet(picking("a")), "-p", named(players.High), "--engine", "logic", "--json")
    assert json.loads(outcome.out)["steps"][0]["moves"] == ["(Pick high)"]


@pytest.mark.parametrize(
    ("role", "cause"),
    [
        ("raises", "failed as raises: KeyError: 'oops' ("),
        ("exits", "failed as exits: SystemExit: 3"),
        ("cheats", "is not a legal move for cheats"),
        ("mumbles", "not None"),
    ],
)
def test_play_says_how_a_users_player_failed(cli, sheet, role, cause):
    outcome = cli("play", sheet(picking(role)), "-p", named(players.ByRole), "--engine", "logic")
    assert outcome.status == 1
    assert cause in outcome.err
