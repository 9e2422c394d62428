"""GDL games in OpenSpiel: its own tests and algorithms, and its own games as references."""

import copy
import importlib
import pickle
import subprocess
import sys
from collections import defaultdict
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gdl_games
import propnet
from tests.support.adapters import loaded

pytestmark = pytest.mark.extras
pyspiel = pytest.importorskip("pyspiel")
register = importlib.import_module("host.adapters.openspiel").register


def load(sheet, **options):
    name = "_".join(["test", sheet, *(f"{key}_{value}" for key, value in options.items())])
    if name not in pyspiel.registered_names():
        register(loaded(sheet), name=name, **options)
    return pyspiel.load_game(name)


def after(game, *moves):
    state = game.new_initial_state()
    for move in moves:
        state.apply_action(state.string_to_action(move))
    return state


def knowledge(state, player):
    kind = state.get_game().get_type()
    return (
        state.information_state_string(player),
        tuple(state.information_state_tensor(player)) if kind.provides_information_state_tensor else None,
        state.observation_string(player),
        tuple(state.observation_tensor(player)),
    )


@pytest.mark.parametrize("name", [*gdl_games.names(), "lock"])
@pytest.mark.parametrize("simultaneous", [None, True])
def test_random_sim_test(name, simultaneous):
    game = load(name, simultaneous=True) if simultaneous else load(name)
    pyspiel.random_sim_test(game, num_sims=2 if simultaneous else 5, serialize=True, verbose=False)


@pytest.mark.parametrize(
    ("name", "players", "words"),
    [
        ("connect_four", 2, "SEQUENTIAL DETERMINISTIC PERFECT_INFORMATION ZERO_SUM"),
        ("goofspiel", 2, "SIMULTANEOUS DETERMINISTIC PERFECT_INFORMATION ZERO_SUM"),
        ("oopsy_nim", 2, "SEQUENTIAL EXPLICIT_STOCHASTIC PERFECT_INFORMATION ZERO_SUM"),
        ("tic_tac_trio", 3, "SEQUENTIAL DETERMINISTIC PERFECT_INFORMATION GENERAL_SUM"),
        ("peg_solitaire", 1, "SEQUENTIAL DETERMINISTIC PERFECT_INFORMATION GENERAL_SUM"),
        ("card_duel", 2, "SEQUENTIAL EXPLICIT_STOCHASTIC IMPERFECT_INFORMATION ZERO_SUM"),
    ],
)
def test_the_declared_type(name, players, words):
    game = load(name)
    kind = game.get_type()
    assert game.num_players() == players
    assert [
        each.name for each in (kind.dynamics, kind.chance_mode, kind.information, kind.utility)
    ] == words.split()


@settings(max_examples=25)
@given(st.sampled_from(["tic_tac_toe", "connect_four"]), st.integers())
def test_the_tree_is_that_of_openspiels_own_game(name, seed):
    ours, theirs, random = (
        load(name).new_initial_state(),
        pyspiel.load_game(name).new_initial_state(),
        Random(seed),
    )
    while not theirs.is_terminal():
        assert (ours.current_player(), ours.legal_actions()) == (
            theirs.current_player(),
            theirs.legal_actions(),
        )
        action = random.choice(theirs.legal_actions())
        ours.apply_action(action)
        theirs.apply_action(action)
    assert ours.is_terminal()
    assert ours.returns() == theirs.returns()


def test_cfr_learns_to_switch_doors():
    from open_spiel.python.algorithms import cfr, expected_game_score

    game = load("monty_hall")
    solver = cfr.CFRPlusSolver(game)
    for _ in range(3):
        solver.evaluate_and_update_policy()
    value = expected_game_score.policy_value(game.new_initial_state(), [solver.current_policy()])
    assert value == pytest.approx([2 / 3 - 1 / 3])


def test_a_search_in_cpp_finds_the_win():
    game = load("tic_tac_toe")
    state = after(game, "(mark 1 1)", "(mark 2 1)", "(mark 1 2)", "(mark 2 2)")
    bot = pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, 1), 2.0, 100, 10, True, 1, False)
    assert state.action_to_string(bot.mcts_search(state).best_child().action) == "(mark 1 3)"


def test_a_player_knows_its_own_percepts_and_moves_and_no_more():
    game = load("card_duel", max_steps=9)
    deal = "(deal 1 2)", "(deal 3 4)"
    one, other = after(game, *deal, "(deal 5 6)", "(play 3)"), after(game, *deal, "(deal 5 7)", "(play 3)")
    assert knowledge(one, 0) == knowledge(other, 0)
    assert all(a != b for a, b in zip(knowledge(one, 1), knowledge(other, 1), strict=True))
    assert one.information_state_string(1).splitlines() == [
        "south",
        *(f"noop sees (dealt {card})" for card in (2, 4, 6)),
        "noop sees (played north 3)",
    ]


def test_the_guest_tells_histories_apart_only_by_its_door_and_the_goat():
    found = defaultdict(set)

    def visit(state):
        if state.is_player_node() and state.history():
            doors = tuple(each for each in str(state).replace(") (", ")|(").split("|") if "(car" not in each)
            found[doors].add(knowledge(state, 0))
        for action in state.legal_actions():
            visit(state.child(action))

    visit(load("monty_hall", max_steps=3).new_initial_state())
    assert [len(each) for each in found.values()] == [1] * 6
    for form in zip(*(each.pop() for each in found.values()), strict=True):
        assert len(set(form)) == 6


