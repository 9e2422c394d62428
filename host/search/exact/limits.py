"""How large a game is solved, unless the caller says otherwise."""

MOST_STATES, MOST_SECONDS = 1_000_000, 120.0
STEPS_PER_STATE = 50
"""The limit on joint moves, as a multiple of that on states."""
