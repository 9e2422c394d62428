import io
from random import Random

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from propnet import loads
from propnet.net.graph import write_dot, write_graphml
from tests.support.agreement import random_match
from tests.support.bundled import bundled, naive

ODD_SYMBOL = r'<a&amp"\n>'
KINDS = {"base", "input", "and", "or", "not", "transition", "legal", "goal", "terminal"}
NODES = range(5)
EDGES = [(a, b) for a in NODES for b in NODES]
CLOSURES = {
    "linear": "(<= (path ?a ?c) (true (edge ?a ?b)) (path ?b ?c))",
    "doubling": "(<= (path ?a ?c) (path ?a ?b) (path ?b ?c))",
    "mutual": "(<= (path ?a ?c) (on ?a ?c)) (<= (on ?a ?c) (path ?a ?b) (true (edge ?b ?c)))",
}


def test_every_cycle_passes_from_a_transition_to_its_base():
    graph = bundled("connect_four").graph
    kinds = nx.get_node_attributes(graph, "kind")
    assert set(kinds.values()) == KINDS
    backward = [(source, target) for source, target in graph.edges if source >= target]
    assert {(kinds[source], kinds[target]) for source, target in backward} == {("transition", "base")}
    assert all(graph.nodes[source]["term"] == graph.nodes[target]["term"] for source, target in backward)


def holding(graph, fluents, moves):
    """The nodes that are true."""
    on = set()
    for node, about in graph.nodes(data=True):
        inputs = [source in on for source in graph.predecessors(node)]
        if about["kind"] == "base":
            holds = about["term"] in fluents
        elif about["kind"] == "input":
            holds = moves.get(about["role"]) == about["term"]
        else:
            holds = all(inputs) if about["kind"] == "and" else any(inputs) != (about["kind"] == "not")
        if holds:
            on.add(node)
    return [graph.nodes[node] for node in on]


@pytest.mark.parametrize("name", ["tic_tac_toe", "goofspiel"])
def test_the_graph_means_what_the_rules_do(name):
    graph, rules, random = bundled(name).graph, naive(name), Random(1)
    for state in random_match(rules, random, depth_limit=20):
        legal = {role: rules.legal_moves(state, role) for role in rules.roles}
        moves = {role: random.choice(each) for role, each in legal.items() if each}
        on = holding(graph, state, moves)
        assert {(each["role"], each["term"]) for each in on if each["kind"] == "legal"} == {
            (role, move) for role in legal for move in legal[role]
        }
        assert any(each["kind"] == "terminal" for each in on) == rules.is_terminal(state)
        if not rules.is_terminal(state):
            after = {each["term"] for each in on if each["kind"] == "transition"}
            assert after == rules.next_state(state, list(moves.values()))


@pytest.mark.parametrize("closure", CLOSURES)
def test_recursion_gives_the_transitive_closure(closure):
    game = loads(
        f"""(role p) (legal p wait) (goal p 0) {" ".join(f"(init (edge {a} {b}))" for a, b in EDGES)}
        (<= (path ?a ?b) (true (edge ?a ?b))) {CLOSURES[closure]} (<= (legal p (go ?a ?b)) (path ?a ?b))""",
        engine="interpreter",
    )

    @settings(max_examples=60)
    @given(st.sets(st.sampled_from(EDGES), max_size=9))
    def check(edges):
        state = game.state([f"(edge {a} {b})" for a, b in edges])
        paths = nx.transitive_closure(nx.DiGraph(list(edges))).edges
        assert set(game.legal_moves(state, "p")) == {"wait", *(f"(go {a} {b})" for a, b in paths)}

    check()


def test_symbols_stay_text_in_both_formats():
    graph = loads(f"(role p) (legal p {ODD_SYMBOL}) (goal p 0)", engine="interpreter").graph
    graphml, dot = io.BytesIO(), io.BytesIO()
    write_graphml(graph, graphml)
    write_dot(graph, dot)
    assert ODD_SYMBOL in nx.get_node_attributes(nx.parse_graphml(graphml.getvalue()), "term").values()
    assert rb'label="(legal p <a&amp;amp\"\\n>)"' in dot.getvalue()
