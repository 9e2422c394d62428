"""The memory that a search may hold."""

from propnet import Game, State

DEFAULT_MEMORY = 256 << 20
# Roughly what Python takes for them.
_STATE_BYTES, _FLUENT_BYTES = 1000, 64


def state_bytes(game: Game, state: State) -> int:
    return _STATE_BYTES + _FLUENT_BYTES * len(game.fluents(state))
