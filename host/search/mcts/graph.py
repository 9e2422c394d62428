"""The search graph in arrays, for compiled loops, and its transposition table.

A *node* is a state at a given ply, so move orders merge and yet no path can run in a circle. Each role has a
*bandit* in each node, with one *arm* for each legal move. An *edge* is a joint move that has been tried, and
has one *edge arm* for each role. Rewards run from 0 to 1.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from propnet.batch.space import Positions
from propnet.support.bits import Words
from propnet.support.loops import compiled_no_alloc, inlined_no_alloc

Records = NDArray[Any]
Indices = NDArray[np.int32]

NONE = -1

_FEWEST_NODES = 64
_MOST_ENTRIES = np.iinfo(np.int32).max
_EDGES_PER_NODE = 1.5
UNTRIED = 1e6

# A LEAF gets arms only when a descent passes through it: most nodes are visited once, and arms would be most
# of their memory. Nothing is left to search below a node that is EXHAUSTED or PROVEN, but the value of the
# first hangs on how some role breaks a tie.
LEAF, OPEN, EXHAUSTED, PROVEN = range(4)
# The kinds of node. Who has a choice: one player at most, chance too, or several players at once.
DECISION, CHANCE, SIMULTANEOUS = range(3)

HEADER = np.dtype(
    [
        ("nodes", np.int64),
        ("edges", np.int64),
        ("arms", np.int64),
        ("root", np.int64),
        ("chance", np.int64),  # a role, or NONE
        ("random", np.uint64),
        ("jitter", np.float64),  # these three are as in SearchSettings
        ("virtual_loss", np.float32),
        ("first_play_reduction", np.float32),
        ("guided", np.bool_),  # by PUCT. A leaf then gets its arms only with its priors.
        ("looks_ahead", np.bool_),  # an arm's reward is a first guess until it has a visit
        ("out_of_arms", np.bool_),  # a leaf has found no room for its arms
    ],
    align=True,
)
NODE = np.dtype(
    [
        ("visits", np.int64),  # pending ones included
        ("weight", np.float64),  # of its own playouts, and of the edges that are not settled
        ("ply", np.int32),
        ("results", np.int32),  # room to count the distinct results that a batch brings
        ("next", np.int32),  # in its bucket of the table
        ("leader", np.int32),  # the role with the widest choice, on whose arms the edges hang
        ("unsettled", np.int32),  # how many of those arms
        ("best", np.int32),  # the best of the settled ones, or NONE...
        ("ties", np.int32),  # ...how many are as good...
        ("length", np.int32),  # ...and in how many steps it ends the game
        ("status", np.int8),
        ("kind", np.int8),
        ("ambiguous", np.bool_),  # the tied arms differ for some other role
        ("mixing", np.bool_),  # a simultaneous node that has gone over from UCB to regret matching
    ],
    align=True,
)
BANDIT = np.dtype(
    [
        ("total", np.float64),  # the rewards, weighted
        ("exact", np.float64),  # the reward of the best settled arm, or of the game's end
        ("first_arm", np.int32),
        ("arm_count", np.int32),
    ]
)
_UCB_ARM = np.dtype(
    [
        ("value", np.float32),  # UCB is value + scale * ucb_width, so a choice takes no division
        ("ucb_width", np.float32),
        ("move", np.int32),
        ("edge", np.int32),
        ("virtual_losses", np.int32),  # descents whose results are still out
        ("length", np.int32),  # NONE until the arm is settled: all that can follow it is proven
        ("visits", np.int64),
        ("reward", np.float64),  # a sum over the visits; once settled, the exact reward
        ("prior", np.float32),  # only in a guided search
    ]
)
# A node that is mixing has no use for UCB's terms. In their place are an arm's regret, to which the role's
# present strategy is proportional, and its share of the average strategy.
_UCB_FIELDS: Any = _UCB_ARM.fields
ARM = np.dtype(_UCB_FIELDS | {"regret": _UCB_FIELDS["value"], "share": _UCB_FIELDS["ucb_width"]})
EDGE = np.dtype(
    [
        ("visits", np.int64),
        ("parent", np.int32),
        ("child", np.int32),
        ("sibling", np.int32),  # the next edge that hangs on the same arm
        ("step", np.int32),  # its place in the last trail that took it
    ]
)
# A *trail* lists the edges that a batch of descents took, ply by ply.
VISIT = np.dtype([("edge", np.int32), ("descents", np.int32)])
EDGE_ARM = np.dtype([("choice", np.int32), ("value", np.float32)])  # the child's value, when last looked at


class Graph(NamedTuple):
    header: Records
    nodes: Records
    bandits: Records
    arms: Records
    edges: Records
    edge_arms: Records
    states: NDArray[np.uint64]
    legal: NDArray[np.uint64]
    buckets: Indices
    outcome: NDArray[np.float64]
    """Room for a reward for each role."""
    payoffs: NDArray[np.float64]
    """Room to work in, with a place for each arm of a bandit."""
    move_offsets: NDArray[np.int64]
    """Where each role's bits start in a row of `legal`. If empty, a row has each role's count of moves."""


def empty_graph(positions: Positions, roles: int, memory: int) -> Graph:
    no_rows = positions.pack([])
    state_words, legal_words = no_rows.shape[1], positions.view(no_rows).legal.shape[1]
    node_bytes = NODE.itemsize + roles * BANDIT.itemsize + 8 * (state_words + legal_words) + 4
    node_bytes += int(_EDGES_PER_NODE * (EDGE.itemsize + roles * EDGE_ARM.itemsize))
    nodes = min(max(memory // 2 // node_bytes, _FEWEST_NODES), _MOST_ENTRIES // 2)
    arms = min(max(memory // 2 // ARM.itemsize, 4 * positions.most_moves), _MOST_ENTRIES)
    edges = int(_EDGES_PER_NODE * nodes)
    # The system commits these pages only as the tree grows into them.
    return Graph(
        header=np.zeros(1, HEADER),
        nodes=np.zeros(nodes, NODE),
        bandits=np.zeros((nodes, roles), BANDIT),
        arms=np.zeros(arms, ARM),
        edges=np.zeros(edges, EDGE),
        edge_arms=np.zeros((edges, roles), EDGE_ARM),
        states=np.zeros((nodes, state_words), np.uint64),
        legal=np.zeros((nodes, legal_words), np.uint64),
        buckets=np.full(nodes, NONE, np.int32),
        outcome=np.zeros(roles),
        payoffs=np.zeros(arms),
        move_offsets=positions.move_offsets,
    )


@inlined_no_alloc
def uniform(header: Any) -> float:
    """Step a 64-bit congruential generator, and return its top bits as a number in [0, 1)."""
    header.random = header.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(header.random >> np.uint64(40)) / (1 << 24)


@inlined_no_alloc
def arm_of(graph: Graph, edge: int, role: int) -> Any:
    """The arm that `role` pulls to follow `edge`."""
    return graph.arms[
        graph.bandits[graph.edges[edge].parent, role].first_arm + graph.edge_arms[edge, role].choice
    ]


@inlined_no_alloc
def rescore(graph: Graph, arm: Any) -> None:
    """Bring the two terms of the arm's UCB up to date. Not for a node that is mixing."""
    if arm.value == -math.inf:
        return
    tries = arm.visits + arm.virtual_losses
    if arm.visits == 0 and graph.header[0].looks_ahead:
        arm.value = np.float32(arm.reward) / (1 + graph.header[0].virtual_loss * np.float32(tries))
    elif tries == 0:
        arm.value = UNTRIED
    else:
        arm.value = np.float32(arm.reward) / (
            np.float32(arm.visits) + graph.header[0].virtual_loss * np.float32(arm.virtual_losses)
        )
    if graph.header[0].guided:
        arm.ucb_width = arm.prior / np.float32(1 + tries)
    else:
        arm.ucb_width = np.float32(1) / np.sqrt(np.float32(tries)) if tries else 0.0


