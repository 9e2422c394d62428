from random import Random

import pytest

import gdl_games
from propnet import loads
from propnet.circuit.passes.phases import find_phases, in_phase
from tests.support.bundled import bundled
from tests.support.circuits import evaluate
from tests.support.random_sheets import random_sheet


def check_phases(game):
    rules, random = game.packed.rules, Random(1)
    names, phases = rules.vocabulary, find_phases(rules)
    specialised = [in_phase(rules, phase).circuit for phase in phases]
    state = game.initial_state
    for step in range(25):
        if game.is_terminal(state):
            break
        bits = [fluent in game.fluents(state) for fluent in names.fluents]
        assert all(bits[fluent] == value for fluent, value in phases[step % len(phases)].items())
        moves = [random.choice(game.legal_moves(state, role)) for role in game.roles]
        does = [names.moves[move] == own for seat, own in enumerate(moves) for move in names.moves_of(seat)]
        inputs = {"state": bits, "does": does}
        assert evaluate(specialised[step % len(phases)], inputs, 1) == evaluate(rules.circuit, inputs, 1)
        state = game.next_state(state, moves)


@pytest.mark.parametrize("name", gdl_games.names())
def test_a_bundled_game_keeps_to_its_phases(name):
    check_phases(bundled(name))


@pytest.mark.parametrize("seed", range(4))
def test_a_random_sheet_keeps_to_its_phases(seed):
    check_phases(loads(random_sheet(seed), engine="interpreter"))


@pytest.mark.parametrize(("name", "period"), [("peg_solitaire", 1), ("breakthrough", 2), ("tic_tac_trio", 3)])
def test_the_cycle_of_turns_is_found(name, period):
    assert len(find_phases(bundled(name).packed.rules)) == period
