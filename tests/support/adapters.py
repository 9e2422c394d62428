"""Small sheets with what the bundled games lack, and helpers that know only the public API."""

import itertools
from functools import cache

import propnet
from tests.support.bundled import bundled

# `go` for ever. `stop` ends the game with a goal off the usual scale. After one `go`, the rules fail:
# `jump` leaves no legal move, and `stop` no goal. Later, `stop` gives two, and then one that is no number.
ENDLESS = """
(role walker)
(follows a b) (follows b c) (follows c d) (follows d a)
(init (at a))
(<= (legal walker go) (true (at ?x)))
(<= (legal walker stop) (true (at ?x)))
(<= (legal walker jump) (true (at b)))
(<= (next (at ?y)) (true (at ?x)) (follows ?x ?y) (does walker go))
(<= (next (stopped ?x)) (true (at ?x)) (does walker stop))
(<= terminal (true (stopped ?x)))
(worth a 150) (worth c 1) (worth c 2) (worth d much)
(<= (goal walker ?n) (true (stopped ?x)) (worth ?x ?n))
"""
FAULTS = [
    ("go jump", "walker has no legal move"),
    ("go stop", "walker has no goal"),
    ("go go stop", "walker has 2 goals"),
    ("go go go stop", "the goal of walker is much"),
]

# Turn-taking and zero-sum, unless ann opens the lock, which one random game in a billion does. Then both
# choose at once, and both win if they agree. Chance, which is not the last role, has no choice and no goal.
LOCK = """
(role random) (role ann) (role bob)
(succ 0 1) (succ 1 2) (succ 2 3) (succ 3 4) (succ 4 5) (succ 5 6) (succ 6 7) (succ 7 8) (succ 8 9)
(digit 9) (<= (digit ?d) (succ ?d ?e))
(side heads) (side tails)
(init (pin 0))
(legal random tick)
(<= (legal ann (try ?d)) (digit ?d) (not (true (pin 9))))
(<= (legal bob wait) (not (true (pin 9))))
(<= (legal ann (call ?s)) (side ?s) (true (pin 9)))
(<= (legal bob (call ?s)) (side ?s) (true (pin 9)))
(<= (next (pin ?n)) (true (pin ?m)) (succ ?m ?n) (does ann (try ?m)))
(<= (next agreed) (does ann (call ?s)) (does bob (call ?s)))
(<= going (true (pin ?n)))
(<= terminal (not going))
(<= (goal ann 100) (true agreed))
(<= (goal ann 0) (not (true agreed)))
(goal bob 100)
"""

_SHEETS = {"endless": ENDLESS, "lock": LOCK}


@cache
def loaded(name):
    if name in _SHEETS:
        return propnet.loads(_SHEETS[name], name=name, engine="interpreter")
    return bundled(name)


def rewards_in(game, state):
    return [
        (goal - 50) / 50 for role, goal in zip(game.roles, game.goals(state), strict=True) if role != "random"
    ]


def joint_moves(game, state, played):
    """Each way for chance, and players with no choice, to complete the moves of a dict by role."""
    return itertools.product(
        *([played[role]] if role in played else game.legal_moves(state, role) for role in game.roles)
    )


def named(names, flags):
    return set(itertools.compress(names, flags))
