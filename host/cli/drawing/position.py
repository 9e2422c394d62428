"""A state as a person sees it: a board if the game has one, and the other fluents in a list."""

from collections.abc import Set

from rich.columns import Columns
from rich.console import Console, Group, RenderableType
from rich.padding import Padding

from host.cli.drawing.board import BoardArtist
from host.cli.terminal import plain
from host.layout.survey import grid_of
from propnet import Game, State
from propnet.gdl.kif import natural_order

# A board must not scroll away behind a sheet's bookkeeping.
_MOST_FLUENTS_UNDER_A_BOARD = 24


class PositionArtist:
    def __init__(self, game: Game, screen: Console) -> None:
        self._game = game
        grid, initial = grid_of(game), game.fluents(game.initial_state)
        self._board = None if grid is None else BoardArtist(grid, game.roles, initial, screen)

    def draw(self, state: State, *, since: State | None = None) -> RenderableType:
        """Draw `state`, and light up what differs from `since`."""
        fluents = self._game.fluents(state)
        changed = frozenset() if since is None else fluents ^ self._game.fluents(since)
        if self._board is None:
            return Padding(_list(fluents, changed, len(fluents)), (1, 2), expand=False)
        board, others = self._board.draw(fluents, changed)
        return Padding(
            Group(board, _list(others, changed, _MOST_FLUENTS_UNDER_A_BOARD)), (1, 2), expand=False
        )


def _list(fluents: Set[str], changed: Set[str], most: int) -> RenderableType:
    shown = sorted(fluents, key=lambda fluent: (fluent not in changed, natural_order(fluent)))[:most]
    entries = [
        plain(f, "" if f in changed or not changed else "dim") for f in sorted(shown, key=natural_order)
    ]
    if len(fluents) > most:
        entries.append(plain(f"and {len(fluents) - most:,} more", "dim"))
    return Columns(entries, padding=(0, 2))
