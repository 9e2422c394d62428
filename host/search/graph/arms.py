"""An arm's statistics."""

import math
from typing import Any

import numpy as np

from host.search.graph.records import Graph
from propnet.cpu.compiled import uncounted

UNTRIED = 1e6
# What a descent that is still out counts for, as a share of one that has come back with nothing.
_VIRTUAL_LOSS = np.float32(0.2)


@uncounted
def arm_of(graph: Graph, link: int, role: int) -> Any:
    """The arm that `role` pulls to follow `link`."""
    return graph.arms[graph.seats[graph.links[link].parent, role].first_arm + graph.shares[link, role].choice]


@uncounted
def rescore(arm: Any) -> None:
    if arm.value == -math.inf:
        return
    tries = arm.visits + arm.pending
    if tries == 0:
        arm.value, arm.doubt = UNTRIED, 0.0
    else:
        arm.value = np.float32(arm.reward) / (
            np.float32(arm.visits) + _VIRTUAL_LOSS * np.float32(arm.pending)
        )
        arm.doubt = np.float32(1) / np.sqrt(np.float32(tries))
