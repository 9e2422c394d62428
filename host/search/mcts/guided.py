"""PUCT: a user's evaluator gives each leaf its value and its moves' priors, in place of playouts."""

import contextlib
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from host.search.mcts.graph import Indices
from host.search.mcts.tree import Tree
from host.search.puzzle.line import BestLine
from host.search.settings import SearchSettings
from propnet import ArgumentError, Game
from propnet.batch.checks import checked_numbers, checked_weights, refuse_any
from propnet.roles import player_seats
from propnet.support.bits import Words
from propnet.support.deadline import Deadline

Evaluator = Callable[[Words], tuple[ArrayLike, ArrayLike | None]]
"""Given an array of live states, it returns each role's values, and the moves' priors or None."""

# Leaves of one batch are chosen blind to each other's results, so a young tree takes few at a time.
_FEWEST_LEAVES, _VISITS_PER_LEAF = 8, 4
# A network's rounding may take a value this far past the range of the goals, as a share of that.
_SLACK = 1e-4


class Guide:
    def __init__(self, game: Game, evaluator: Evaluator, settings: SearchSettings) -> None:
        if not callable(evaluator):
            raise ArgumentError(f"an evaluator is a function of an array of states, not {evaluator!r:.100}")
        self._game, self._batch, self._evaluator, self._settings = game, game.batch, evaluator, settings
        self._players = player_seats(game)
        self.evaluations = 0  # in the present search

    def evaluate(self, tree: Tree, nodes: Indices) -> NDArray[np.float64]:
        """Expand the nodes, with priors that add up to one for each player, and return their values."""
        rows = tree.rows(nodes)
        name, (low, high), roles = self._game.name, tree.scale.nominal, len(self._batch.roles)
        result = self._evaluator(rows.copy())
        self.evaluations += len(rows)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise ArgumentError(f"{name}: an evaluator must return values and priors, not {result!r:.100}")
        what, slack = "the evaluator's values", _SLACK * (high - low)
        values = checked_numbers(name, what, result[0], (len(rows), roles))
        refuse_any(
            name, what, values, (values < low - slack) | (values > high + slack), f"from {low} to {high}"
        )

        priors = self._batch.legal(rows).astype(np.float64)
        if result[1] is not None:
            given = checked_weights(
                name, "the evaluator's priors", result[1], priors.shape, priors.shape[::2]
            )
            has_choice = priors.sum(axis=2, keepdims=True) > 1
            given = np.where(has_choice, given.reshape(len(rows), -1, priors.shape[2]), 1)
            priors[:, self._players] *= given[:, self._players]
        if not (most := priors.max(axis=2, keepdims=True)).all():
            state, seat, _ = np.argwhere(most == 0)[0]
            raise ArgumentError(
                f"{name}: in state {state}, the evaluator's priors are zero for every legal move of "
                f"{self._batch.roles[seat]}"
            )
        priors /= most  # so that their sum cannot overflow
        priors /= priors.sum(axis=2, keepdims=True)
        tree.expand(nodes, self._batch.by_number(priors))
        return values.clip(*tree.scale)

    def spend(
        self, tree: Tree, budget: int | None, deadline: Deadline, line: BestLine | None, seed: int
    ) -> None:
        """Descents that need no evaluation are charged too, or some budgets would never be spent."""
        settings, spent, seconds_per_leaf = self._settings, self.evaluations, 0.0
        with self._noise_at_the_root(tree, np.random.default_rng(seed)):
            while spent != budget and not (
                deadline.has_passed() or tree.is_finished or (line and line.is_perfect)
            ):
                if tree.is_full:
                    tree.prune()
                leaves = min(settings.batch_size, max(tree.visits // _VISITS_PER_LEAF, _FEWEST_LEAVES))
                if deadline.is_limited and seconds_per_leaf:
                    leaves = int(min(leaves, deadline.left / seconds_per_leaf))
                if not (leaves := min(leaves, budget - spent) if budget else leaves):
                    break
                started, selection = deadline.elapsed, tree.select(leaves, settings.puct, settings.puct)
                if line:
                    tree.offer_ends(selection, line)
                values = np.zeros((0, 1))
                if len(selection.leaves):
                    values = self.evaluate(tree, selection.leaves)
                    seconds_per_leaf = (deadline.elapsed - started) / len(selection.leaves)
                tree.credit(selection, values)
                spent += selection.descents

    @contextlib.contextmanager
    def _noise_at_the_root(self, tree: Tree, random: np.random.Generator) -> Iterator[None]:
        """It is taken away again, so that it cannot pile up over searches of one state."""
        share, alpha = self._settings.root_noise, self._settings.dirichlet_alpha
        plain = {seat: tree.root_priors(seat) for seat in self._players if share}
        for seat, priors in plain.items():
            tree.set_root_priors(seat, (1 - share) * priors + share * random.dirichlet([alpha] * len(priors)))
        yield
        for seat, priors in plain.items():
            tree.set_root_priors(seat, priors)
