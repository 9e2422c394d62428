"""Expand leaves with what a lookahead found: a first guess and a prior for each move, or a proof."""

import numpy as np
from numpy.typing import NDArray

from host.learn.lookahead import OPEN_ENDED, Outlook
from host.search.mcts.backup import settle_arm
from host.search.mcts.descent import expand
from host.search.mcts.graph import DECISION, LEAF, OPEN, Graph, Indices, rescore
from propnet.support.bits import Numbers
from propnet.support.loops import compiled_no_alloc


@compiled_no_alloc
def expand_with_guesses(
    graph: Graph,
    nodes: Indices,
    outlook: Outlook,
    first: Numbers,
    values: NDArray[np.float64],
    temperature: float,
    span: int,
) -> None:
    """A move is guessed to fall as far short of its node's `values` as it does of the best move."""
    rewards = outlook.rewards
    for index in range(len(nodes)):
        node = nodes[index]
        if graph.nodes[node].status != LEAF:
            continue
        expand(graph, node)
        if graph.nodes[node].status != OPEN:  # there was no room
            continue
        for role in range(graph.bandits.shape[1]):
            bandit, start = graph.bandits[node, role], first[index, role]
            if not (graph.nodes[node].kind == DECISION and role == graph.nodes[node].leader):
                for choice in range(bandit.arm_count):
                    arm = graph.arms[bandit.first_arm + choice]
                    arm.reward, arm.prior = values[index, role], 1 / bandit.arm_count
                    rescore(graph, arm)
                continue
            best, total = np.float32(0), np.float32(0)
            for choice in range(bandit.arm_count):
                best = max(best, rewards[start + choice, role])
            for choice in range(bandit.arm_count):
                arm = graph.arms[bandit.first_arm + choice]
                gap = np.float32(1) + (best - rewards[start + choice, role]) / np.float32(temperature)
                arm.prior = (outlook.lengths[start + choice] == OPEN_ENDED) / (gap * gap)
                total += arm.prior
            for choice in range(bandit.arm_count):
                arm = graph.arms[bandit.first_arm + choice]
                if outlook.lengths[start + choice] == OPEN_ENDED:
                    arm.reward = values[index, role] + rewards[start + choice, role] - best
                    arm.prior /= total
                    rescore(graph, arm)
                else:
                    for each in range(graph.bandits.shape[1]):
                        # Goals are whole numbers, and a proof needs more digits than a guess has.
                        graph.outcome[each] = np.rint(np.float64(rewards[start + choice, each]) * span) / span
                    settle_arm(graph, node, choice, outlook.lengths[start + choice] + 1)
