"""One budget's worth of batches: keeps a playout source fed with a tree's leaves."""

import random
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace

import numpy as np

from host.scoring import Horizon, Scale
from host.search.best_line import BestLine
from host.search.clock import Clock
from host.search.pace import Pace
from host.search.source import PlayoutSource
from host.search.tree import Selection, Tree
from propnet.batch import Batch, PlayoutSums
from propnet.cpu.bits import Words

_FEWEST_LEAVES, _FEWEST_LEAVES_AGAINST_THE_CLOCK = 8, 64
# Leaves in flight are chosen blind to each other's results, so they stay a small share of the tree.
_VISITS_PER_LEAF_IN_FLIGHT = 4
# A playout budget is spread over this many leaves before any leaf gets a second playout.
_LEAVES_PER_BUDGET = 16_384
_MOST_PER_LEAF_OF_A_BUDGET = 16
_LEAST_SHARE_OF_EXPLORATION = 0.5
# Not every platform lets Ctrl-C break into a wait, and a request to stop is only polled.
_LONGEST_WAIT_SECONDS = 0.02
# A generous guess, so that pruning is not begun when it would overrun the deadline.
_PRUNING_SECONDS_PER_NODE = 1e-6


@dataclass(frozen=True)
class _Request:
    selection: Selection
    playouts_per_leaf: int
    rows: Words
    count: int
    """Of playouts from each row."""
    seed: int
    depth_limit: int
    begun_at: float
    cut_before: int | None = None
    """On a second try, with more steps."""


