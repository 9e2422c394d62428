"""GDL games in PettingZoo: its own tests, and the step-by-step API as a reference."""

import copy
import importlib
import pickle
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gdl_games
import propnet
from tests.support.adapters import FAULTS, joint_moves, loaded, named, rewards_in

# PettingZoo advises names like player_0, but ours are the roles; and a player may start by knowing nothing.
pytestmark = [
    pytest.mark.extras,
    pytest.mark.filterwarnings("error:::pettingzoo.test"),
    pytest.mark.filterwarnings("ignore:We recommend agents to be named"),
    pytest.mark.filterwarnings("ignore:Observation numpy array is all zeros"),
]
checks = pytest.importorskip("pettingzoo.test")
adapter = importlib.import_module("host.adapters.pettingzoo")

NAMES = [*gdl_games.names(), "lock"]


def play(env, *moves):
    for move in moves:
        env.step(env.actions.index(move))


@pytest.mark.parametrize("name", NAMES)
def test_api_test(name):
    checks.api_test(adapter.env(loaded(name)))


@pytest.mark.parametrize("name", NAMES)
def test_parallel_api_test(name):
    checks.parallel_api_test(adapter.parallel_env(loaded(name)))


@pytest.mark.parametrize("name", NAMES)
def test_seed_tests(name):
    checks.seed_test(lambda: adapter.env(loaded(name)))
    checks.parallel_seed_test(lambda: adapter.parallel_env(loaded(name)))


def test_state_and_render_tests():
    game = loaded("goofspiel")
    checks.state_test(adapter.env(game), adapter.parallel_env(game))
    env = adapter.env(loaded("tic_tac_toe"), render_mode="ansi")
    env.reset()
    play(env, "(mark 2 2)")
    assert env.render() == "(cell 2 2 x) (control o)"


@settings(max_examples=25)
@given(
    st.sampled_from(["tic_tac_trio", "goofspiel", "oopsy_nim", "peg_solitaire", "card_duel"]),
    st.integers(0, 999),
)
def test_joint_moves_follow_the_rules(name, seed):
    game, random = loaded(name), Random(seed)
    env, state = adapter.parallel_env(game), game.initial_state
    seen, _ = env.reset(seed=seed)
    while env.agents:
        legal = {agent: named(env.actions, seen[agent]["action_mask"]) for agent in env.agents}
        assert legal == {agent: set(game.legal_moves(state, agent)) for agent in env.agents}
        played = {agent: random.choice(sorted(moves)) for agent, moves in legal.items()}
        seen, rewards, ended, _, _ = env.step({agent: env.actions.index(played[agent]) for agent in played})
        possible = {game.next_state(state, moves) for moves in joint_moves(game, state, played)}
        state = game.state(named(game.packed.fluents, env.state()))
        assert state in possible
        assert set(ended.values()) == {game.is_terminal(state)}
    assert list(rewards.values()) == rewards_in(game, state)


def test_turns_pass_over_players_with_nothing_to_do():
    env = adapter.env(loaded("tic_tac_toe"))
    env.reset()
    moves = iter(
        f"(mark {square})" for square in ("1 1", "1 2", "1 3", "2 1", "2 2", "2 3", "3 2", "3 1", "3 3")
    )
    turns = []
    for agent in env.agent_iter():
        _, reward, terminated, _, _ = env.last()
        turns.append((agent, reward))
        env.step(None if terminated else env.actions.index(next(moves)))
    assert turns == [*((agent, 0) for agent in "xoxoxoxox"), ("x", 1), ("o", -1)]


def test_a_simultaneous_choice_is_hidden_from_the_next_agent():
    env = adapter.env(loaded("goofspiel"))
    env.reset()
    before = env.observe("right")["observation"]
    play(env, "(bid 6)")
    assert env.agent_selection == "right"
    assert np.array_equal(env.last()[0]["observation"], before)
    assert not env.observe("left")["action_mask"].any()


