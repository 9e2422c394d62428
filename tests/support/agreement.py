"""Choose states with the naive evaluator, and hold a game to what it says about them."""

from collections import Counter
from itertools import compress
from typing import NamedTuple

import numpy as np
import pytest

import propnet
from tests.support.odds import tolerance

PLAYOUTS = 10_000


class Position(NamedTuple):
    """What the naive evaluator says about a state, and about one joint move if there is any."""

    fluents: frozenset
    terminal: bool
    legal: list
    goal_values: list
    moves: list | None
    after: frozenset | None


def examine(naive, state, random):
    terminal = naive.is_terminal(state)
    legal = [naive.legal_moves(state, role) for role in naive.roles]
    goal_values = [naive.goal_values(state, role) for role in naive.roles]
    if terminal or not all(legal):
        return Position(state, terminal, legal, goal_values, None, None)
    moves = [random.choice(choices) for choices in legal]
    return Position(state, terminal, legal, goal_values, moves, naive.next_state(state, moves))


def random_match(naive, random, *, depth_limit):
    """Return the states of one match of random moves."""
    states = [naive.initial_state]
    while len(states) <= depth_limit and not naive.is_terminal(states[-1]):
        moves = [random.choice(naive.legal_moves(states[-1], role)) for role in naive.roles]
        states.append(naive.next_state(states[-1], moves))
    return states


def odd_states(state, other, pool, random):
    """States near `state` that play may never reach. If `other` is a step away, their turns differ."""
    pool = sorted(pool)
    name = random.choice(sorted(state ^ other) or pool or [""]).split(" ")[0]
    return [
        state | other,
        state & other,
        frozenset(f for f in state | other if f in (other if f.startswith(name) else state)),
        state ^ frozenset(random.sample(pool, min(2, len(pool)))),
        frozenset(fluent for fluent in pool if random.random() < 0.4),
    ]


def check_position(game, position):
    state, where = game.state(position.fluents), sorted(position.fluents)
    assert game.fluents(state) == position.fluents
    assert game.is_terminal(state) == position.terminal, where
    for role, moves in zip(game.roles, position.legal, strict=True):
        if moves or position.terminal:
            assert sorted(game.legal_moves(state, role)) == moves, (role, where)
        else:
            with pytest.raises(propnet.RuleError):
                game.legal_moves(state, role)
    if all(len(values) == 1 for values in position.goal_values):
        assert game.goals(state) == tuple(value for (value,) in position.goal_values), where
    else:
        with pytest.raises(propnet.RuleError):
            game.goals(state)
    if position.moves:
        after = game.next_state(state, position.moves)
        assert game.fluents(after) == position.after, (position.moves, where)
        assert after == game.state(position.after)


def check_playouts(game, fluents, odds):
    """Compare a batch of playouts with the exact odds."""

    def play():
        return game.playouts(game.state(fluents), PLAYOUTS, seed=1, depth_limit=odds.depth_limit)

    def check(what, measured, chances, samples):
        mean, margin = tolerance({value: chance for value, chance in chances.items() if chance}, samples)
        assert measured == pytest.approx(mean, abs=margin), (what, odds.depth_limit, sorted(fluents))

    if odds.fault:
        if odds.fault * PLAYOUTS > 25:  # A rarer fault could be missed by chance.
            with pytest.raises(propnet.RuleError):
                play()
        return
    result = play()
    assert result.count == PLAYOUTS
    check("share cut", result.cut / PLAYOUTS, {1: odds.cut, 0: odds.endings.total()}, PLAYOUTS)
    lengths, goals = Counter({odds.depth_limit: odds.cut}), [Counter() for _ in game.roles]
    for (values, length), chance in odds.endings.items():
        lengths[length] += chance
        for chances, value in zip(goals, values, strict=True):
            chances[value] += chance
    check("length", result.mean_length, lengths, PLAYOUTS)
    if finished := PLAYOUTS - result.cut:
        for role, mean, chances in zip(game.roles, result.mean_goals, goals, strict=True):
            check(f"goal of {role}", mean, chances, finished)


def check_batch(game, positions):
    """The same on arrays. A state that is at fault spoils any array that it is in."""
    batch, sound = game.batch, []
    for each in positions:
        if all(len(values) == 1 for values in each.goal_values) if each.terminal else all(each.legal):
            sound.append(each)
        else:
            with pytest.raises(propnet.RuleError):
                batch.legal([game.state(each.fluents)])
    states = batch.pack([game.state(each.fluents) for each in sound])
    assert batch.is_terminal(states).tolist() == [each.terminal for each in sound]
    for each, mask, goals, flags in zip(
        sound, batch.legal(states), batch.goals(states), batch.features(states), strict=True
    ):
        assert set(compress(batch.fluents, flags)) == each.fluents
        assert [sorted(compress(batch.moves, own)) for own in mask] == each.legal
        assert goals.tolist() == [values[0] if each.terminal else 0 for values in each.goal_values]
    live = [each for each in sound if each.moves]
    moves = np.array([list(map(batch.moves.index, each.moves)) for each in live]).reshape(-1, len(game.roles))
    after = batch.next_states(states[~batch.is_terminal(states)], moves)
    assert list(map(game.fluents, batch.unpack(after))) == [each.after for each in live]


def check_records(game, naive, starts, depth_limit, replayed=4):
    """Play with random weights. Some games must replay on the naive evaluator, and all must add up."""
    batch, roles = game.batch, len(game.roles)
    weights = np.exp(np.random.default_rng(1).normal(size=(roles, len(batch.moves))))
    options = {"record": True, "statistics": "per_state", "depth_limit": depth_limit, "seed": 1}
    states = [game.state(each) for each in starts]
    found = batch.playouts(states, 700, weights=weights, **options)
    total = batch.playouts(states, 700, weights=weights, **options | {"record": False, "statistics": "total"})
    assert np.array_equal(total.move_counts, found.move_counts.sum(axis=0))
    assert np.array_equal(total.move_goal_sums, found.move_goal_sums.sum(axis=0))
    assert np.array_equal((found.moves >= 0).sum(axis=2), found.lengths[..., None].repeat(roles, axis=2))
    assert found.mean_length == pytest.approx(found.lengths.mean())
    for index, start in enumerate(starts):
        ended, goals, moves = found.ended[index], found.goals[index], found.moves[index]
        assert found.cut[index] == (~ended).sum()
        assert not ended.any() or found.mean_goals[index] == pytest.approx(goals[ended].mean(axis=0))
        plays = (moves[ended, :, :, None] == np.arange(len(batch.moves))).sum(axis=1)
        assert np.array_equal(found.move_counts[index], plays.sum(axis=0))
        assert np.array_equal(found.move_goal_sums[index], (plays * goals[ended, :, None]).sum(axis=0))
        for number in range(699, 699 - replayed, -1):
            state = start
            for joint_move in moves[number, : found.lengths[index, number]]:
                texts = [batch.moves[move] for move in joint_move]
                assert not naive.is_terminal(state)
                assert all(
                    m in naive.legal_moves(state, role) for role, m in zip(naive.roles, texts, strict=True)
                )
                state = naive.next_state(state, texts)
            assert naive.is_terminal(state) == ended[number]
            assert (
                naive.goals(state) == tuple(goals[number])
                if ended[number]
                else found.lengths[index, number] == depth_limit
            )
