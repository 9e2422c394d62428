"""A match in the terminal: told as it is played, with the person at the keyboard."""

import sys
from collections.abc import Sequence

from rich.columns import Columns
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from host.cli.terminal import plain, short_number
from host.search.analysis import Analysis
from host.search.match import Match, Step
from propnet import Game
from propnet.gdl.kif import natural_order
from propnet.layout.drawing import PositionArtist
from propnet.roles import player_roles

_MOVES_SHOWN = 3
_BAR_WIDTH = 20


class Commentary:
    def __init__(self, game: Game, screen: Console) -> None:
        self._game = game
        self._screen = screen
        self._artist = PositionArtist(game, screen)

    def open(self, players: Sequence[str | None]) -> None:
        """None stands for chance."""
        named = zip(self._game.roles, players, strict=True)
        seats = ", ".join(f"{role} is {player or 'chance'}" for role, player in named)
        self._say(Text.assemble(plain(self._game.name, "bold"), plain(f": {seats}")))
        self._screen.print(self._artist.draw(self._game.initial_state))

    def step(self, step: Step) -> None:
        played = dict(zip(self._game.roles, step.decisions, strict=True))
        moves = ", ".join(f"{role} plays {played[role].move}" for role in self._movers(step))
        self._say(plain(f"{step.number}. {moves}", "bold"))
        for role, decision in played.items():
            if decision.analysis is not None:
                self._screen.print(draw_analysis(decision.analysis, role, self._screen))
        self._screen.print(self._artist.draw(step.after, since=step.before))

    def close(self, match: Match) -> None:
        if match.goals is None:
            self._say(plain(f"Cut at the depth limit of {len(match.steps):,} steps.", "bold yellow"))
            return
        goals = {role: match.goals[self._game.roles.index(role)] for role in player_roles(self._game)}
        leaders = [role for role, goal in goals.items() if goal == max(goals.values())]
        if len(goals) == 1:
            verdict = "Game over"
        elif len(leaders) == len(goals):
            verdict = "A draw"
        else:
            verdict = f"{' and '.join(leaders)} {'wins' if len(leaders) == 1 else 'win'}"
        scores = ", ".join(f"{role} {goal}" for role, goal in goals.items())
        self._say(plain(f"{verdict}: {scores}", "bold green"))

    def _movers(self, step: Step) -> Sequence[str]:
        """The roles that had a choice. The others only wait, unless nobody had one."""
        roles = self._game.roles
        return [role for role, forced in zip(roles, step.forced, strict=True) if not forced] or roles

    def _say(self, line: Text) -> None:
        self._screen.print(line, soft_wrap=True)


class PrivateCommentary(Commentary):
    """Until the end, it shows only what the people at the keyboard play and see."""

    def __init__(self, game: Game, screen: Console, roles: Sequence[str]) -> None:
        super().__init__(game, screen)
        self._seats = [game.roles.index(role) for role in roles]

    def step(self, step: Step) -> None:
        for seat in self._seats:
            role = self._game.roles[seat]
            seen = " ".join(sorted(step.percepts[seat], key=natural_order)) or "nothing"
            self._say(plain(f"{step.number}. {role} plays {step.moves[seat]}, and sees {seen}", "bold"))

    def close(self, match: Match) -> None:
        if match.steps:
            self._screen.print(self._artist.draw(match.steps[-1].after))
        super().close(match)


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
    if analysis.evaluations:
        effort += f"{',' if analysis.playouts else ':'} {short_number(analysis.evaluations)} evaluations"
    if 2 * analysis.cut > analysis.playouts:
        effort += f", {analysis.cut / analysis.playouts:.0%} of them cut"
    return effort + ", and solved the position" * analysis.solved


class Keyboard:
    """A `Dialogue` that writes to `screen` and reads stdin."""

    def __init__(self, screen: Console) -> None:
        self._screen = screen
        self._explained = False

    def offer(self, role: str, moves: Sequence[str]) -> None:
        entries = [Text.assemble((f"#{n} ", "dim"), plain(move)) for n, move in enumerate(moves, 1)]
        self._screen.print(Padding(Columns(entries, padding=(0, 2)), (0, 2), expand=False))
        if not self._explained:
            self._explained = True
            hint = f"  Type a move, such as {_shortest_spelling(moves[0])}, or its number, #1. Ctrl-C leaves."
            self._screen.print(plain(hint, "dim"))

    def ask(self, role: str) -> str:
        self._screen.print(plain(f"{role}> ", "bold"), end="")
        # Bytes, so that a line in the wrong encoding is refused like any other slip.
        line = sys.stdin.buffer.readline() if sys.stdin is not None else b""
        if not line:
            self._screen.print()
            raise EOFError
        text = line.decode(sys.stdin.encoding, "replace").strip()
        if not sys.stdin.isatty():
            self._screen.print(plain(text))
        return text

    def refuse(self, reason: str) -> None:
        self._screen.print(plain(reason, "yellow"), soft_wrap=True)


def _shortest_spelling(move: str) -> str:
    words = move.strip("()")
    return move if "(" in words or " " not in words else f'"{words}" or "{words.partition(" ")[2]}"'