def test_observers_that_gdl_cannot_give_are_not_made():
    from open_spiel.python.observation import make_observation

    game = load("card_duel")
    for private in (pyspiel.PrivateInfoType.NONE, pyspiel.PrivateInfoType.ALL_PLAYERS):
        assert (
            make_observation(game, pyspiel.IIGObservationType(perfect_recall=False, private_info=private))
            is None
        )
    assert make_observation(game).tensor.shape == (len(game.features),)
    pyspiel.random_sim_test(game, 1, serialize=False, verbose=False, observer=game.make_observer({}))
    with pytest.raises(ValueError, match="takes no parameters"):
        make_observation(game, params={"depth": 1})


def test_simultaneous_choices_made_in_turn_stay_secret():
    game = load("goofspiel", simultaneous=False)
    assert game.get_type().information == pyspiel.GameType.Information.IMPERFECT_INFORMATION
    low, high = after(game, "(bid 1)"), after(game, "(bid 6)")
    assert knowledge(low, 1) == knowledge(high, 1)
    assert low.information_state_string(0) != high.information_state_string(0)
    pyspiel.random_sim_test(game, 2, serialize=True, verbose=False)


def test_joint_actions_may_be_flat():
    game = load("goofspiel")
    flat, listed = game.new_initial_state(), game.new_initial_state()
    assert flat.legal_actions() == list(range(36))
    assert flat.action_to_string(2 + 6 * 5) == "(bid 3) (bid 6)"
    flat.apply_action(2 + 6 * 5)
    listed.apply_actions([2, 5])
    assert str(flat) == str(listed)
    with pytest.raises(propnet.IllegalMoveError, match="no joint action 25"):
        flat.apply_action(25)
    with pytest.raises(propnet.ArgumentError, match="one action for each player"):
        flat.apply_actions([0])
    pyspiel.random_sim_test(pyspiel.convert_to_turn_based(game), 2, serialize=True, verbose=False)


def test_what_random_play_missed_is_played_right_or_refused():
    opening = [f"(try {digit})" for digit in range(9)]
    game = load("lock")
    assert game.get_type().dynamics == pyspiel.GameType.Dynamics.SEQUENTIAL
    heads, tails = after(game, *opening, "(call heads)"), after(game, *opening, "(call tails)")
    assert heads.current_player() == 1
    assert knowledge(heads, 1) == knowledge(tails, 1)
    with pytest.raises(propnet.RuleError, match="register it with zero_sum=False"):
        after(game, *opening, "(call heads)", "(call heads)").returns()
    assert after(load("lock", zero_sum=False), *opening, "(call heads)", "(call heads)").returns() == [1, 1]


def test_the_step_limit_ends_a_game():
    game = load("endless", max_steps=1)
    cut, stopped = after(game, "go"), after(game, "stop")
    assert (cut.is_terminal(), cut.returns(), stopped.returns()) == (True, [0], [1])
    assert (game.max_game_length(), game.min_utility(), game.max_utility()) == (1, -1, 1)
    with pytest.raises(propnet.IllegalMoveError, match="the game is over"):
        cut.apply_action(0)


@pytest.mark.parametrize(
    ("action", "words"), [(9, "action 9, noop, is not legal for x"), (99, "action 99 is not")]
)
def test_an_illegal_action_changes_nothing(action, words):
    state = load("tic_tac_toe").new_initial_state()
    with pytest.raises(propnet.IllegalMoveError, match=words):
        state.apply_action(action)
    assert (str(state), state.history()) == ("(control x)", [])


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda state: pickle.loads(pickle.dumps(state))])
def test_a_copy_goes_its_own_way(clone):
    state = after(load("oopsy_nim"), "(take 2)")
    twin = clone(state)
    assert twin.chance_outcomes() == [(face, 0.25) for face in range(4)]
    twin.apply_action(1)
    assert "(pile 8)" in str(twin)
    assert (state.history(), twin.history()) == ([1], [1, 1])
    assert state.is_chance_node()


def test_a_pickle_registers_its_game_in_a_new_process():
    state = after(load("nim"), "(take 1 1)")
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).legal_actions())"
    done = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(state), capture_output=True, check=True
    )
    assert done.stdout.decode().strip() == str(state.legal_actions())


def test_names(tmp_path):
    path = tmp_path / "nim (copy).kif"
    path.write_text(loaded("nim").text, encoding="utf-8")
    assert register(path) == register(path) == "gdl_nim_copy"
    for name in ("gdl_nim_copy", "nim"):
        with pytest.raises(propnet.ArgumentError, match=f"another game, or other options, as {name}"):
            register(loaded("tic_tac_toe"), name=name)
    with pytest.raises(propnet.ArgumentError, match="only letters, digits and underscores"):
        register(loaded("nim"), name="nim(2)")


def test_planes_are_those_of_openspiel_s_own_connect_four():
    ours = load("connect_four", observation="planes")
    assert ours.observation_tensor_shape() == [5, 6, 7]
    states = [game.new_initial_state() for game in (ours, pyspiel.load_game("connect_four"))]
    for action in (3, 3, 6, 0, 3):
        for state in states:
            state.apply_action(action)
    assert states[0].observation_tensor(0)[:126] == states[1].observation_tensor(0)
    assert pickle.loads(pickle.dumps(states[0])).observation_tensor(1) == states[0].observation_tensor(1)
