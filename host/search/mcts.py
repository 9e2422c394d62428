"""Monte Carlo tree search."""

import functools
import math
import random
from dataclasses import replace
from threading import Event

import numpy as np

from host.search.analysis import Analysis
from host.search.batches import Batches
from host.search.best_line import BestLine
from host.search.budget import Budget
from host.search.chance import chance_seat
from host.search.clock import Clock
from host.search.cpu_source import CpuSource
from host.search.pace import Pace
from host.search.positions import LogicPositions, NetPositions, Positions
from host.search.sampling import Sampler, prepare
from host.search.source import PlayoutSource
from host.search.tree import Tree
from propnet import ArgumentError, Game, State, loads
from propnet.reasoner import DEPTH_LIMIT

# Searching any game once compiles the loops for all of them.
_REHEARSAL = """(role p) (goal p 0) (legal p a) (legal p b)
    (<= (next once) (does p ?m)) (<= (next twice) (true once)) (<= terminal (true twice))"""


class Search:
    """Decoupled UCT on one game, with proofs and transpositions. The tree is kept from one `run` to the next.

    `memory` bounds the tree, in bytes, and `depth_limit` a playout, in steps.
    Construction compiles the inner loops, so that no run pays for it.
    A game on `logic` is searched step by step, and in batches from the moment that it has a propnet.
    A source other than the CPU's needs the propnet, so construction waits for it.
    """

    def __init__(
        self,
        game: Game,
        source: PlayoutSource | None = None,
        *,
        seed: int | None = None,
        exploration: float = 0.5,
        memory: int = 256 << 20,
        depth_limit: int = DEPTH_LIMIT,
    ) -> None:
        if not 0 <= exploration < math.inf:
            raise ArgumentError(f"exploration must be zero or more, not {exploration}")
        self._game = game
        self._source = CpuSource(game) if source is None else source
        self._random = random.Random(seed)
        self._memory, self._exploration = memory, float(exploration)
        self._line = BestLine(game) if len(game.roles) == 1 else None
        self._sampler = Sampler(game, self._random, depth_limit)
        prepare(game)
        self._in_steps = game.engine == "logic" and isinstance(self._source, CpuSource)
        self._plant(LogicPositions(game) if self._in_steps else NetPositions(game.batch))
        if not game.is_terminal(game.initial_state):
            self._warm_up()
        if self._in_steps and game.notice:  # it may yet move
            Search(loads(_REHEARSAL, engine="interpreter"), memory=0)

    def run(self, state: State, budget: Budget, stop: Event | None = None) -> Analysis:
        """Search from a live state until the budget is spent, `stop` is set, or nothing is left to learn."""
        clock = Clock(budget.seconds, stop)
        if self._game.is_terminal(state):
            raise ArgumentError("the game is over in this state, so there is nothing to search")
        if self._line:
            self._line.move_root(state)
        try:
            analysis = (self._run_in_steps if self._in_steps else self._run_in_batches)(state, budget, clock)
        except BaseException:
            # An error or a Ctrl-C may have left a batch half applied.
            self._tree.clear()
            raise
        return analysis if self._line is None else self._line.put_first(analysis, state)

    @functools.cached_property
    def _pace(self) -> Pace:
        """Not before it is needed: the source's shape waits for the propnet."""
        return Pace(overlapped=self._source.shape.in_flight > 1)

    def _plant(self, positions: Positions) -> None:
        roles, seat = self._game.roles, chance_seat(self._game)
        self._positions = positions
        self._tree = Tree(positions, len(roles), seat, self._sampler.scale, memory=self._memory)

    def _run_in_batches(self, state: State, budget: Budget, clock: Clock) -> Analysis:
        reused_nodes = self._tree.move_root(state, seed=self._random.getrandbits(64))
        batches = Batches(
            self._tree,
            self._game.batch,
            self._source,
            self._random,
            self._pace,
            self._exploration,
            self._sampler.scale,
            self._sampler.horizon,
            self._line,
            clock,
            budget.playouts,
            timed=budget.seconds is not None,
        )
        return self._analysis(batches.finish(), clock, reused_nodes)

    def _run_in_steps(self, state: State, budget: Budget, clock: Clock) -> Analysis:
        tree, line = self._tree, self._line
        reused_nodes = tree.move_root(state, seed=self._random.getrandbits(64))
        spent = playouts = 0
        while not (
            spent == budget.playouts or clock.has_run_out() or tree.is_finished or (line and line.is_perfect)
        ):
            if self._game.engine != "logic":
                early = self._analysis(playouts, clock, reused_nodes)
                self._plant(NetPositions(self._game.batch))
                self._in_steps = False
                rest = replace(budget, playouts=budget.playouts and budget.playouts - spent)
                return early.continued_by(self._run_in_batches(state, rest, clock))
            playouts += self._descend_once(clock)
            spent += 1
            if tree.is_full:
                tree.prune()
        return self._analysis(playouts, clock, reused_nodes)

    def _descend_once(self, clock: Clock) -> bool:
        """Return whether that took a playout, and it was finished."""
        game, tree = self._game, self._tree
        selection = tree.select(1, self._exploration, self._exploration)
        if not len(selection.leaves):
            if self._line:
                tree.offer_ends(selection, self._line)
            tree.credit(selection, np.zeros((0, 1)))
            return False
        (leaf,) = self._positions.unpack(tree.rows(selection.leaves))
        states = self._sampler.play_in_steps(leaf, clock)
        if states is None:
            tree.withdraw(selection)
            return False
        ended = game.is_terminal(states[-1])
        goals = self._sampler.final_goals(states[-1])
        if self._line and ended and goals[0] > self._line.goal:
            self._line.offer(tree.line_to(selection.leaves[0], selection)[:-1] + states)
        tree.credit(selection, np.array([goals], np.float64))
        return True

    def _analysis(self, playouts: int, clock: Clock, reused_nodes: int) -> Analysis:
        tree = self._tree
        moves = {role: tree.root_moves(index) for index, role in enumerate(self._game.roles)}
        cut = self._sampler.horizon.end_search(self._game)
        return Analysis(moves, playouts, clock.elapsed, len(tree), reused_nodes, tree.is_proven, cut=cut)

    def _warm_up(self) -> None:
        tree = self._tree
        tree.move_root(self._game.initial_state, seed=0)
        tree.withdraw(tree.select(1, 0.0, 0.0))
        selection = tree.select(1, 0.0, 0.0)
        if not self._in_steps:
            self._game.batch.playouts(tree.rows(selection.leaves), 1, seed=0)
        tree.credit(selection, np.zeros((1, len(self._game.roles))))
        tree.prune()
        tree.clear()
