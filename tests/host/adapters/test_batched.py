"""The batched environment, against the step-by-step API."""

import copy
import pickle
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gdl_games
import propnet
from host.adapters.batched import SEVERAL, BatchedEnv
from host.imports import MissingExtraError
from tests.support.adapters import ENDLESS, FAULTS, joint_moves, loaded, named, rewards_in


class Shadow:
    """Follows one game of a batch. It is not told chance's moves, so it keeps each state that fits."""

    def __init__(self, game, env):
        self.game, self.env, self.ends = game, env, 0
        self.restart()

    def restart(self):
        self.states, self.known, self.steps = {self.game.initial_state}, [set() for _ in self.env.players], 0

    def check_legal(self, masks, mover):
        legal = [named(self.env.actions, mask) for mask in masks]
        for state in self.states:
            assert legal == [set(self.game.legal_moves(state, role)) for role in self.env.players]
        choosers = [player for player, moves in enumerate(legal) if len(moves) > 1]
        busy = [player for player, moves in enumerate(legal) if moves != {"noop"}]
        assert mover == (SEVERAL if len(choosers) > 1 else (choosers or busy or [0])[0])

    def step(self, actions, observations, rewards, terminated, truncated):
        played = {role: self.env.actions[each] for role, each in zip(self.env.players, actions, strict=True)}
        seen = [named(self.env.features, flags) for flags in observations]
        self.states = {
            self.game.next_state(state, moves)
            for state in self.states
            for moves in joint_moves(self.game, state, played)
            if self.expected(state, moves) == seen
        }
        self.known, self.steps = (
            [{each for each in own if each.startswith("(has_")} for own in seen],
            self.steps + 1,
        )
        assert self.states
        for state in self.states:
            assert terminated == self.game.is_terminal(state)
            assert rewards.tolist() == pytest.approx(
                rewards_in(self.game, state) if terminated else [0] * len(seen)
            )
        assert truncated == (self.steps == self.env.max_steps and not terminated)
        if terminated or truncated:
            self.ends += 1
            self.restart()

    def expected(self, state, moves):
        game = self.game
        if not game.hides_information:
            return [game.fluents(game.next_state(state, moves))] * len(self.env.players)
        told = dict(zip(game.roles, zip(moves, game.percepts(state, moves), strict=True), strict=True))
        return [
            known
            | {f"({verb} {told[role][0]})" for verb in ("does", "has_done")}
            | {f"({verb} {percept})" for verb in ("sees", "has_seen") for percept in told[role][1]}
            for role, known in zip(self.env.players, self.known, strict=True)
        ]


def follow(game, size, seed, max_steps=500):
    """Check the first and last games of a batch, until each has ended twice."""
    env = BatchedEnv(game, size, max_steps=max_steps)
    now = first = env.reset(seed=seed)
    shadows = {index: Shadow(game, env) for index in (0, size - 1)}
    while min(shadow.ends for shadow in shadows.values()) < 2:
        for index, shadow in shadows.items():
            shadow.check_legal(now.legal[index], now.mover[index])
        actions = env.random_actions()
        now = env.step(actions)
        ended, last = now.terminated | now.truncated, now.observations.copy()
        assert (now.observations[ended] == first.observations[0]).all()
        last[ended] = now.final_observations
        for index, shadow in shadows.items():
            shadow.step(
                actions[index], last[index], now.rewards[index], now.terminated[index], now.truncated[index]
            )


@pytest.mark.parametrize("name", [*gdl_games.names(), "lock"])
def test_it_plays_by_the_rules(name):
    follow(loaded(name), 515, seed=1)


@settings(max_examples=20)
@given(
    st.sampled_from(["tic_tac_toe", "goofspiel", "oopsy_nim", "monty_hall"]),
    st.integers(1, 1100),
    st.integers(0, 2**64 - 1),
    st.integers(1, 10),
)
def test_any_size_seed_and_limit(name, size, seed, max_steps):
    follow(loaded(name), size, seed, max_steps)


