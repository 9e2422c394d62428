"""The first steps of a match, which are given or drawn at random, and which no player chooses."""

import contextlib
import random
from collections.abc import Sequence
from pathlib import Path

from propnet import ArgumentError, Game, IllegalMoveError, LimitError, RuleError
from propnet.gdl.kif import normal_form, terms_in
from propnet.gdl.source import MAX_CHARACTERS
from propnet.playouts import DEPTH_LIMIT
from propnet.support.faults import listed

Opening = tuple[tuple[str, ...], ...]  # a joint move for each step
_MOST_DRAWS = 1000


def read_openings(game: Game, path: Path) -> tuple[Opening, ...]:
    """A file has an opening on each line. Comments start with a semicolon."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise ArgumentError(f"{path}: cannot read the openings: {error.strerror}") from None
    if len(text) > MAX_CHARACTERS:
        raise LimitError(f"{path}: the file is over the limit of {MAX_CHARACTERS:,} characters")
    lines = {f"{path}:{number}": line.partition(";")[0] for number, line in enumerate(text.split("\n"), 1)}
    if not (openings := tuple(parsed(game, line, place) for place, line in lines.items() if line.strip())):
        raise ArgumentError(f"{path}: the file has no opening")
    return openings


def parsed(game: Game, text: str, place: str) -> Opening:
    """The text has the moves in the order of play, without those of roles that only wait for another."""
    terms, state, steps = terms_in(text)[::-1], game.initial_state, list[tuple[str, ...]]()
    while terms and not game.is_terminal(state):
        legal = [game.legal_moves(state, role) for role in game.roles]
        joint_move = [moves[0] for moves in legal]
        choosers = [seat for seat, moves in enumerate(legal) if len(moves) > 1]
        if not choosers and terms[-1] in map(normal_form, joint_move):
            terms.pop()
        for seat in choosers:
            spellings, term = {move.lower(): move for move in legal[seat]}, terms.pop() if terms else None
            if term not in spellings:
                problem = f"{term[:200]} is not a legal move" if term else "a move is missing"
                raise IllegalMoveError(
                    f"{place}: at step {len(steps) + 1} of {game.name}, {problem} for {game.roles[seat]}; "
                    f"the legal moves are {listed(legal[seat])}"
                )
            joint_move[seat] = spellings[term]
        steps.append(tuple(joint_move))
        state = game.next_state(state, joint_move)
        if len(steps) > DEPTH_LIMIT:
            raise LimitError(f"{place}: the opening is over the limit of {DEPTH_LIMIT:,} steps")
    if game.is_terminal(state):
        raise ArgumentError(f"{place}: {game.name} is over after step {len(steps)} of this opening")
    return tuple(steps)


def drawn(game: Game, steps: int, seed: int) -> Opening:
    """So many random steps, after which the game goes on."""
    choices = random.Random(seed)
    for _ in range(_MOST_DRAWS):
        state, opening = game.initial_state, list[Sequence[str]]()
        with contextlib.suppress(RuleError):
            while len(opening) < steps and not game.is_terminal(state):
                opening.append([choices.choice(game.legal_moves(state, role)) for role in game.roles])
                state = game.next_state(state, opening[-1])
            if not game.is_terminal(state):
                return tuple(map(tuple, opening))
    raise ArgumentError(
        f"{game.name} was over within {steps:,} steps in each of {_MOST_DRAWS:,} random games; ask for fewer"
    )
