"""The propnet in formats that other programs read."""

import json
from typing import BinaryIO

import networkx as nx

from propnet.net.graph import Propnet

_SHAPES = {
    "base": "box",
    "input": "invhouse",
    "and": "ellipse",
    "or": "diamond",
    "not": "invtriangle",
    "transition": "cds",
    "legal": "house",
    "goal": "octagon",
    "sees": "note",
    "terminal": "doubleoctagon",
}


def write_graphml(graph: Propnet, file: BinaryIO) -> None:
    """GraphML has no lists, so the graph's `roles` are written as one JSON string."""
    view = nx.subgraph_view(graph)
    view.graph = {"roles": json.dumps(graph.graph["roles"], ensure_ascii=False)}
    nx.write_graphml_xml(view, file)


def write_dot(graph: Propnet, file: BinaryIO) -> None:
    file.write(b"digraph propnet {\n")
    for node, attributes in graph.nodes(data=True):
        kind = attributes["kind"]
        # Graphviz reads backslash escapes and HTML entities in a label.
        label = (
            attributes.get("sentence", kind).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        )
        file.write(f'  {node} [kind="{kind}", shape={_SHAPES[kind]}, label="{label}"];\n'.encode())
    file.writelines(f"  {source} -> {target};\n".encode() for source, target in graph.edges)
    file.write(b"}\n")
