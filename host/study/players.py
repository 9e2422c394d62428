"""The players of a study, each of which moves in many matches at once.

Casual play is flat Monte Carlo. Skilled play is decoupled UCT with proofs. The `mcts` player fills the
engine's lanes from one large tree, and at a study's budgets would leave most of them empty. So here each lane
has a small tree of its own, and all grow by a node at a time.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from host.scoring import Scale
from host.study.matches import Matches, Part, play
from host.study.outcomes import estimate, mean_goal, win_shares
from host.study.plan import CASUAL_PLAYOUTS, PLAYOUTS_A_LEAF, rungs
from host.study.results import Rung
from propnet import Game
from propnet.batch.lockstep import Turn
from propnet.roles import chance_seat, player_seats
from propnet.support.bits import Flags, Numbers, Words
from propnet.support.loops import compiled, inlined

_PLAYOUTS_A_CALL = 1 << 15


def try_each_move(game: Game, part: Part, turn: Turn, ranks: Numbers) -> None:
    """An `Improver`."""
    for seat in player_seats(game):
        if not len(choosing := np.flatnonzero(turn.legal.counts[:, seat] > 1)):
            continue
        choices = turn.legal.counts[choosing]
        is_a_move = np.arange(choices[:, seat].max()) < choices[:, seat, np.newaxis]
        places, tried = np.nonzero(is_a_move)
        # If others move too, one draw of their moves would decide too much.
        draws = CASUAL_PLAYOUTS if ((choices > 1).sum(axis=1) > 1).any() else 1
        origins, totals = choosing[places], np.zeros(len(places))
        for _ in range(draws):
            joint = part.random.integers(choices)[places]
            joint[:, seat] = tried
            after = game.packed.advance(turn.rows[origins], turn.legal.pick(joint, origins))
            totals += _goal_sums(game, after, CASUAL_PLAYOUTS // draws, part)[:, seat]
        values = np.full(is_a_move.shape, -np.inf)
        # Twice a total is whole, so the noise only breaks ties.
        values[is_a_move] = 2 * totals + part.random.random(len(totals))
        ranks[choosing, seat] = values.argmax(axis=1)


def _goal_sums(game: Game, rows: Words, count: int, part: Part) -> NDArray[np.float64]:
    totals, size = [], _PLAYOUTS_A_CALL // count
    for start in range(0, len(rows), size):
        part.deadline.check()
        some = rows[start : start + size]
        sums = game.packed.playouts(some, count, seed=part.seed(), depth_limit=part.depth_limit)
        totals.append(sums.goal_sums + Scale.of(game).middle * sums.cut[:, np.newaxis])
    return np.concatenate(totals)


_MOST_NODES = 1 << 20


NONE = -1
NODE = np.dtype(
    [
        ("parent", np.int32),
        ("child", np.int32),
        ("sibling", np.int32),
        ("visits", np.int32),
        ("mover", np.int32),  # the player whose choice alone decides the next state, or NONE
        ("proven", np.bool_),
    ],
    align=True,
)
BANDIT = np.dtype(
    [
        ("first_arm", np.int32),
        ("arms", np.int32),
        ("arm_in", np.int32),  # the parent's arm that led here
        ("goal", np.float32),  # once the node is proven
    ]
)
ARM = np.dtype([("move", np.int32), ("visits", np.int32), ("total", np.float32)])
_EXPLORATION, _CAUTION, _SPREAD = 0.4, 0.25, 0.5


class Arrays(NamedTuple):
    """Tree `t` has its root in node `t`. Goals run from 0 to 1."""

    nodes: NDArray[np.void]
    seats: NDArray[np.void]  # for each node and role
    arms: NDArray[np.void]
    chance: int


def search(game: Game, budgets: Numbers, part: Part, turn: Turn, ranks: Numbers) -> None:
    """An `Improver`. `budgets` has the playouts a move for each match and player; with 0 it stays random."""
    seats = np.array(player_seats(game))
    due = np.where(turn.legal.counts[:, seats] > 1, budgets[turn.games], 0)
    for playouts in np.unique(due[due > 0]).tolist():
        places, players = np.nonzero(due == playouts)
        leaves = playouts // PLAYOUTS_A_LEAF
        most = max(_MOST_NODES // leaves, 1)
        for start in range(0, len(places), most):
            some, roles = places[start : start + most], seats[players[start : start + most]]
            ranks[some, roles] = _Forest(game, turn.rows[some], leaves, part).best_ranks(roles)


class _Forest:
    def __init__(self, game: Game, roots: Words, leaves: int, part: Part) -> None:
        self._packed, self._trees, self._leaves, self._part = game.packed, len(roots), leaves, part
        self._scale = Scale.of(game)
        size, chance = len(roots) * (leaves + 1) + 1, chance_seat(game)
        self._arrays = Arrays(
            np.zeros(size, NODE),
            np.zeros((size, len(game.roles)), BANDIT),
            np.zeros(size, ARM),
            NONE if chance is None else chance,
        )
        self._states = np.empty((size, roots.shape[1]), np.uint64)
        self._nodes = self._arms = 0
        self._arrays.nodes["parent"][: len(roots)] = NONE
        self._attach(roots)

    def best_ranks(self, roles: Numbers) -> Numbers:
        for _ in range(self._leaves):
            self._part.deadline.check()
            nodes, seats, arms, _ = self._arrays
            new = slice(self._nodes, _descend(self._arrays, self._trees, self._nodes, self._part.seed()))
            if new.start < new.stop:
                moves = arms["move"][seats["arm_in"][new]].astype(np.int64)
                self._attach(self._packed.advance(self._states[nodes["parent"][new]], moves))
            elif nodes["proven"][: self._trees].all():
                break
        ranks = np.zeros(self._trees, np.int64)
        _choose(self._arrays, roles, ranks, self._part.seed())
        return ranks

    def _attach(self, rows: Words) -> None:
        packed, view = self._packed, self._packed.view(rows)
        legal = packed.legal_moves(view.legal)
        moves, counts = legal.moves, legal.counts
        if self._arms + len(moves) > len(self._arrays.arms):
            arms = np.zeros(4 * (self._arms + len(moves)), ARM)
            arms.view(np.uint8)[: self._arrays.arms.nbytes] = self._arrays.arms.view(np.uint8)
            self._arrays = self._arrays._replace(arms=arms)
        goals = self._mean_goals(rows)
        _attach(self._arrays, self._nodes, self._arms, view.terminal, goals, moves, counts)
        self._states[self._nodes : self._nodes + len(rows)] = rows
        self._nodes, self._arms = self._nodes + len(rows), self._arms + len(moves)

    def _mean_goals(self, rows: Words) -> NDArray[np.float64]:
        part = self._part
        sums = self._packed.playouts(rows, PLAYOUTS_A_LEAF, seed=part.seed(), depth_limit=part.depth_limit)
        means = (sums.goal_sums + self._scale.middle * sums.cut[:, np.newaxis]) / PLAYOUTS_A_LEAF
        rewards: NDArray[np.float64] = self._scale.to_unit(means)
        return rewards


@compiled
def _descend(forest: Arrays, trees: int, used: int, seed: int) -> int:
    """Add a node to each tree, from number `used` on, and return the new count.

    A descent that ends in a proven node adds none.
    """
    nodes, seats, arms = forest.nodes, forest.seats, forest.arms
    np.random.seed(seed % 2**32)  # numba's own generator, which is much quicker to call than one passed in
    for root in range(trees):
        node = root
        while node != used and not nodes[node].proven:
            for role in range(seats.shape[1]):
                first, count = seats[node, role].first_arm, seats[node, role].arms
                start = int(np.random.random() * count) if count > 1 else 0
                best, highest = first + start, -math.inf
                if count > 1 and role != forest.chance:
                    width = _EXPLORATION * math.sqrt(math.log(nodes[node].visits + 1))
                    for offset in range(start, start + count):
                        arm = first + (offset if offset < count else offset - count)
                        visits = arms[arm].visits
                        if nodes[node].mover == NONE:
                            # Thompson's rule. By UCB, bandits that choose at once fall into step, and
                            # never learn what one of them gains by leaving it.
                            width = _SPREAD * np.random.standard_normal()
                        bound = arms[arm].total / visits + width / math.sqrt(visits) if visits else math.inf
                        if bound > highest:
                            best, highest = arm, bound
                seats[used, role].arm_in = best
            child = nodes[node].child
            while child != NONE and not _same_way_in(seats, child, used):
                child = nodes[child].sibling
            if child == NONE:
                nodes[used].parent, nodes[used].sibling = node, nodes[node].child
                nodes[node].child = child = used
            node = child
        if node == used:
            used += 1
        elif node != root:
            _credit(forest, node)
    return used


@compiled
def _attach(
    forest: Arrays,
    first_node: int,
    first_arm: int,
    ended: Flags,
    goals: NDArray[np.float64],
    moves: Numbers,
    counts: Numbers,
) -> None:
    """Give new nodes their `moves`, `counts` of them for each role, and pass their goals up."""
    nodes, seats, taken = forest.nodes, forest.seats, 0
    for index in range(len(ended)):
        node, choosers, mover = first_node + index, 0, 0
        for role in range(seats.shape[1]):
            seat = seats[node, role]
            seat.first_arm, seat.arms, seat.goal = first_arm + taken, counts[index, role], goals[index, role]
            for _ in range(seat.arms):
                forest.arms[first_arm + taken].move = moves[taken]
                taken += 1
            if seat.arms > 1:
                choosers, mover = choosers + (2 if role == forest.chance else 1), role
        nodes[node].child, nodes[node].proven = NONE, ended[index]
        nodes[node].mover = mover if choosers < 2 else NONE
        _credit(forest, node)


@compiled
def _choose(forest: Arrays, roles: Numbers, ranks: Numbers, seed: int) -> None:
    """For each root, the rank of the role's move that is best for certain, or by a cautious estimate."""
    nodes, seats = forest.nodes, forest.seats
    np.random.seed(seed % 2**32)
    for root in range(len(roles)):
        role, highest, child = roles[root], -math.inf, nodes[root].child
        while child != NONE:
            own = seats[child, role]
            arm = forest.arms[own.arm_in]
            value = arm.total / arm.visits - _CAUTION / math.sqrt(arm.visits)
            if nodes[child].proven and nodes[root].mover == role:
                # A sure loss is worse than a move that has only looked bad.
                value = own.goal if own.goal > 0 else -1.0
            value += 1e-8 * np.random.random()
            if value > highest:
                ranks[root], highest = own.arm_in - seats[root, role].first_arm, value
            child = nodes[child].sibling


