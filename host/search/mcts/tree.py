"""A search tree of bounded size, in which transpositions share a node."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from host.learn import lookahead
from host.learn.lookahead import Outlook
from host.scoring import Scale
from host.search.analysis import MoveStatistics
from host.search.mcts import backup, descent, first_guesses, mixing
from host.search.mcts.graph import (
    EXHAUSTED,
    LEAF,
    NONE,
    OPEN,
    PROVEN,
    SIMULTANEOUS,
    VISIT,
    Indices,
    Records,
    attach,
    compact,
    empty_graph,
    find_state,
)
from host.search.puzzle.line import BestLine
from host.search.settings import SearchSettings
from propnet import LimitError, State
from propnet.batch.moves import LegalMoves
from propnet.batch.space import Positions
from propnet.support.bits import Words
from propnet.support.loops import precompile

_LONGEST_TRAIL = 1 << 18
_PRUNING_SECONDS_PER_NODE, _PRUNING_SECONDS_PER_ARM = 1e-6, 1e-8
# A move with less than this part of the likeliest's share is what is left of early guesses.
_LEAST_SHARE = 0.01
_WIDTH_OF_THE_LOWER_BOUND = 1.0
_Evaluate = Callable[["Tree", Indices], NDArray[np.float64]]  # expands the nodes, and gives their goals


@dataclass(frozen=True)
class Selection:
    """Some descents. Each selection must come back to `credit` or `withdraw`."""

    leaves: Indices  # where they ended, if playouts are wanted there...
    known: Indices  # ...and if not
    trail: Records

    @property
    def descents(self) -> int:
        return len(self.leaves) + len(self.known)


class Tree:
    """The statistics of UCT and of regret matching, and the proofs found on the way."""

    def __init__(
        self,
        positions: Positions,
        roles: int,
        chance: int | None,
        scale: Scale,
        settings: SearchSettings,
        *,
        guided: bool = False,
    ) -> None:
        self.scale, self._settings, memory = scale, settings, settings.memory
        self.positions, self._roles, self._memory = positions, roles, memory
        self._graph = empty_graph(positions, roles, memory)
        self._header = self._graph.header[0]
        self._header["chance"] = NONE if chance is None else chance
        self._header["jitter"], self._header["virtual_loss"] = settings.jitter, settings.virtual_loss
        self._header["first_play_reduction"], self._header["guided"] = settings.first_play_reduction, guided
        self._trail = np.empty(_LONGEST_TRAIL, VISIT)
        precompile(mixing.solve, self._graph, 0)

    def __len__(self) -> int:
        return int(self._header["nodes"])

    @property
    def visits(self) -> int:
        return int(self._root["visits"])

    @property
    def seconds_to_prune(self) -> float:
        """A generous guess, so that pruning is not begun when it would overrun the deadline."""
        return _PRUNING_SECONDS_PER_NODE * len(self) + _PRUNING_SECONDS_PER_ARM * int(self._header["arms"])

    @property
    def is_finished(self) -> bool:
        """Whether nothing is left to search."""
        return bool(self._root["status"] >= EXHAUSTED)

    @property
    def is_proven(self) -> bool:
        return bool(self._root["status"] == PROVEN)

    @property
    def is_full(self) -> bool:
        crowded = self.positions.held_bytes > self._memory and len(self) > 1
        return crowded or not self._room or bool(self._header["out_of_arms"])

    def clear(self) -> None:
        self._empty()
        self.positions.keep_only(self._graph.states[:0])

    def look_ahead(self, *, does: bool) -> None:
        """Start again, as a tree whose leaves are expanded with first guesses, or as a plain one."""
        self.clear()
        self._header["guided"] = self._header["looks_ahead"] = does
        self._header["virtual_loss"] = (
            self._settings.lookahead_virtual_loss if does else self._settings.virtual_loss
        )

    def move_root(self, state: State, *, seed: int, evaluate: _Evaluate | None = None) -> int:
        """Make the live `state` the root, and return how many nodes could be kept.

        A guided tree needs `evaluate`.
        """
        self._header["random"] = seed
        rows = self.positions.pack([state])
        root = find_state(self._graph, rows)
        if root == NONE:
            self._empty()
            self.positions.keep_only(rows)
            self._attach(NONE, rows)
        elif root != self._header["root"]:
            self._header["root"] = root
            self._keep(0)
        kept = 0 if root == NONE else len(self)
        while self._root["status"] == LEAF:
            root_only = np.array([self._header["root"]], np.int32)
            if evaluate:
                self.credit(Selection(root_only, root_only[:0], self._trail[:0]), evaluate(self, root_only))
            else:
                descent.expand(self._graph, int(root_only[0]))
            if self._root["status"] == LEAF:
                if len(self) == 1:
                    raise LimitError("a state has too many legal moves for the search's memory")
                self.prune()
        return kept

    def select(self, most_descents: int, exploration: float, single_exploration: float) -> Selection:
        """Descend from the root, leaving virtual losses. The tree must be neither full nor finished."""
        graph, first_new = self._graph, int(self._header["edges"])
        ends = np.empty(min(most_descents, self._room, _LONGEST_TRAIL), np.int32)
        steps = descent.descend(graph, exploration, single_exploration, len(ends), self._trail, ends)
        parents = graph.edges["parent"][first_new : self._header["edges"]]
        if len(parents):
            moves = np.empty((len(parents), self._roles), np.int64)
            descent.joint_moves(graph, first_new, moves)
            self._attach(first_new, self.positions.advance(self.rows(parents), moves))
        nodes = graph.edges["child"][ends]
        # A transposition into a node that has been evaluated needs no second evaluation.
        known = graph.nodes["status"][nodes] >= (OPEN if self._header["guided"] else EXHAUSTED)
        leaves = nodes[~known]
        if self._header["guided"] and len(leaves):
            leaves.sort()
            leaves = leaves[np.append(True, leaves[1:] != leaves[:-1])]
        return Selection(leaves, nodes[known], self._trail[:steps].copy())

    def expand(self, nodes: Indices, priors: NDArray[np.float64]) -> None:
        """Give leaves their arms, where there is room, with a prior for each of the game's moves."""
        descent.set_priors(self._graph, nodes, np.ascontiguousarray(priors))

    def expand_with_guesses(
        self,
        nodes: Indices,
        outlook: Outlook,
        legal: LegalMoves,
        rewards: NDArray[np.float64],
        temperature: float,
    ) -> None:
        first, span = legal.first, self.scale.span
        first_guesses.expand_with_guesses(self._graph, nodes, outlook, first, rewards, temperature, span)

    def load_lookahead_loops(self) -> None:
        nothing = np.zeros(0, np.int32)
        self.expand_with_guesses(
            nothing, lookahead.load_loops()[1], self.legal_moves(nothing), np.zeros((0, 1)), 1.0
        )

    def legal_moves(self, nodes: Indices) -> LegalMoves:
        return self.positions.legal_moves(self._graph.legal.take(nodes, axis=0))

    def root_priors(self, role: int) -> NDArray[np.float64]:
        """In the order of the role's arms, which never changes."""
        return self._root_arms(role)["prior"].astype(np.float64)

    def set_root_priors(self, role: int, priors: NDArray[np.float64]) -> None:
        row = np.zeros((1, self.positions.most_moves))
        for seat in range(self._roles):
            row[0, self._root_arms(seat)["move"]] = priors if seat == role else self.root_priors(seat)
        self.expand(np.array([self._header["root"]], np.int32), row)

    def rows(self, nodes: Indices) -> Words:
        return self._graph.states.take(nodes, axis=0)

    def credit(self, selection: Selection, mean_goals: NDArray[np.float64]) -> None:
        """`mean_goals` has a row for each leaf."""
        rewards = np.ascontiguousarray(self.scale.to_unit(mean_goals))
        backup.credit(self._graph, selection.leaves, rewards, selection.trail)

    def withdraw(self, selection: Selection) -> None:
        backup.withdraw(self._graph, selection.trail)

    def offer_ends(self, selection: Selection, line: BestLine) -> None:
        """Offer the best of the descents that reached the end of a single-player game."""
        bandits = self._graph.bandits[selection.known, 0]
        goals = np.where(
            bandits["arm_count"] == 0, np.rint(self.scale.from_unit(bandits["exact"])), line.goal
        )
        if goals.max(initial=line.goal) > line.goal:
            line.offer(self.line_to(selection.known[goals.argmax()], selection))

    def line_to(self, node: int, selection: Selection) -> list[State]:
        """The states from the root to a node that the selection reached."""
        edges, line = self._graph.edges[selection.trail["edge"]], [node]
        while line[-1] != self._header["root"]:
            line.append(edges["parent"][(edges["child"] == line[-1]).argmax()])
        return self.positions.unpack(self.rows(np.array(line[::-1], np.int32)))

    def prune(self) -> None:
        """Drop the least visited half of the tree, or more. No selection may be outstanding."""
        graph, least_visits = self._graph, 2
        edges = graph.edges[: self._header["edges"]]
        visits, child_arms = (
            edges["visits"].copy(),
            graph.bandits["arm_count"][: len(self)].sum(axis=1)[edges["child"]],
        )
        while (
            np.count_nonzero(kept := visits >= least_visits) > (len(self) - 1) // 2
            or child_arms[kept].sum() > len(graph.arms) // 2
        ):
            least_visits *= 2
        self._keep(least_visits)

    def root_moves(self, role: int) -> tuple[MoveStatistics, ...]:
        """Return a role's moves, the best first."""
        root, bandit = self._root, self._graph.bandits[self._header["root"], role]
        arms = self._root_arms(role)
        names = self.positions.move_names(self._graph.states[self._header["root"]], role)
        best = root["best"] if role == root["leader"] else NONE
        goal: Callable[[float], float] = self.scale.from_unit
        mix = self._root_mix(role)
        guessed: list[MoveStatistics] = []
        proven: list[MoveStatistics] = []
        for choice, (move, visits, reward, length) in enumerate(
            arms[["move", "visits", "reward", "length"]].tolist()
        ):
            if self.is_proven and (len(arms) == 1 or choice == best):
                proven.insert(0, MoveStatistics(names[move], visits, goal(float(bandit["exact"])), True))
            elif length != NONE and root["kind"] != SIMULTANEOUS:
                place = 0 if choice == best else len(proven)
                proven.insert(place, MoveStatistics(names[move], visits, goal(reward), True))
            else:
                mean = goal(reward / max(visits, 1)) if visits or self._header["looks_ahead"] else None
                guessed.append(MoveStatistics(names[move], visits, mean, probability=mix.get(choice)))
        guessed.sort(key=lambda each: (-(each.probability or 0), -each.visits, -(each.mean_goal or 0)))
        if self._header["looks_ahead"] and root["kind"] != SIMULTANEOUS:
            # A deep search may find out late that another move is better, and then visits lag behind.
            doubt = _WIDTH_OF_THE_LOWER_BOUND * self.scale.span
            guessed.sort(key=lambda each: doubt / math.sqrt(each.visits + 1) - (each.mean_goal or 0))
        proven.sort(key=lambda each: -round(each.mean_goal or 0, 6))
        best_guess = -math.inf if self.is_proven or not guessed else guessed[0].mean_goal
        best_guess = self.scale.low if best_guess is None else best_guess
        sure = sum((each.mean_goal or 0) > best_guess for each in proven)
        return (*proven[:sure], *guessed, *proven[sure:])

    @property
    def _root(self) -> np.void:
        root: np.void = self._graph.nodes[self._header["root"]]
        return root

    @property
    def _room(self) -> int:
        return min(len(self._graph.nodes) - len(self), len(self._graph.edges) - int(self._header["edges"]))

    def _root_arms(self, role: int) -> Records:
        bandit = self._graph.bandits[self._header["root"], role]
        return self._graph.arms[bandit["first_arm"] : bandit["first_arm"] + bandit["arm_count"]]

    def _root_mix(self, role: int) -> dict[int, float]:
        """Each arm's probability, where roles choose at once, a mix is known and no move is proven."""
        root, arms = self._root, self._root_arms(role)
        is_sure = len(arms) == 1 or (self.is_proven and role == root["leader"])
        if root["kind"] != SIMULTANEOUS or role == self._header["chance"] or is_sure:
            return {}
        shares = mixing.root_strategy(self._graph, role)
        if not shares.any():
            return {}
        shares[shares < _LEAST_SHARE * shares.max()] = 0
        return dict(enumerate((shares / shares.sum()).tolist()))

    def _empty(self) -> None:
        for field in ("nodes", "edges", "arms", "root", "out_of_arms"):
            self._header[field] = 0
        self._graph.buckets.fill(NONE)

    def _attach(self, first_edge: int, rows: Words) -> None:
        view = self.positions.view(rows)
        legal = np.ascontiguousarray(view.legal)
        attach(self._graph, first_edge, rows, legal, view.terminal, self.scale.to_unit(view.goals))

    def _keep(self, least_visits: int) -> None:
        """Drop all that the root does not reach through edges with so many visits."""
        compact(self._graph, least_visits)
        self.positions.keep_only(self._graph.states[: len(self)])