@dataclass
class Batches:
    tree: Tree
    batch: Batch
    source: PlayoutSource
    seeds: random.Random
    pace: Pace
    exploration: float
    scale: Scale
    horizon: Horizon
    line: BestLine | None
    clock: Clock
    playouts: int | None
    """The most to spend."""
    timed: bool
    """If not, results are taken in the order sent, so that a seed fixes the search."""

    def __post_init__(self) -> None:
        self._requests: dict[Future[PlayoutSums], _Request] = {}
        self._latency = 0.0
        self._spent = self._played = 0

    def finish(self) -> int:
        """Spend the budget, and return the number of playouts played."""
        self.pace.resume()
        try:
            while not (
                self.clock.has_run_out() or self.tree.is_finished or (self.line and self.line.is_perfect)
            ):
                can_spend = self._spent != self.playouts and self._latency < self.clock.left
                if can_spend and not self.tree.is_full and len(self._requests) < self._most_in_flight():
                    self._send()
                elif self._requests:
                    self._receive()
                elif can_spend and _PRUNING_SECONDS_PER_NODE * len(self.tree) < self.clock.left:
                    self.tree.prune()
                    self.pace.resume()
                else:
                    break
        finally:
            for future, request in self._requests.items():
                future.cancel()
                self.tree.withdraw(request.selection)
        return self._played

    def _most_in_flight(self) -> int:
        if self.playouts is None:
            # Against the clock, an idle source is the greater waste.
            return self.source.shape.in_flight
        return min(self.source.shape.in_flight, 1 + self.tree.visits // (4 * _FEWEST_LEAVES))

    def _plan(self) -> tuple[int, int]:
        """Return the next batch's most descents, and its playouts a leaf."""
        shape = self.source.shape
        share = self.tree.visits // (_VISITS_PER_LEAF_IN_FLIGHT * shape.in_flight)
        share = max(share, _FEWEST_LEAVES if self.playouts else _FEWEST_LEAVES_AGAINST_THE_CLOCK)
        if self.playouts is None:
            share = self.pace.leaves_within(self.clock.left, share)
        # A power of two divides an engine's lanes evenly.
        leaves = min(1 << (share.bit_length() - 1), shape.leaves)
        if self.playouts is None:
            # A small batch has lanes to spare, so its extra playouts are free.
            return leaves, max(
                self.pace.playouts_per_leaf, shape.playouts_per_leaf, self.batch.lanes // leaves
            )
        left = self.playouts - self._spent
        most = max(shape.playouts_per_leaf, _MOST_PER_LEAF_OF_A_BUDGET)
        per_leaf = min(max(self.playouts // _LEAVES_PER_BUDGET, 1), most, left)
        return min(leaves, left // per_leaf), per_leaf

    def _send(self) -> None:
        begun_at, (most_descents, per_leaf) = self.clock.elapsed, self._plan()
        # The mean of many playouts varies less than one does.
        calm = self.exploration * max(per_leaf**-0.5, _LEAST_SHARE_OF_EXPLORATION)
        with self.pace.tree_work():
            selection = self.tree.select(most_descents, calm, self.exploration)
        # Descents that need no playouts are charged too, or some positions would never spend their budget.
        self._spent += selection.descents * per_leaf
        if self.line:
            self.tree.offer_ends(selection, self.line)
        if not len(selection.leaves):
            self.tree.credit(selection, np.zeros((0, 1)))
            return
        rows, count, seed = self.tree.rows(selection.leaves), per_leaf, self.seeds.getrandbits(63)
        if self.line and self.source.shape.playouts_per_leaf == 1:
            # A sum would hide the one lucky playout.
            rows, count = rows.repeat(per_leaf, axis=0), 1
        self._submit(_Request(selection, per_leaf, rows, count, seed, self.horizon.steps, begun_at))

    def _submit(self, request: _Request) -> None:
        self._requests[self.source.submit(request.rows, request.count, request.seed, request.depth_limit)] = (
            request
        )

    def _receive(self) -> None:
        awaited = list(self._requests) if self.timed else [next(iter(self._requests))]
        future = next((future for future in awaited if future.done()), None)
        if future is None:
            wait(awaited, min(max(self.clock.left, 0), _LONGEST_WAIT_SECONDS), FIRST_COMPLETED)
            return
        sums = future.result()
        request = self._requests.pop(future)
        selection, per_leaf = request.selection, request.playouts_per_leaf
        horizon, played, cut = self.horizon, len(selection.leaves) * per_leaf, int(sums.cut.sum())
        if horizon.should_retry(request.depth_limit, played, cut):
            self._submit(replace(request, depth_limit=horizon.limit, cut_before=cut))
            return
        if request.cut_before is not None:
            horizon.retried(played, request.cut_before, cut)
        horizon.count(played, cut)
        self._played += played
        goal_sums = sums.goal_sums + self.scale.middle * sums.cut[:, None]
        if self.line:
            self._recover_best_playout(request, sums, self.line)
            goal_sums = goal_sums.reshape(len(selection.leaves), -1).sum(axis=1, keepdims=True)
        with self.pace.tree_work():
            self.tree.credit(selection, goal_sums / per_leaf)
        if request.depth_limit == horizon.steps:  # or it says nothing of what the next batch will cost
            self._latency = self.clock.elapsed - request.begun_at
            self.pace.adjust(selection.descents, self._latency)

    def _recover_best_playout(self, request: _Request, sums: PlayoutSums, line: BestLine) -> None:
        """The same seed plays the CPU's games again. A board's cannot be had, so new ones stand in."""
        if (sums.goal_sums[:, 0] + self.scale.low * sums.cut).max() <= line.goal * sums.count:
            return
        rows = request.rows.repeat(sums.count, axis=0) if sums.count > 1 else request.rows
        again = self.batch.playouts(rows, 1, seed=request.seed, depth_limit=request.depth_limit)
        goals = again.goal_sums[:, 0] + self.scale.low * again.cut
        if goals[best := int(goals.argmax())] > line.goal:
            way_in = self.tree.line_to(
                request.selection.leaves[best // request.playouts_per_leaf], request.selection
            )
            played = self.batch.trace(rows, best, seed=request.seed, depth_limit=request.depth_limit)
            line.offer(way_in[:-1] + self.batch.unpack(played))
