"""Tactics against their plain meaning, which single steps work out."""

from random import Random

import pytest

import propnet
from propnet.circuit.features import find_features
from propnet.circuit.pipeline import build_playout
from propnet.circuit.sample import random_steps, takes_turns
from propnet.circuit.tactics import find_tactics
from tests.support.bundled import bundled
from tests.support.circuits import evaluate
from tests.support.graph_games import GraphGame
from tests.support.sheets import in_a_row


def live_states(game, games, seed=0):
    random, states = Random(seed), []
    for _ in range(games):
        state = game.initial_state
        while not game.is_terminal(state):
            states.append(state)
            state = game.next_state(state, [random.choice(game.legal_moves(state, r)) for r in game.roles])
    return states


def run(game, circuit, states, port):
    """For each state, the port's bits."""
    held = [game.fluents(state) for state in states]
    wires = [sum((fluent in each) << at for at, each in enumerate(held)) for fluent in game.packed.fluents]
    inputs = {"state": wires, "does": [0] * len(game.packed.moves)}
    found = evaluate(circuit, inputs, len(states))[port]
    return [[wire >> at & 1 for wire in found] for at in range(len(states))]


def after(game, state, seat, move):
    """None unless the other roles have no choice."""
    moves = [[move] if at == seat else game.legal_moves(state, role) for at, role in enumerate(game.roles)]
    return None if any(own[1:] for own in moves) else game.next_state(state, [own[0] for own in moves])


def is_won_by(game, state, seat):
    low, high = game.goal_range
    goals = tuple(high if at == seat else low for at in range(len(game.roles)))
    return state is not None and game.is_terminal(state) and game.goals(state) == goals


def wins(game, state, seat):
    moves = game.legal_moves(state, game.roles[seat])
    return [move for move in moves if is_won_by(game, after(game, state, seat, move), seat)]


def tactics_of(game):
    return find_tactics(game.packed.rules, random_steps(game.packed.rules))


def test_a_threat_is_a_move_that_wins_at_once():
    game = bundled("connect_four")
    states = live_states(game, 30)
    expected = [[bool(wins(game, state, seat)) for seat in (0, 1)] for state in states]
    assert run(game, tactics_of(game).threats, states, "threat") == expected
    assert any(map(any, expected))


@pytest.mark.parametrize("seed", [0, 2, 3, 4])
def test_no_threat_is_false_in_any_game(seed):
    roles = ("a", "b", "c")[: 2 + seed % 2]
    game = GraphGame(roles, seed, constant_sum=True, simultaneous=seed > 1, size=30).load()
    states, tactics = live_states(game, 150), tactics_of(game)
    found = run(game, tactics.threats, states, "threat")
    claims = [
        (state, seat)
        for state, bits in zip(states, found, strict=True)
        for seat, bit in enumerate(bits)
        if bit
    ]
    assert all(wins(game, state, seat) for state, seat in claims)
    assert claims


def test_careful_rules_take_a_win_and_else_give_none_away():
    game = bundled("connect_four")
    states, rules = live_states(game, 20), tactics_of(game).careful
    narrowed = 0
    for state, legal in zip(states, run(game, rules.circuit, states, "legal"), strict=True):
        for seat, role in enumerate(game.roles):
            moves = game.legal_moves(state, role)
            children = {move: after(game, state, seat, move) for move in moves if move != "noop"}
            safe = [
                m
                for m, child in children.items()
                if game.is_terminal(child) or not wins(game, child, 1 - seat)
            ]
            allowed = {game.packed.moves[move] for move in rules.vocabulary.moves_of(seat) if legal[move]}
            assert allowed == set(wins(game, state, seat) or safe or moves)
            narrowed += len(allowed) < len(moves)
    assert narrowed > 20
    assert build_playout(rules).gates < 4 * build_playout(game.packed.rules).gates


def test_a_gap_is_a_free_cell_that_would_complete_a_line():
    game = propnet.loads(in_a_row(3, 3), engine="interpreter")
    stones = ["(stone 0 0 one)", "(stone 1 1 one)", "(stone 0 1 two)", "(stone 2 1 two)", "(turn one)"]
    states = [
        game.initial_state,
        game.state(stones),
        game.state([*stones[:3], "(stone 2 2 two)", "(turn one)"]),
    ]
    assert list(map(sum, run(game, tactics_of(game).gaps, states, "gap"))) == [0, 1, 0]


def test_games_of_chance_and_of_one_role_have_no_tactics():
    assert tactics_of(bundled("oopsy_nim")) is None
    assert tactics_of(bundled("peg_solitaire")) is None


def test_the_sample_shows_who_takes_turns():
    assert takes_turns(random_steps(bundled("tic_tac_trio").packed.rules))
    assert not takes_turns(random_steps(bundled("goofspiel").packed.rules))


def test_the_first_feature_tells_the_turn_and_most_are_clear():
    game = bundled("connect_four")
    features = find_features(game.packed.rules, random_steps(game.packed.rules), None)
    states = live_states(game, 10)
    found = run(game, features.circuit, states, "features")
    turns = {
        (bits[0], len(game.legal_moves(state, "red")) > 1)
        for state, bits in zip(states[:8], found, strict=False)
    }
    assert (features.turn_bits, len(turns), len({bit for bit, _ in turns})) == (1, 2, 2)
    assert sum(map(sum, found)) < len(features) * len(states) / 4
