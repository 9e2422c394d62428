"""The edges of the public API, with a propnet and without."""

import copy
import math
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import propnet
from host import SearchSettings
from host.search.budget import Budget
from host.search.mcts import Search
from tests.support.bundled import bundled, sheet

OPENING = ["(mark 1 1)", "noop"]


@pytest.fixture(params=["interpreter", "logic"])
def game(request):
    return bundled("tic_tac_toe", request.param)


def test_the_public_names_exist():
    assert dir(propnet) == sorted(propnet.__all__)
    assert all(getattr(propnet, name) for name in propnet.__all__)
    assert not hasattr(propnet, "Build")
    assert set(propnet.ENGINES) == {"auto", "jit", "interpreter", "scalar", "logic"}


def test_logic_needs_no_compiler_and_no_grounder():
    script = """import sys, propnet; game = propnet.load("nim", engine="logic")
game.playouts(game.initial_state, 1); assert not {"numba", "llvmlite", "clingo"} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_state_is_a_value_that_any_engine_takes(game):
    state = game.next_state(game.initial_state, OPENING)
    assert (
        len({state, pickle.loads(pickle.dumps(state)), copy.deepcopy(state), game.state(game.fluents(state))})
        == 1
    )
    assert state != game.initial_state
    assert bundled("tic_tac_toe", "scalar").legal_moves(state, "o") == game.legal_moves(state, "o")
    with pytest.raises(AttributeError):
        state._fluents = frozenset()


def test_a_game_is_pickled_as_its_sheet(game):
    twin = pickle.loads(pickle.dumps(game))
    assert (repr(twin), twin.initial_state, twin.notice) == (repr(game), game.initial_state, None)


def test_terms_may_come_in_any_case_spacing_and_collection(game):
    state = game.next_state(game.initial_state, OPENING)
    assert game.next_state(game.initial_state, ("( MARK 1\t1 )", "(Noop)")) == state
    assert game.next_state(game.initial_state, np.array(OPENING)) == state
    assert game.state(fluent.upper() for fluent in game.fluents(state)) == state
    assert game.legal_moves(state, " O ") == game.legal_moves(state, "o")


MISUSES = {
    "no such role": (lambda g, s: g.legal_moves(s, "z"), "no role z; the roles are x, o"),
    "a seat for a role": (lambda g, s: g.legal_moves(s, 0), "no role 0"),
    "fluents for a state": (lambda g, s: g.is_terminal(g.fluents(s)), "not a frozenset"),
    "a list for a state": (lambda g, s: g.goals([]), "not a list"),
    "another game's state": (
        lambda g, s: g.is_terminal(bundled("nim", "logic").initial_state),
        "another game",
    ),
    "one fluent for a list": (lambda g, s: g.state("(control x)"), "as a list"),
    "no fluents": (lambda g, s: g.state(None), "as a list"),
    "a number for a fluent": (lambda g, s: g.state([7]), "KIF text, not 7"),
    "an unknown symbol": (lambda g, s: g.state(["(control z)"]), "has (control z)"),
    "a move for a fluent": (lambda g, s: g.state(["(mark 1 1)"]), "has (mark 1 1)"),
    "half a fluent": (lambda g, s: g.state(["(control x"]), "has (control x"),
    "a variable": (lambda g, s: g.state(["(control ?p)"]), "has (control ?p)"),
    "endless nesting": (lambda g, s: g.state(["(control " * 5000 + "x" + ")" * 5000]), "no state"),
    "too few moves": (lambda g, s: g.next_state(s, OPENING[:1]), "one move for each of x, o"),
    "moves in no order": (lambda g, s: g.next_state(s, set(OPENING)), "one move for each"),
    "moves by role": (
        lambda g, s: g.next_state(s, dict(zip("xo", OPENING, strict=True))),
        "one move for each",
    ),
    "no moves": (lambda g, s: g.next_state(s, None), "one move for each"),
    "a missing move": (lambda g, s: g.next_state(s, ["(mark 1 1)", None]), "KIF text, not None"),
    "no playouts": (lambda g, s: g.playouts(s, 0), "count must be from 1"),
    "a fraction of playouts": (lambda g, s: g.playouts(s, 1e3), "count must be a whole number"),
    "no threads": (lambda g, s: g.playouts(s, 1, threads=0), "threads must be from 1"),
    "a word for a seed": (lambda g, s: g.playouts(s, 1, seed="a"), "seed must be a whole number"),
    "a negative depth": (lambda g, s: g.playouts(s, 1, depth_limit=-1), "depth_limit must be from 0"),
}


@pytest.mark.parametrize(("misuse", "words"), MISUSES.values(), ids=MISUSES)
def test_a_misuse_is_named(game, misuse, words):
    with pytest.raises(propnet.ArgumentError, match=re.escape(words)):
        misuse(game, game.initial_state)


@pytest.mark.parametrize(
    ("load", "words"),
    [
        (lambda: propnet.load("nim", engine="fast"), "no engine 'fast'"),
        (lambda: propnet.load("nim", engine=["jit"]), "no engine"),
        (lambda: propnet.load("conect_four"), "did you mean connect_four"),
        (lambda: propnet.load(None), "name or a path, not None"),
        (lambda: propnet.load("a\0b"), "name or a path"),
        (lambda: propnet.load(Path(__file__).parent), "cannot read"),
        (lambda: propnet.load(sheet("nim")), "propnet.loads"),
        (lambda: propnet.loads(b"(role p)"), "not a bytes"),
    ],
)
def test_a_misuse_of_loading_is_named(load, words):
    with pytest.raises(propnet.Error, match=words):
        load()


def test_a_seed_of_any_size_fixes_the_playouts(game):
    def play(seed, threads=1):
        return game.playouts(game.initial_state, np.int64(200), seed=seed, threads=threads)

    assert play(-1) == play(-1, threads=2) != play(1)
    assert play(10**30) == play(10**30)


def test_the_depth_limit_cuts_only_games_that_are_still_going(game):
    none = game.playouts(game.initial_state, 5, depth_limit=0)
    assert (none.count, none.cut, none.mean_length) == (5, 5, 0)
    assert all(map(math.isnan, none.mean_goals))
    assert game.playouts(game.initial_state, 100, depth_limit=9).cut == 0


def test_threads_may_share_a_game(game):
    def play(seed):
        return game.playouts(game.initial_state, 150, seed=seed)

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(play, range(4)))
    alone = propnet.load("tic_tac_toe", engine=game.engine)
    assert together == [alone.playouts(alone.initial_state, 150, seed=seed) for seed in range(4)]


def test_logic_builds_a_propnet_only_for_those_who_ask():
    game = bundled("tic_tac_toe", "logic")
    assert game.packed.fluents == bundled("tic_tac_toe").packed.fluents
    assert game.engine == "logic"


@pytest.mark.parametrize(("memory", "room_for_a_proof"), [(10_000, False), (1 << 20, True)])
def test_search_on_logic_finds_the_only_defence_and_keeps_to_its_memory(memory, room_for_a_proof):
    game = bundled("tic_tac_toe", "logic")
    state = game.state(["(cell 1 1 x)", "(cell 1 2 x)", "(cell 2 2 o)", "(control o)"])
    analyses = [
        Search(game, seed=1, settings=SearchSettings(memory=memory)).run(state, Budget(playouts=600))
        for _ in range(2)
    ]
    assert analyses[0].moves == analyses[1].moves
    assert analyses[0].moves["o"][0].move == "(mark 1 3)"
    assert analyses[0].solved == room_for_a_proof
    visits = sum(move.visits for move in analyses[0].moves["o"])
    assert visits < 600 if room_for_a_proof else visits == 600
    assert analyses[0].nodes <= memory // 1000


def test_search_on_logic_keeps_its_tree_and_always_has_a_move():
    game = bundled("tic_tac_toe", "logic")
    search = Search(game, seed=1)
    assert len(search.run(game.initial_state, Budget(seconds=1e-9)).moves["x"]) == 9
    first = search.run(game.initial_state, Budget(playouts=200))
    state = game.next_state(game.initial_state, [first.moves["x"][0].move, "noop"])
    assert 1 < search.run(state, Budget(playouts=1)).reused_nodes < first.nodes


def test_a_game_gives_its_text_and_takes_a_name():
    text = bundled("nim").text
    game = propnet.loads(text, name="mine", engine="logic")
    assert (game.name, game.text, game.initial_state) == ("mine", text, bundled("nim").initial_state)
    with pytest.raises(propnet.SheetError, match=r"^mine:1:1"):
        propnet.loads("(role", name="mine", engine="logic")
