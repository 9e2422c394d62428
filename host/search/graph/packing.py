"""Dropping what is no longer wanted. A dropped node's results live on in its parents' arms."""

from host.search.graph.arms import arm_of
from host.search.graph.compiling import compiled
from host.search.graph.records import NONE, Graph, Indices
from host.search.graph.table import enter


@compiled
def reach(graph: Graph, least_visits: int, found: Indices, new_index: Indices) -> int:
    """List in `found` what the root reaches through links with `least_visits`, and return how many they are.

    `new_index` comes full of NONE, and gets a zero for each.
    """
    found[0], new_index[graph.header[0].root] = graph.header[0].root, 0
    count, done = 1, 0
    while done < count:
        node = found[done]
        done += 1
        if graph.seats[node, 0].arm_count == 0:
            continue
        seat = graph.seats[node, graph.nodes[node].leader]
        for choice in range(seat.arm_count):
            link = graph.arms[seat.first_arm + choice].link
            while link != NONE:
                child = graph.links[link].child
                if new_index[child] == NONE and graph.links[link].visits >= least_visits:
                    found[count], new_index[child] = child, 0
                    count += 1
                link = graph.links[link].sibling
    return count


@compiled
def pack_nodes(graph: Graph, new_index: Indices) -> None:
    """Move the nodes that `reach` found to the front, and note where. The table must be empty."""
    header, kept = graph.header[0], 0
    for node in range(header.nodes):
        if new_index[node] == NONE:
            continue
        new_index[node] = kept
        graph.nodes[kept] = graph.nodes[node]
        for role in range(graph.seats.shape[1]):
            graph.seats[kept, role] = graph.seats[node, role]
        for word in range(graph.states.shape[1]):
            graph.states[kept, word] = graph.states[node, word]
        for word in range(graph.legal.shape[1]):
            graph.legal[kept, word] = graph.legal[node, word]
        enter(graph, kept)
        kept += 1
    header.nodes, header.root = kept, new_index[header.root]


@compiled
def pack_arms(graph: Graph, owners: Indices) -> None:
    """Move the arms of `owners`, given in order of address, to the front, without their links."""
    kept = 0
    for index in range(len(owners)):
        for role in range(graph.seats.shape[1]):
            seat = graph.seats[owners[index], role]
            for choice in range(seat.arm_count):
                graph.arms[kept + choice] = graph.arms[seat.first_arm + choice]
                graph.arms[kept + choice].link = NONE
            seat.first_arm = kept
            kept += seat.arm_count
    graph.header[0].arms, graph.header[0].starved = kept, False


@compiled
def pack_links(graph: Graph, least_visits: int, new_index: Indices) -> None:
    """Move the links that `reach` followed to the front, and hang them on their arms again."""
    kept = 0
    for link in range(graph.header[0].links):
        old = graph.links[link]
        parent, child, visits = new_index[old.parent], new_index[old.child], old.visits
        if parent == NONE or visits < least_visits:
            continue
        new = graph.links[kept]
        new.parent, new.child, new.visits = parent, child, visits
        for role in range(graph.shares.shape[1]):
            graph.shares[kept, role] = graph.shares[link, role]
        hook = arm_of(graph, kept, graph.nodes[parent].leader)
        new.sibling, hook.link = hook.link, kept
        kept += 1
    graph.header[0].links = kept
