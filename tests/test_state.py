"""A state is a value, whatever it is made of, and single steps are safe to share."""

import gc
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import propnet
from tests.support.bundled import EVERY_ENGINE, bundled

OPENING = ["(mark 2 2)", "noop"]
# `pickle.dumps` of a state with the one fluent `(pile 3)`, by the release in which a state was only text.
OLD_PICKLE = (
    b"\x80\x02cpropnet.state\nState\nq\x00)\x81q\x01]q\x02c__builtin__\nfrozenset\nq\x03]q\x04"
    b"X\x08\x00\x00\x00(pile 3)q\x05a\x85q\x06Rq\x07ab."
)


def random_game(game, seed):
    choices, states = random.Random(seed), [game.initial_state]
    while not game.is_terminal(states[-1]):
        moves = [choices.choice(game.legal_moves(states[-1], role)) for role in game.roles]
        states.append(game.next_state(states[-1], moves))
    return states


def test_equal_states_hash_alike_on_every_engine_and_in_every_form():
    games = [random_game(bundled("connect_four", engine), 3) for engine in EVERY_ENGINE]
    games.append(pickle.loads(pickle.dumps(games[0])))
    assert all(game == games[0] for game in games)
    assert len({state for game in games for state in game}) == len(games[0]) > 7


def test_a_step_makes_no_text():
    game = bundled("connect_four")
    states = random_game(game, 1)[1:]
    game.goals(random_game(game, 1)[-1])
    game.goals(states[-1])
    assert len(set(states)) == len(states)
    assert all(state._text is None for state in states)


def test_an_old_pickle_loads():
    assert bundled("nim").fluents(pickle.loads(OLD_PICKLE)) == {"(pile 3)"}


def test_threads_and_finalisers_may_step_in_the_middle_of_a_step():
    game = bundled("breakthrough")

    def legal_moves(seed):
        return [[game.legal_moves(state, role) for role in game.roles] for state in random_game(game, seed)]

    def intrude(phase, _):
        game.next_state(game.initial_state, first_moves)

    first_moves = [game.legal_moves(game.initial_state, role)[0] for role in game.roles]
    expected, thresholds = list(map(legal_moves, range(8))), gc.get_threshold()
    gc.callbacks.append(intrude)
    gc.set_threshold(1, 10**9)
    try:
        with ThreadPoolExecutor(4) as threads:
            assert list(threads.map(legal_moves, range(8))) == expected
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(intrude)


def test_steps_leak_nothing():
    game = bundled("tic_tac_toe")
    move = game.legal_moves(game.initial_state, "x")[0]

    def held():
        for seed in range(500):
            game.goals(end := random_game(game, seed)[-1])
            game.fluents(end)
            game.next_state(game.initial_state, ["(MARK 1 1)", "noop"])
        gc.collect()
        return sys.getrefcount(move), sys.getallocatedblocks()

    (references, blocks), (references_after, blocks_after) = held(), held()
    assert references_after == references
    assert blocks_after - blocks < 400


@pytest.mark.parametrize(
    "moves", [[[], "noop"], [None, "noop"], ["(mark 2 2)"], [*OPENING, "noop"], ("noop", "noop")]
)
def test_odd_moves_are_refused(moves):
    game = bundled("tic_tac_toe")
    with pytest.raises((propnet.ArgumentError, propnet.IllegalMoveError)):
        game.next_state(game.initial_state, moves)


@pytest.mark.parametrize("engine", ["interpreter", "logic"])
def test_a_state_draws_itself(engine):
    game = bundled("tic_tac_toe", engine)
    state = game.next_state(game.initial_state, OPENING)
    lines = [" ".join(line.split()) for line in game.render(state).splitlines()]
    assert lines == ["3 · · ·", "2 · x ·", "1 · · ·", "1 2 3", "(control o)"]
    pictures = state._repr_mimebundle_(include=None, exclude=None)
    assert pictures["text/plain"] == game.render(state)
    assert (pictures["text/html"].count("·"), "background-color" in pictures["text/html"]) == (8, True)


def test_a_picture_shows_symbols_as_text():
    game = propnet.loads(
        "(role a) (init <b>[red]&) (legal a go) (goal a 0) (<= terminal (true x))", engine="logic"
    )
    assert game.render(game.initial_state) == "<b>[red]&"
    assert "&lt;b&gt;[red]&amp;" in game.initial_state._repr_mimebundle_()["text/html"]