@inlined
def _same_way_in(seats: NDArray[np.void], one: int, other: int) -> bool:
    same = True
    for role in range(seats.shape[1]):
        same &= seats[one, role].arm_in == seats[other, role].arm_in
    return same


@inlined
def _credit(forest: Arrays, leaf: int) -> None:
    nodes, seats, node = forest.nodes, forest.seats, leaf
    while nodes[node].parent != NONE:
        parent = int(nodes[node].parent)
        nodes[parent].visits += 1
        for role in range(seats.shape[1]):
            arm = forest.arms[seats[node, role].arm_in]
            arm.visits += 1
            arm.total += seats[leaf, role].goal
        if nodes[node].proven and nodes[parent].mover != NONE:
            _prove(nodes, seats, parent)
        node = parent


@inlined
def _prove(nodes: NDArray[np.void], seats: NDArray[np.void], node: int) -> None:
    """If its mover has a proven win, or only proven moves."""
    mover, child, best, proven = nodes[node].mover, nodes[node].child, NONE, 0
    while child != NONE:
        if nodes[child].proven:
            proven += 1
            if best == NONE or seats[child, mover].goal > seats[best, mover].goal:
                best = child
        child = nodes[child].sibling
    if proven == seats[node, mover].arms or seats[best, mover].goal >= 1:
        nodes[node].proven = True
        for role in range(seats.shape[1]):
            seats[node, role].goal = seats[best, role].goal