@inlined_no_alloc
def _bucket(graph: Graph, rows: Words, index: int, ply: int) -> int:
    mixed = np.uint64(ply)
    for word in range(rows.shape[1]):
        mixed = (mixed * np.uint64(0x9E3779B97F4A7C15) ^ rows[index, word]) * np.uint64(0xBF58476D1CE4E5B9)
        mixed ^= mixed >> np.uint64(29)
    top = mixed * np.uint64(0x94D049BB133111EB) >> np.uint64(32)
    return int(np.int64(top * np.uint64(len(graph.buckets)) >> np.uint64(32)))


@inlined_no_alloc
def _holds(graph: Graph, node: int, rows: Words, index: int) -> bool:
    word = 0
    while word < rows.shape[1] and graph.states[node, word] == rows[index, word]:
        word += 1
    return bool(word == rows.shape[1])


@inlined_no_alloc
def _enter(graph: Graph, node: int) -> None:
    bucket = _bucket(graph, graph.states, node, graph.nodes[node].ply)
    graph.nodes[node].next = graph.buckets[bucket]
    graph.buckets[bucket] = node


@compiled_no_alloc
def attach(
    graph: Graph,
    first_edge: int,
    rows: Words,
    legal: Words,
    ended: NDArray[np.bool_],
    rewards: NDArray[np.float64],
) -> None:
    """Give the edges from `first_edge` on the nodes of `rows`. With NONE for an edge, make the root."""
    header = graph.header[0]
    for index in range(len(rows)):
        parent = NONE if first_edge == NONE else graph.edges[first_edge + index].parent
        ply = 0 if first_edge == NONE else graph.nodes[parent].ply + 1
        child = graph.buckets[_bucket(graph, rows, index, ply)]
        while child != NONE and not (graph.nodes[child].ply == ply and _holds(graph, child, rows, index)):
            child = graph.nodes[child].next
        if child == NONE:
            child = header.nodes
            header.nodes += 1
            node = graph.nodes[child]
            node.visits, node.weight, node.ply, node.length, node.best = 0, 0.0, ply, 0, NONE
            node.status, node.mixing = PROVEN if ended[index] else LEAF, False
            for role in range(graph.bandits.shape[1]):
                bandit = graph.bandits[child, role]
                bandit.total, bandit.exact, bandit.arm_count = 0.0, rewards[index, role], 0
            for word in range(rows.shape[1]):
                graph.states[child, word] = rows[index, word]
            for word in range(legal.shape[1]):
                graph.legal[child, word] = legal[index, word]
            _enter(graph, child)
        if first_edge != NONE:
            graph.edges[first_edge + index].child = child
            graph.nodes[child].visits += 1


