"""Asking a player for a move, and seeing its search on the way."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from threading import Event

from host.search.analysis import Analysis
from host.search.match import as_decision, ask
from host.search.player import Decision, Player, Thinker
from host.search.player_spec import PlayerSpec
from host.search.view import View
from propnet import Game, State

# A playout that is still going at a slice's end is lost, and on `logic` one can take most of a second.
_SLICE_SECONDS, _SLICE_SECONDS_ON_LOGIC = 0.15, 2.0
_MOST_SLICES_OF_PLAYOUTS, _LEAST_PLAYOUTS_IN_A_SLICE = 16, 10_000
_FOR_EVER = 1e6


def sliced(spec: PlayerSpec, game: Game) -> tuple[PlayerSpec, int]:
    """A player with a share of the budget, and the number of times to ask it for one move.

    Only `mcts` keeps its tree from one call to the next, so the others think in one piece.
    """
    seconds, playouts = spec.options.get("time"), spec.options.get("playouts")
    if spec.kind != "mcts" or not (seconds or playouts):
        return spec, 1
    shortest = _SLICE_SECONDS_ON_LOGIC if game.engine == "logic" else _SLICE_SECONDS
    by_time = seconds // shortest if seconds else _MOST_SLICES_OF_PLAYOUTS
    slices = max(1, int(min(by_time, playouts // _LEAST_PLAYOUTS_IN_A_SLICE if playouts else math.inf)))
    options = dict(spec.options)
    if seconds:
        options["time"] = seconds / slices
    if playouts:
        options["playouts"] = playouts // slices
    return replace(spec, options=options), slices


def think(
    player: Player, slices: int, shown: State | View, role: str, stop: Event, show: Callable[[Analysis], None]
) -> Decision:
    """`show` gets the search so far after each slice."""
    playouts, cut, seconds = 0, 0, 0.0
    for _ in range(slices):
        if isinstance(player, Thinker) and isinstance(shown, State):
            decision = as_decision(player.choose_by(shown, role, time.monotonic() + _FOR_EVER, stop))
        else:
            decision = ask(player, shown, role)
        if (analysis := decision.analysis) is None:
            break
        playouts, cut, seconds = playouts + analysis.playouts, cut + analysis.cut, seconds + analysis.seconds
        show(replace(analysis, playouts=playouts, cut=cut, seconds=seconds))
        if analysis.solved or stop.is_set():
            break
    return decision