_MOST_AT_ONCE = 512


class Tournament:
    """The matches between searching players: among equals, and with one player thinking longer.

    What has been played stands, and is balanced over seats and rungs, whenever `play` is stopped.
    """

    def __init__(self, game: Game, playouts: int) -> None:
        self._game, self._playouts, self._players = game, playouts, len(player_seats(game))
        self.heats: list[list[Matches]] = []  # in each, the matches among equals, and then those of each rung

    def play(self, equal: int, each_rung: int, steps: float, part: Part) -> None:
        """The first heat is a small one, so that a lack of time leaves something. `steps` is a guess."""
        later = math.ceil(max(equal, each_rung) / _MOST_AT_ONCE)
        ends = np.append(0, np.linspace(0.2, 1, later + 1)) if later else np.zeros(1)
        equals, rounds = (np.diff(np.ceil(ends * count)) for count in (equal, each_rung // self._players))
        shown = np.linspace(0, 1, len(ends)).tolist()
        for heat in range(len(ends) - 1):
            if equals[heat] or rounds[heat]:
                self._play_heat(int(equals[heat]), int(rounds[heat]), steps, shown[heat : heat + 2], part)

    def group(self, number: int) -> Matches | None:
        played = [heat[number] for heat in self.heats if len(heat[number])]
        return Matches.joined(played) if played else None

    def ladder(self, competitive: bool) -> list[Rung]:
        found = []
        for number, (playouts, against) in enumerate(rungs(self._playouts), 1):
            if matches := self.group(number):
                own = np.arange(len(matches)), np.arange(len(matches)) % self._players
                share = estimate(win_shares(matches)[own]) if competitive else None
                goals = matches.goals[own][matches.finished]
                goal = mean_goal(goals, Scale.of(self._game)) if len(goals) else None
                found.append(Rung(playouts, against, len(matches), share, goal))
        return found

    def _play_heat(self, equal: int, rounds: int, steps: float, shown: list[float], part: Part) -> None:
        thinks_longer = np.tile(np.eye(self._players, dtype=np.bool_), (rounds, 1))
        tables = [np.full((equal, self._players), self._playouts)]
        tables += [np.where(thinks_longer, more, fewer) for more, fewer in rungs(self._playouts)]
        budgets, taken = np.concatenate(tables), 0

        def improve(turn: Turn, ranks: Numbers) -> None:
            nonlocal taken
            search(self._game, budgets, part, turn, ranks)
            taken += 1
            done = max(min(taken / steps, 0.95), 1 - len(turn.games) / len(budgets))
            part.progress(shown[0] + done * (shown[1] - shown[0]))

        self.heats.append(play(self._game, list(map(len, tables)), part, improve))