@compiled_no_alloc
def find_state(graph: Graph, rows: Words) -> int:
    """Return the most visited node, at any ply, that holds the state `rows[0]`, or NONE."""
    best = NONE
    for node in range(graph.header[0].nodes):
        if _holds(graph, node, rows, 0) and (
            best == NONE or graph.nodes[node].visits > graph.nodes[best].visits
        ):
            best = node
    return best


def compact(graph: Graph, least_visits: int) -> None:
    """A dropped node's results live on in its parents' arms."""
    found, new_index = np.full((2, graph.header[0]["nodes"]), NONE, np.int32)
    _reach(graph, least_visits, found, new_index)
    graph.buckets.fill(NONE)
    _pack_nodes(graph, new_index)
    bandits = graph.bandits[: graph.header[0]["nodes"], 0]
    expanded = np.flatnonzero(bandits["arm_count"]).astype(np.int32)
    _pack_arms(graph, expanded[np.argsort(bandits["first_arm"][expanded])])
    _pack_edges(graph, least_visits, new_index)


@compiled_no_alloc
def _reach(graph: Graph, least_visits: int, found: Indices, new_index: Indices) -> None:
    """Put a zero in `new_index` for each node that the root reaches. `found` is room for a queue."""
    found[0], new_index[graph.header[0].root] = graph.header[0].root, 0
    count, done = 1, 0
    while done < count:
        node = found[done]
        done += 1
        if graph.bandits[node, 0].arm_count == 0:
            continue
        bandit = graph.bandits[node, graph.nodes[node].leader]
        for choice in range(bandit.arm_count):
            edge = graph.arms[bandit.first_arm + choice].edge
            while edge != NONE:
                child = graph.edges[edge].child
                if new_index[child] == NONE and graph.edges[edge].visits >= least_visits:
                    found[count], new_index[child] = child, 0
                    count += 1
                edge = graph.edges[edge].sibling


@compiled_no_alloc
def _pack_nodes(graph: Graph, new_index: Indices) -> None:
    """Move the nodes that `_reach` found to the front, and note where. The table must be empty."""
    header, kept = graph.header[0], 0
    for node in range(header.nodes):
        if new_index[node] == NONE:
            continue
        new_index[node] = kept
        graph.nodes[kept] = graph.nodes[node]
        for role in range(graph.bandits.shape[1]):
            graph.bandits[kept, role] = graph.bandits[node, role]
        for word in range(graph.states.shape[1]):
            graph.states[kept, word] = graph.states[node, word]
        for word in range(graph.legal.shape[1]):
            graph.legal[kept, word] = graph.legal[node, word]
        _enter(graph, kept)
        kept += 1
    header.nodes, header.root = kept, new_index[header.root]


@compiled_no_alloc
def _pack_arms(graph: Graph, owners: Indices) -> None:
    """Move the arms of `owners`, given in order of address, to the front, without their edges."""
    kept = 0
    for index in range(len(owners)):
        for role in range(graph.bandits.shape[1]):
            bandit = graph.bandits[owners[index], role]
            for choice in range(bandit.arm_count):
                graph.arms[kept + choice] = graph.arms[bandit.first_arm + choice]
                graph.arms[kept + choice].edge = NONE
            bandit.first_arm = kept
            kept += bandit.arm_count
    graph.header[0].arms, graph.header[0].out_of_arms = kept, False


@compiled_no_alloc
def _pack_edges(graph: Graph, least_visits: int, new_index: Indices) -> None:
    """Move the edges that `_reach` followed to the front, and hang them on their arms again."""
    kept = 0
    for edge in range(graph.header[0].edges):
        old = graph.edges[edge]
        parent, child, visits = new_index[old.parent], new_index[old.child], old.visits
        if parent == NONE or visits < least_visits:
            continue
        new = graph.edges[kept]
        new.parent, new.child, new.visits = parent, child, visits
        for role in range(graph.edge_arms.shape[1]):
            graph.edge_arms[kept, role] = graph.edge_arms[edge, role]
        leading_arm = arm_of(graph, kept, graph.nodes[parent].leader)
        new.sibling, leading_arm.edge = leading_arm.edge, kept
        kept += 1
    graph.header[0].edges = kept