def test_an_agent_sees_its_own_hand_only():
    game = loaded("card_duel")
    env = adapter.env(game)
    env.reset(seed=1)
    play(env, *["noop"] * 6)
    fluents = named(game.packed.fluents, env.state())
    for agent in env.agents:
        hand = [card for card in range(1, 9) if f"(holds {agent} {card})" in fluents]
        seen = named(env.features, env.observe(agent)["observation"])
        (latest,) = seen & {f"(sees (dealt {card}))" for card in hand}
        assert seen == {
            latest,
            "(does noop)",
            "(has_done noop)",
            *(f"(has_seen (dealt {card}))" for card in hand),
        }


def test_turns_that_ask_everyone_convert_to_joint_moves():
    from pettingzoo.utils import aec_to_parallel

    envs = aec_to_parallel(adapter.env(loaded("card_duel"))), adapter.parallel_env(loaded("card_duel"))
    results = [env.reset(seed=1) for env in envs]
    while envs[1].agents:
        np.testing.assert_equal(results[0][:2], results[1][:2])
        actions = {agent: seen["action_mask"].argmax() for agent, seen in results[1][0].items()}
        results = [env.step(actions) for env in envs]
    assert results[0][1:4] == results[1][1:4]


def test_the_step_limit_truncates():
    env = adapter.env(loaded("endless"), max_steps=2)
    env.reset()
    play(env, "go", "go")
    assert env.last(observe=False)[1:4] == (0, False, True)
    parallel = adapter.parallel_env(loaded("endless"), max_steps=1)
    parallel.reset()
    assert parallel.step({"walker": 0})[1:4] == ({"walker": 0}, {"walker": False}, {"walker": True})
    assert parallel.agents == []


@pytest.mark.parametrize(("moves", "words"), FAULTS)
def test_a_fault_in_the_rules_is_named(moves, words):
    env = adapter.env(loaded("endless"))
    env.reset()
    with pytest.raises(propnet.RuleError, match=words):
        play(env, *moves.split())


def test_an_illegal_action_loses():
    env = adapter.env(loaded("connect_four"))
    env.reset()
    play(env, "noop")
    assert (env.rewards, env.terminations) == ({"red": -1, "black": 0}, {"red": True, "black": True})
    parallel = adapter.parallel_env(loaded("connect_four"))
    parallel.reset()
    outcome = parallel.step({"red": np.array(0), "black": 0})[1:4]
    assert outcome == ({"red": 0, "black": -1}, env.terminations, env.truncations)
    with pytest.raises(propnet.ArgumentError, match=r"call reset\(\)"):
        parallel.step({"red": 0, "black": 7})


@pytest.mark.parametrize(
    ("actions", "words"),
    [
        ({"red": 0}, "one action for each of red, black"),
        ({"red": 8, "black": 7}, "red: 8 is no action; they are 0 to 7"),
        ({"red": "(drop 1)", "black": 7}, "is no action"),
    ],
)
def test_what_is_no_action_is_refused(actions, words):
    env = adapter.parallel_env(loaded("connect_four"))
    env.reset()
    with pytest.raises(propnet.ArgumentError, match=words):
        env.step(actions)
    assert env.agents == ["red", "black"]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_has_the_same_luck(clone):
    env = adapter.env(loaded("card_duel"))
    env.reset(seed=2)
    play(env, "noop")
    twin = clone(env)
    for each in (env, twin):
        play(each, *["noop"] * 5)
    assert np.array_equal(env.state(), twin.state())
    env.reset(seed=3)
    play(env, *["noop"] * 6)
    assert not np.array_equal(env.state(), twin.state())


def test_own_planes_put_the_agent_s_pieces_first():
    env = adapter.env("connect_four", observation="own_planes")
    env.reset()
    env.step(3)
    seen = [env.observe(agent) for agent in env.agents]
    assert [each["observation"][:2].sum(axis=(1, 2)).tolist() for each in seen] == [[1, 0], [0, 1]]
    assert env.observation_space("red").contains(seen[0])
