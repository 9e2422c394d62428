"""The graph's layout.

A *node* is a state at a given ply, so move orders merge and yet no path can run in a circle. A *seat* is one
role's part of a node: a bandit, with one *arm* a legal move. A *link* is a joint move that has been tried,
and a *share* is one role's part of it. Rewards run from 0 to 1.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Records = NDArray[Any]
Indices = NDArray[np.int32]

NONE = -1

# A LEAF gets arms only when a descent passes through it: most nodes are visited once, and arms would be most
# of their memory. Nothing is left to search below a node that is EXHAUSTED or PROVEN, but the value of the
# first hangs on how some role breaks a tie.
LEAF, OPEN, EXHAUSTED, PROVEN = range(4)
# Who has a choice: one role at most, that and chance, or several roles at once.
PLAIN, CHANCY, CONTESTED = range(3)

HEADER = np.dtype(
    [
        ("nodes", np.int64),
        ("links", np.int64),
        ("arms", np.int64),
        ("root", np.int64),
        ("chance", np.int64),  # a role, or NONE
        ("random", np.uint64),
        ("starved", np.bool_),  # a leaf has found no room for its arms
    ],
    align=True,
)
NODE = np.dtype(
    [
        ("visits", np.int64),  # pending ones included
        ("weight", np.float64),  # of its own playouts, and of the links that are not settled
        ("ply", np.int32),
        ("next", np.int32),  # in its bucket of the table
        ("leader", np.int32),  # the role with the widest choice, on whose arms the links hang
        ("unsettled", np.int32),  # how many of those arms
        ("best", np.int32),  # the best of the settled ones, or NONE...
        ("ties", np.int32),  # ...how many are as good...
        ("length", np.int32),  # ...and in how many steps it ends the game
        ("status", np.int8),
        ("kind", np.int8),
        ("ambiguous", np.bool_),  # the tied arms differ for some other role
    ],
    align=True,
)
SEAT = np.dtype(
    [
        ("total", np.float64),  # the rewards, weighted
        ("exact", np.float64),  # the reward of the best settled arm, or of the game's end
        ("first_arm", np.int32),
        ("arm_count", np.int32),
    ]
)
ARM = np.dtype(
    [
        ("value", np.float32),  # value and doubt are cached, so that a choice takes no division
        ("doubt", np.float32),
        ("move", np.int32),
        ("link", np.int32),
        ("pending", np.int32),  # descents whose results are still out
        ("length", np.int32),  # NONE until the arm is settled: all that can follow it is proven
        ("visits", np.int64),
        ("reward", np.float64),  # a sum over the visits; once settled, the exact reward
    ]
)
LINK = np.dtype(
    [
        ("visits", np.int64),
        ("parent", np.int32),
        ("child", np.int32),
        ("sibling", np.int32),  # the next link that hangs on the same arm
        ("step", np.int32),  # its place in the last trail that took it
    ]
)
# A *trail* lists the links that a batch of descents took, ply by ply.
STEP = np.dtype([("link", np.int32), ("descents", np.int32)])
SHARE = np.dtype([("choice", np.int32), ("value", np.float32)])  # the child's value, when last looked at


class Graph(NamedTuple):
    header: Records
    nodes: Records
    seats: Records
    arms: Records
    links: Records
    shares: Records
    states: NDArray[np.uint64]
    legal: NDArray[np.uint64]
    buckets: Indices
    move_offsets: NDArray[np.int64]
    """Where each role's bits start in a row of `legal`. If empty, a row has each role's count of moves."""
