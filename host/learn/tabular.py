"""A table of every move in every state of a small game, filled in by Q-learning."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from host.learn.model import ABSENT, Values, is_player, places
from host.scoring import Scale
from propnet.batch.moves import LegalMoves
from propnet.batch.packed import PackedNet
from propnet.batch.space import StateSpace
from propnet.gdl.kif import normal_form
from propnet.support.bits import Flags, Numbers, Words, to_flags, words_for
from propnet.support.deadline import Deadline
from propnet.support.loops import compiled

MOST_STATES, MOST_STEPS = 100_000, 2_000_000
_MOST_BYTES_OF_STATES = 64 * 2**20


_GAMES_IN_A_ROUND = 2000
_GAMES_FOR_EACH_STATE, _FEWEST_GAMES = 200, 500_000
# The rate is a power of an arm's updates: slow enough to forget early guesses, yet it averages chance out.
_RATE_POWER = -0.6
# Values fade a little towards a draw, so that a quick win is the better one, even where play can loop.
_DISCOUNT = 0.9999
_Terms = Annotated[list[str], Meta(max_length=2**21)]


@dataclass(frozen=True)
class Space:
    """The live states are numbered from 0, where play starts. The ends follow them."""

    rows: Words
    choices: LegalMoves
    children: Numbers  # for each live state and joint move, with the last role's move changing fastest
    goals: Values  # for each end and role


def explore(packed: PackedNet) -> Space | None:
    """None if the game is not small."""
    space, most_states = (
        StateSpace(packed, packed.start),
        min(MOST_STATES, _MOST_BYTES_OF_STATES // packed.start.nbytes),
    )

    def watch() -> None:
        if len(space) > most_states or space.steps > MOST_STEPS:
            raise OverflowError

    try:
        terminal = np.concatenate([view.terminal for view, _ in space.explore(watch)])
    except OverflowError:
        return None
    rows, renumbered = space.rows(), terminal.argsort(stable=True).argsort()
    legal, goals = packed.view(rows[~terminal]).legal, packed.view(rows[terminal]).goals.astype(np.float64)
    return Space(rows[~terminal], packed.legal_moves(legal), renumbered[space.targets], goals)


class StoredTable(Struct, frozen=True, tag="q", tag_field="method"):
    fluents: _Terms
    moves: _Terms  # each as `ROLE MOVE`
    states: bytes  # in rising order, each with a bit for each of `fluents`, padded to whole words
    arms: bytes
    """In rising order, each as its state's number times the number of `moves`, plus its move's number."""
    values: bytes  # for each arm


class QTable:
    """A state or a move that the table lacks is worth the middle of the scale."""

    def __init__(self, packed: PackedNet, scale: Scale, stored: StoredTable) -> None:
        """Raises ValueError for parts that do not fit together."""
        self.packed, self.scale, self._stored = packed, scale, stored
        self._states = np.frombuffer(stored.states, f"V{8 * words_for(len(stored.fluents))}")
        self._arms, self._values = np.frombuffer(stored.arms, "<i8"), np.frombuffer(stored.values, "<f4")
        if not 0 < len(self._arms) == len(self._values):
            raise ValueError("the moves take another number of values")
        if not 0 <= self._arms.min() <= self._arms.max() < len(self._states) * len(stored.moves):
            raise ValueError("a move belongs to no state")
        if not np.isfinite(self._values).all():
            raise ValueError("a value is not a number")
        self._columns, self._moves = (
            places(stored.fluents, packed.fluents),
            places(_moves(packed), stored.moves),
        )
        states, moves = np.divmod(self._arms, len(stored.moves))
        roles = places([move.partition(" ")[0] for move in stored.moves], packed.rules.vocabulary.roles)
        self._best = np.full((len(self._states) + 1, packed.role_count), float(scale.low))
        self._values = self._values.clip(*scale)  # version 1 kept 50 for an untried move, whatever the goals
        np.maximum.at(self._best, (states, roles[moves]), self._values)
        self._best[ABSENT] = scale.middle

    @classmethod
    def of(cls, packed: PackedNet, scale: Scale, space: Space, values: Values) -> "QTable":
        order = _keys(space.rows).argsort()
        arms = order.argsort()[space.choices.owners()[0]] * len(packed.moves) + space.choices.moves
        stored = StoredTable(
            [normal_form(fluent) for fluent in packed.fluents],
            _moves(packed),
            space.rows[order].tobytes(),
            np.sort(arms).astype("<i8").tobytes(),
            values[arms.argsort()].astype("<f4").tobytes(),
        )
        return cls(packed, scale, stored)

    def __len__(self) -> int:
        return len(self._states)

    def stored(self) -> StoredTable:
        return self._stored

    def values(self, rows: Words) -> Values:
        return self._best[self._find(rows)]

    def move_values(
        self, rows: Words, choices: LegalMoves, wanted: Flags, generator: np.random.Generator
    ) -> Values:
        states, moves = self._find(rows)[choices.owners()[0]], self._moves[choices.moves]
        arms = _search(self._arms, states * len(self._stored.moves) + moves)
        is_absent = (arms == ABSENT) | (moves == ABSENT)
        return np.where(is_absent, self.scale.middle, self._values[arms].astype(np.float64))

    def _find(self, rows: Words) -> Numbers:
        flags = np.zeros((len(rows), 8 * self._states.itemsize), np.uint8)
        flags[:, : len(self._columns)] = to_flags(rows)[:, self._columns] & (self._columns != ABSENT)
        return _search(self._states, _keys(np.packbits(flags, axis=1, bitorder="little")))


def _moves(packed: PackedNet) -> list[str]:
    vocabulary = packed.rules.vocabulary
    return [
        normal_form(f"{role} {packed.moves[move]}")
        for seat, role in enumerate(vocabulary.roles)
        for move in vocabulary.moves_of(seat)
    ]


def _keys(rows: NDArray[Any]) -> NDArray[np.void]:
    return rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()


def _search(among: NDArray[Any], wanted: NDArray[Any]) -> Numbers:
    found = np.searchsorted(among, wanted).clip(max=len(among) - 1)
    return np.where(among[found] == wanted, found, ABSENT)


class QLearning:
    def __init__(
        self,
        packed: PackedNet,
        scale: Scale,
        space: Space,
        earlier: QTable | None,
        generator: np.random.Generator,
        games: int,
        depth_limit: int,
    ) -> None:
        self._packed, self._space, self._generator, self.games = packed, space, generator, games
        self._scale, self._depth_limit = scale, depth_limit
        self.enough_games = max(_GAMES_FOR_EACH_STATE * len(space.rows), _FEWEST_GAMES)
        choices = space.choices
        self._values = np.full(len(choices.moves), scale.middle)
        if earlier:
            self._values = earlier.move_values(space.rows, choices, choices.counts > 0, generator)
        # Earlier values count as a share of the earlier games, or else the first update would wipe them.
        self._updates = np.full(len(choices.moves), games // len(choices.moves))
        self._first_child = choices.counts.prod(axis=1).cumsum() - choices.counts.prod(axis=1)

    @property
    def model(self) -> QTable:
        return QTable.of(self._packed, self._scale, self._space, self._values)

    def learn(self, most_games: float, deadline: Deadline) -> None:
        """Play one round, which is too brief to need the deadline."""
        space, count = self._space, int(min(_GAMES_IN_A_ROUND, most_games))
        _play(
            (space.choices.first, space.choices.counts, self._first_child, space.children),
            space.goals,
            self._scale.middle,
            is_player(self._packed),
            self._values,
            self._updates,
            count,
            self._depth_limit,
            int(self._generator.integers(2**32)),
        )
        self.games += count


@compiled
def _play(
    space: tuple[Numbers, Numbers, Numbers, Numbers],
    goals: Values,
    draw: float,
    is_player: Flags,
    values: Values,
    updates: Numbers,
    games: int,
    depth_limit: int,
    seed: int,
) -> None:
    """A role learns nothing from a step in which another player strayed, so that it expects best play.

    A game is learnt from its end backwards, so that its result reaches the first move however long it was.
    """
    first, counts, first_child, children = space
    live, roles = counts.shape
    arms, strayed = np.empty((depth_limit, roles), np.int64), np.empty((depth_limit, roles), np.int64)
    reached = np.empty(depth_limit, np.int64)
    np.random.seed(seed)
    for _ in range(games):
        state, steps, randomness = 0, 0, np.random.random()
        while state < live and steps < depth_limit:
            joint = 0
            for role in range(roles):
                low, count = first[state, role], counts[state, role]
                arm = best = _best(values, low, count)
                if count > 1 and (not is_player[role] or np.random.random() < randomness):
                    arm = low + int(np.random.random() * count)
                arms[steps, role], strayed[steps, role] = arm, is_player[role] and arm != best
                joint = joint * count + arm - low
            reached[steps] = state = children[first_child[state] + joint]
            steps += 1
        for step in range(steps - 1, -1, -1):
            state, strays = reached[step], strayed[step].sum()
            for role in range(roles):
                if strays == strayed[step, role]:
                    if state < live:
                        worth = values[_best(values, first[state, role], counts[state, role])]
                        target = draw + _DISCOUNT * (worth - draw)
                    else:
                        target = goals[state - live, role]
                    arm = arms[step, role]
                    updates[arm] += 1
                    values[arm] += updates[arm] ** _RATE_POWER * (target - values[arm])


@compiled
def _best(values: Values, first: int, count: int) -> int:
    best = first
    for arm in range(first + 1, first + count):
        if values[arm] > values[best]:
            best = arm
    return best
