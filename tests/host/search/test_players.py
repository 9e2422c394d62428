import re

import pytest

import propnet
from host.players.people import read_move
from host.players.specs import PlayerSpec
from host.search.match import play_match
from host.search.player import RandomPlayer

DROPS = ("(drop 1)", "(drop 3)", "(drop 4)")
MARKS = ("(mark 1 1)", "(Mark 2 3)", "(wipe 1 1)", "pass")


@pytest.mark.parametrize(
    ("typed", "moves", "move"),
    [
        ("(drop 3)", DROPS, "(drop 3)"),
        ("  DROP   3 ", DROPS, "(drop 3)"),
        ("3", DROPS, "(drop 3)"),
        ("#3", DROPS, "(drop 4)"),
        ("2,3", MARKS, "(Mark 2 3)"),
        ("4", MARKS, "pass"),
        ("(pass)", MARKS, "pass"),
    ],
)
def test_a_move_is_read_by_text_or_number(typed, moves, move):
    assert read_move(typed, moves) == move


@pytest.mark.parametrize(
    ("typed", "moves", "reason"),
    [
        ("2", DROPS, "2 is not a legal move here; to pick from the list"),
        ("#0", DROPS, "the list runs from #1 to #3"),
        ("5", MARKS, "the list runs from #1 to #4"),
        ("", DROPS, "type a move, such as (drop 1)"),
        ("1 1", MARKS, "could mean (mark 1 1) or (wipe 1 1)"),
        ("jump", MARKS, "jump is not a legal move here"),
    ],
)
def test_a_slip_is_refused_with_its_reason(typed, moves, reason):
    with pytest.raises(propnet.IllegalMoveError, match=re.escape(reason)):
        read_move(typed, moves)


@pytest.mark.parametrize("text", ["human", "random", "mcts", "mcts:time=0.5,threads=2,playouts=100"])
def test_a_player_spec_prints_as_it_was_typed(text):
    assert str(PlayerSpec.parse(text)) == text


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("deep_blue", "the players are human, random, mcts"),
        ("random:time=1", "it takes none"),
        ("mcts:depth=3", "it takes time, playouts, threads"),
        ("mcts:time=nan", "positive number of seconds"),
        ("mcts:playouts=1.5", "positive whole number"),
        ("mcts:threads=0", "from 1 to 1024"),
        ("mcts:time=1,time=2", "twice"),
    ],
)
def test_a_bad_player_spec_says_what_is_allowed(text, reason):
    with pytest.raises(propnet.ArgumentError, match=reason):
        PlayerSpec.parse(text)


def test_a_match_reports_each_step_and_stops_at_its_limit(bundled):
    game, seen = bundled("connect_four"), []
    match = play_match(game, [RandomPlayer(game, seed=1)] * 2, step_limit=3, on_step=seen.append)
    assert match.goals is None
    assert [step.number for step in seen] == [1, 2, 3]
    assert [step.before for step in seen] == [game.initial_state, seen[0].after, seen[1].after]


def test_a_match_needs_a_player_for_each_role(bundled):
    game = bundled("connect_four")
    with pytest.raises(propnet.ArgumentError, match="red, black"):
        play_match(game, [RandomPlayer(game)])
