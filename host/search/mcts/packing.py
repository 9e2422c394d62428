"""Dropping what is no longer wanted. A dropped node's results live on in its parents' arms."""

from host.search.mcts.graph import NONE, Graph, Indices, arm_of, enter
from propnet.support.loops import compiled_no_alloc


@compiled_no_alloc
def reach(graph: Graph, least_visits: int, found: Indices, new_index: Indices) -> int:
    """List in `found` what the root reaches through edges with `least_visits`, and return how many they are.

    `new_index` comes full of NONE, and gets a zero for each.
    """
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
    return count


@compiled_no_alloc
def pack_nodes(graph: Graph, new_index: Indices) -> None:
    """Move the nodes that `reach` found to the front, and note where. The table must be empty."""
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
        enter(graph, kept)
        kept += 1
    header.nodes, header.root = kept, new_index[header.root]


@compiled_no_alloc
def pack_arms(graph: Graph, owners: Indices) -> None:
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
def pack_edges(graph: Graph, least_visits: int, new_index: Indices) -> None:
    """Move the edges that `reach` followed to the front, and hang them on their arms again."""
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
