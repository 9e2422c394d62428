"""A search's rate, and its view of the position."""

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from host.cli.terminal import plain, short_number
from host.search.analysis import Analysis

_MOVES_SHOWN = 3
_BAR_WIDTH = 20


def draw_analysis(analysis: Analysis, role: str, screen: Console) -> RenderableType:
    moves = analysis.moves[role]
    visits = sum(move.visits for move in moves)
    block = "#" if screen.options.ascii_only else "━"
    table = Table.grid(Column(overflow="fold"), Column(), Column(justify="right"), Column(), padding=(0, 2))
    for move in moves[:_MOVES_SHOWN]:
        if move.mean_goal is None:
            continue
        cells: list[RenderableType] = [f"{'proven ' if move.proven else 'expects'} {move.mean_goal:5.1f}"]
        if analysis.depth is None and visits:
            share = move.visits / visits
            cells += f"{share:.0%} of visits", Text(block * round(share * _BAR_WIDTH), "cyan")
        table.add_row(plain(move.move), *cells)
    return Padding(Group(plain(_effort(analysis, role), "dim"), table), (0, 2), expand=False)


def _effort(analysis: Analysis, role: str) -> str:
    depth = "" if analysis.depth is None else f" to depth {analysis.depth}"
    effort = f"{role} searched {short_number(analysis.nodes)} nodes{depth} in {analysis.seconds:.2f} s"
    if analysis.playouts:
        rate = short_number(analysis.playouts_per_second)
        effort += f": {short_number(analysis.playouts)} playouts, {rate} a second"
    if 2 * analysis.cut > analysis.playouts:
        effort += f", {analysis.cut / analysis.playouts:.0%} of them cut"
    return effort + ", and solved the position" * analysis.solved