def test_the_numbering_that_stored_policies_rely_on():
    env = BatchedEnv("connect_four", 1)
    assert env.actions == (*(f"(drop {x})" for x in range(1, 8)), "noop")
    cells = (f"(cell {x} {y} {who})" for x in range(1, 8) for y in range(1, 7) for who in ("black", "red"))
    assert env.features == (*cells, "(control black)", "(control red)")

    env = BatchedEnv(loaded("lock"), 1)
    assert env.players == ("ann", "bob")
    assert env.actions == ("(call heads)", "(call tails)", *(f"(try {d})" for d in range(10)), "wait")

    env = BatchedEnv(loaded("monty_hall"), 1)
    assert env.actions == ("(pick 1)", "(pick 2)", "(pick 3)", "noop", "stay", "switch")
    percepts = [f"({thing} {door})" for thing in ("car", "goat") for door in (1, 2, 3)]
    parts = ("sees", percepts), ("does", env.actions), ("has_seen", percepts), ("has_done", env.actions)
    assert env.features == tuple(f"({verb} {term})" for verb, terms in parts for term in terms)


def test_chance_is_fair_and_unseen():
    env = BatchedEnv(loaded("monty_hall"), 6000)
    env.reset(seed=2)
    picked, _, switched = (
        env.step(np.full(env.size, env.actions.index(move))) for move in ("(pick 1)", "noop", "switch")
    )
    assert len(np.unique(picked.observations, axis=0)) == 1
    assert (switched.rewards == 1).mean() == pytest.approx(2 / 3, abs=0.03)


def test_random_actions_are_uniform():
    env = BatchedEnv(loaded("breakthrough"), 11_000)
    legal = np.flatnonzero(env.reset(seed=3).legal[0, 0])
    counts = Counter(env.random_actions()[:, 0].tolist())
    assert sorted(counts) == legal.tolist()
    assert list(counts.values()) == pytest.approx([env.size / len(legal)] * len(legal), rel=0.25)


def play(env, steps):
    return np.array([env.step(env.random_actions()).observations for _ in range(steps)])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_seed_or_a_copy_repeats_the_games(clone):
    env = BatchedEnv(loaded("card_duel"), 20)
    env.reset(seed=4)
    opening = play(env, 4)
    twin = clone(env)
    assert np.array_equal(play(env, 9), play(twin, 9))
    env.reset(seed=4)
    assert np.array_equal(play(env, 4), opening)
    env.reset()
    assert not np.array_equal(play(env, 4), opening)


def test_one_action_a_game_is_the_movers():
    joint, single = BatchedEnv(loaded("tic_tac_trio"), 50), BatchedEnv(loaded("tic_tac_trio"), 50)
    joint.reset(seed=5)
    now = single.reset()
    for _ in range(30):
        actions = joint.random_actions()
        own = actions[np.arange(50), now.mover].astype(np.uint8)
        now.mover[:], now.legal[:] = 0, False  # these are the caller's to spoil
        now = single.step(own)
        assert np.array_equal(now.observations, joint.step(np.asfortranarray(actions)).observations)


@pytest.mark.parametrize(
    ("actions", "error", "words"),
    [
        (
            [0, 7],
            propnet.IllegalMoveError,
            r"in game 1, action 7, noop, is not legal for red; .* \(drop 7\)$",
        ),
        ([[0, 7], [1, 1]], propnet.IllegalMoveError, "is not legal for black; the legal moves are noop$"),
        ([8, 0], propnet.ArgumentError, "in game 0, 8 is no action; they are 0 to 7"),
        ([0, -1], propnet.ArgumentError, "-1 is no action"),
        ([0.0, 1.0], propnet.ArgumentError, r"integers of shape \(2,\) or \(2, 2\), not float64"),
        ([0], propnet.ArgumentError, r"of shape \(1,\)"),
    ],
)
def test_bad_actions_are_refused_and_change_nothing(actions, error, words):
    env = BatchedEnv(loaded("connect_four"), 2)
    env.reset()
    with pytest.raises(error, match=words):
        env.step(actions)
    assert named(env.features, env.step([2, 2]).observations[0, 0]) == {"(cell 3 1 red)", "(control black)"}


def test_an_action_that_only_another_player_has_is_illegal():
    env = BatchedEnv(loaded("lock"), 1)
    env.reset()
    with pytest.raises(propnet.IllegalMoveError, match="wait, is not legal for ann"):
        env.step([env.actions.index("wait")])


def test_simultaneous_moves_need_an_action_for_each_player():
    env = BatchedEnv(loaded("goofspiel"), 1)
    with pytest.raises(propnet.ArgumentError, match=r"call reset\(\)"):
        env.step([0])
    env.reset()
    with pytest.raises(propnet.ArgumentError, match="several players have a choice"):
        env.step([0])


