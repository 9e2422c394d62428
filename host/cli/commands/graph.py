"""Write a game's propnet as GraphML or DOT."""

import argparse
import sys
from pathlib import Path

from host.cli import options, terminal
from propnet.support import outputs

_DOT_SUFFIXES = (".dot", ".gv")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_game(parser)
    options.add_build_budget(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="where to write (default: stdout)")
    parser.add_argument(
        "--format",
        choices=("graphml", "dot"),
        help="default: dot for a file that ends in .dot or .gv, otherwise graphml",
    )


def run(arguments: argparse.Namespace) -> int:
    from propnet.net.graph import write_dot, write_graphml

    path: Path | None = arguments.output
    options.check_output(path, "the graph", arguments.game)
    implied = "dot" if path is not None and path.suffix.lower() in _DOT_SUFFIXES else "graphml"
    write = write_dot if (arguments.format or implied) == "dot" else write_graphml
    graph = options.load_game(arguments.game, "interpreter", arguments).graph
    if path is None:
        write(graph, sys.stdout.buffer)
        return 0
    with outputs.replacing(path, "the graph") as file, terminal.progress(f"Writing {path}"):
        write(graph, file)
    summary = f"{path}: {graph.number_of_nodes():,} nodes, {graph.number_of_edges():,} edges"
    terminal.console().print(terminal.plain(summary), soft_wrap=True)
    return 0
