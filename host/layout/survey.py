"""Playing a little of a game, to find its grid."""

import itertools
import math
import random
from collections import defaultdict
from contextlib import suppress

from host.layout.grid import Grid, find_grid
from propnet import Game, RuleError

_SAMPLE_GAMES, _SAMPLE_STEPS = 3, 40
_MOST_LIKELY_FLUENTS = 20_000


def grid_of(game: Game) -> Grid | None:
    samples = _sample_states(game)
    return find_grid(_likely_fluents(samples) if game.engine == "logic" else game.batch.fluents, samples)


def _likely_fluents(samples: list[frozenset[str]]) -> list[str]:
    """Without a propnet, nothing lists every fluent: combine the arguments that have been seen."""
    relations: defaultdict[tuple[str, int], list[list[str]]] = defaultdict(list)
    for fluent in frozenset().union(*samples):
        if fluent.count("(") == 1:
            symbols = fluent[1:-1].split()
            relations[symbols[0], len(symbols)].append(symbols)
    likely = []
    for rows in relations.values():
        columns = [set(column) for column in zip(*rows, strict=True)]
        few = math.prod(map(len, columns)) <= _MOST_LIKELY_FLUENTS
        likely += [f"({' '.join(symbols)})" for symbols in (itertools.product(*columns) if few else rows)]
    return sorted(likely)


def _sample_states(game: Game) -> list[frozenset[str]]:
    """The first state, and the states of a few random openings."""
    choices = random.Random(0)
    states = [game.initial_state]
    for _ in range(_SAMPLE_GAMES):
        state = game.initial_state
        # A dead end is reported if the match reaches it.
        with suppress(RuleError):
            for _ in range(_SAMPLE_STEPS):
                if game.is_terminal(state):
                    break
                moves = [choices.choice(game.legal_moves(state, role)) for role in game.roles]
                state = game.next_state(state, moves)
                states.append(state)
    return [game.fluents(state) for state in states]