@pytest.mark.parametrize(("moves", "words"), FAULTS)
def test_a_fault_in_the_rules_is_named_and_changes_nothing(moves, words):
    env = BatchedEnv(loaded("endless"), 2)
    go, (*opening, fatal) = 0, map(env.actions.index, moves.split())
    env.reset()
    for action in opening:
        env.step([go, action])
    with pytest.raises(propnet.RuleError, match=words):
        env.step([go, fatal])
    observations = env.step([go, go]).observations
    assert np.array_equal(observations[0], observations[1])


def test_an_endless_game_is_truncated():
    env = BatchedEnv(loaded("endless"), 2, max_steps=5)
    go, _, stop = range(3)
    env.reset()
    for _ in range(4):
        env.step([go, go])
    last = env.step([go, stop])
    assert (last.truncated.tolist(), last.terminated.tolist()) == ([True, False], [False, True])
    assert last.rewards.tolist() == [[0], [1]]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda game: BatchedEnv(game, 0), "size must be from 1"),
        (lambda game: BatchedEnv(game, 1, max_steps=1.5), "max_steps must be a whole number"),
        (lambda game: BatchedEnv(game, 1).reset(seed=-1), "seed must be from 0"),
        (lambda game: BatchedEnv(None, 1), "expected a bundled game's name or a path"),
    ],
)
def test_bad_options(make, words):
    with pytest.raises(propnet.ArgumentError, match=words):
        make(loaded("nim"))


def test_a_game_with_no_propnet_is_refused():
    game = propnet.loads(ENDLESS, name="vast", engine="logic", build_megabytes=1)
    with pytest.raises(propnet.LimitError, match=r"^vast: .*budget.* needs a game that can be grounded"):
        BatchedEnv(game, 1)


@pytest.mark.parametrize(("extra", "package"), [("openspiel", "pyspiel"), ("pettingzoo", "gymnasium")])
def test_a_missing_extra_is_named(monkeypatch, extra, package):
    for module in [each for each in sys.modules if each.startswith(f"host.adapters.{extra}")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(MissingExtraError, match=rf"needs {package}.*\[{extra}\]"):
        __import__(f"host.adapters.{extra}")


def test_each_game_starts_and_restarts_from_its_given_state():
    game = loaded("tic_tac_toe")
    states = [game.next_state(game.initial_state, [move, "noop"]) for move in ("(mark 1 1)", "(mark 2 2)")]
    env, expected = BatchedEnv(game, 2), game.batch.features(states)
    now, restarts = env.reset(seed=1, states=states), np.zeros(2, int)
    assert np.array_equal(now.observations[:, 0], expected)
    for _ in range(30):
        now = env.step(env.random_actions())
        assert np.array_equal(now.observations[now.terminated, 0], expected[now.terminated])
        assert (now.legal[now.terminated, 1].sum(axis=1) == 8).all()
        restarts += now.terminated
    assert restarts.min() >= 3
    assert np.array_equal(env.reset(states=states[1]).observations[:, 0], expected[[1, 1]])
    assert env.reset().legal[:, 0].sum() == 18
    with pytest.raises(propnet.ArgumentError, match="give one state to start from, or 2, not 4"):
        env.reset(states=states * 2)
    with pytest.raises(propnet.ArgumentError, match="the game is over in state 0"):
        env.reset(states=game.state(["(cell 1 1 x)", "(cell 2 2 x)", "(cell 3 3 x)"]))


def test_planes_are_seen_from_each_player_s_side_on_request():
    shared, own = (
        BatchedEnv(loaded("connect_four"), 3, observation=each) for each in ("planes", "own_planes")
    )
    shared.reset()
    own.reset()
    assert shared.step([0, 1, 2]).observations[:, :, :2].sum(axis=(0, 3, 4)).tolist() == [[3, 0], [3, 0]]
    assert own.step([0, 1, 2]).observations[:, :, :2].sum(axis=(0, 3, 4)).tolist() == [[3, 0], [0, 3]]
    with pytest.raises(propnet.ArgumentError, match="hides information, which planes would show"):
        BatchedEnv(loaded("monty_hall"), 1, observation="planes")
    with pytest.raises(propnet.ArgumentError, match="observation must be one of"):
        BatchedEnv(loaded("nim"), 1, observation="pixels")
