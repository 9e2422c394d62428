"""A search tree of bounded size, in which transpositions share a node."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from host.scoring import Scale
from host.search.analysis import MoveStatistics
from host.search.best_line import BestLine
from host.search.graph import backup, descent, packing, records, table
from host.search.graph.records import CONTESTED, EXHAUSTED, LEAF, NONE, PROVEN, Graph, Indices, Records
from host.search.positions import Positions
from propnet import LimitError, State
from propnet.cpu.bits import Words

_FEWEST_NODES = 64
_MOST_ENTRIES = np.iinfo(np.int32).max
_LINKS_PER_NODE = 1.5
_LONGEST_TRAIL = 1 << 18


@dataclass(frozen=True)
class Selection:
    """Some descents. Each selection must come back to `credit` or `withdraw`."""

    leaves: Indices
    """Where they ended, if playouts are wanted there..."""
    known: Indices
    """...and if not."""
    trail: Records

    @property
    def descents(self) -> int:
        return len(self.leaves) + len(self.known)


class Tree:
    """Decoupled UCT's statistics, and the proofs found on the way."""

    def __init__(
        self, positions: Positions, roles: int, chance: int | None, scale: Scale, *, memory: int
    ) -> None:
        self._scale = scale
        self._positions, self._roles, self._memory = positions, roles, memory
        no_rows = positions.pack([])
        state_words, legal_words = no_rows.shape[1], positions.view(no_rows).legal.shape[1]
        node_bytes = (
            records.NODE.itemsize + roles * records.SEAT.itemsize + 8 * (state_words + legal_words) + 4
        )
        node_bytes += int(_LINKS_PER_NODE * (records.LINK.itemsize + roles * records.SHARE.itemsize))
        nodes = min(max(memory // 2 // node_bytes, _FEWEST_NODES), _MOST_ENTRIES // 2)
        arms = min(max(memory // 2 // records.ARM.itemsize, 4 * positions.most_moves), _MOST_ENTRIES)
        links = int(_LINKS_PER_NODE * nodes)
        # The system commits these pages only as the tree grows into them.
        self._graph = Graph(
            header=np.zeros(1, records.HEADER),
            nodes=np.zeros(nodes, records.NODE),
            seats=np.zeros((nodes, roles), records.SEAT),
            arms=np.zeros(arms, records.ARM),
            links=np.zeros(links, records.LINK),
            shares=np.zeros((links, roles), records.SHARE),
            states=np.zeros((nodes, state_words), np.uint64),
            legal=np.zeros((nodes, legal_words), np.uint64),
            buckets=np.full(nodes, NONE, np.int32),
            move_offsets=positions.move_offsets,
        )
        self._header = self._graph.header[0]
        self._header["chance"] = NONE if chance is None else chance
        self._trail = np.empty(_LONGEST_TRAIL, records.STEP)

    def __len__(self) -> int:
        return int(self._header["nodes"])

    @property
    def visits(self) -> int:
        return int(self._root["visits"])

    @property
    def is_finished(self) -> bool:
        """Whether nothing is left to search."""
        return bool(self._root["status"] >= EXHAUSTED)

    @property
    def is_proven(self) -> bool:
        return bool(self._root["status"] == PROVEN)

    @property
    def is_full(self) -> bool:
        crowded = self._positions.held_bytes > self._memory and len(self) > 1
        return crowded or not self._room or bool(self._header["starved"])

    def clear(self) -> None:
        self._empty()
        self._positions.keep_only(self._graph.states[:0])

    def move_root(self, state: State, *, seed: int) -> int:
        """Make the live `state` the root, and return how many nodes could be kept."""
        self._header["random"] = seed
        rows = self._positions.pack([state])
        root = table.find_state(self._graph, rows)
        if root == NONE:
            self._empty()
            self._positions.keep_only(rows)
            self._attach(NONE, rows)
        elif root != self._header["root"]:
            self._header["root"] = root
            self._keep(*self._reach(0), 0)
        kept = 0 if root == NONE else len(self)
        while self._root["status"] == LEAF:
            descent.expand(self._graph, int(self._header["root"]))
            if self._root["status"] == LEAF:
                if len(self) == 1:
                    raise LimitError("a state has too many legal moves for the search's memory")
                self.prune()
        return kept

    def select(self, most_descents: int, exploration: float, bold_exploration: float) -> Selection:
        """Descend from the root, leaving virtual losses. The tree must be neither full nor finished."""
        graph, first_new = self._graph, int(self._header["links"])
        ends = np.empty(min(most_descents, self._room, _LONGEST_TRAIL), np.int32)
        steps = descent.descend(graph, exploration, bold_exploration, len(ends), self._trail, ends)
        parents = graph.links["parent"][first_new : self._header["links"]]
        if len(parents):
            moves = np.empty((len(parents), self._roles), np.int64)
            descent.joint_moves(graph, first_new, moves)
            self._attach(first_new, self._positions.advance(self.rows(parents), moves))
        nodes = graph.links["child"][ends]
        known = graph.nodes["status"][nodes] >= EXHAUSTED
        return Selection(nodes[~known], nodes[known], self._trail[:steps].copy())

    def rows(self, nodes: Indices) -> Words:
        return self._graph.states.take(nodes, axis=0)

    def credit(self, selection: Selection, mean_goals: NDArray[np.float64]) -> None:
        """`mean_goals` has a row for each leaf."""
        rewards = np.ascontiguousarray(self._scale.to_unit(mean_goals))
        backup.credit(self._graph, selection.leaves, rewards, selection.trail)

    def withdraw(self, selection: Selection) -> None:
        backup.withdraw(self._graph, selection.trail)

    def offer_ends(self, selection: Selection, line: BestLine) -> None:
        """Offer the best of the descents that reached the end of a single-player game."""
        seats = self._graph.seats[selection.known, 0]
        goals = np.where(seats["arm_count"] == 0, np.rint(self._scale.from_unit(seats["exact"])), line.goal)
        if goals.max(initial=line.goal) > line.goal:
            line.offer(self.line_to(selection.known[goals.argmax()], selection))

    def line_to(self, node: int, selection: Selection) -> list[State]:
        """The states from the root to a node that the selection reached."""
        links, line = self._graph.links[selection.trail["link"]], [node]
        while line[-1] != self._header["root"]:
            line.append(links["parent"][(links["child"] == line[-1]).argmax()])
        return self._positions.unpack(self.rows(np.array(line[::-1], np.int32)))

    def prune(self) -> None:
        """Drop the least visited half of the tree, or more. No selection may be outstanding."""
        graph, least_visits = self._graph, 2
        links = graph.links[: self._header["links"]]
        visits, child_arms = (
            links["visits"].copy(),
            graph.seats["arm_count"][: len(self)].sum(axis=1)[links["child"]],
        )
        while (
            np.count_nonzero(kept := visits >= least_visits) > (len(self) - 1) // 2
            or child_arms[kept].sum() > len(graph.arms) // 2
        ):
            least_visits *= 2
        self._keep(*self._reach(least_visits), least_visits)

    def root_moves(self, role: int) -> tuple[MoveStatistics, ...]:
        """Return a role's moves, the best first."""
        root, seat = self._root, self._graph.seats[self._header["root"], role]
        arms = self._graph.arms[seat["first_arm"] : seat["first_arm"] + seat["arm_count"]]
        names = self._positions.move_names(self._graph.states[self._header["root"]], role)
        best = root["best"] if role == root["leader"] else NONE
        goal: Callable[[float], float] = self._scale.from_unit
        guessed: list[MoveStatistics] = []
        proven: list[MoveStatistics] = []
        for choice, (move, visits, reward, length) in enumerate(
            arms[["move", "visits", "reward", "length"]].tolist()
        ):
            if self.is_proven and (len(arms) == 1 or choice == best):
                proven.insert(0, MoveStatistics(names[move], visits, goal(float(seat["exact"])), True))
            elif length != NONE and root["kind"] != CONTESTED:
                place = 0 if choice == best else len(proven)
                proven.insert(place, MoveStatistics(names[move], visits, goal(reward), True))
            else:
                guessed.append(MoveStatistics(names[move], visits, goal(reward / visits) if visits else None))
        guessed.sort(key=lambda each: (-each.visits, -(each.mean_goal or 0)))
        proven.sort(key=lambda each: -round(each.mean_goal or 0, 6))
        hope = -math.inf if self.is_proven or not guessed else guessed[0].mean_goal
        hope = self._scale.low if hope is None else hope
        sure = sum((each.mean_goal or 0) > hope for each in proven)
        return (*proven[:sure], *guessed, *proven[sure:])

    @property
    def _root(self) -> np.void:
        root: np.void = self._graph.nodes[self._header["root"]]
        return root

    @property
    def _room(self) -> int:
        return min(len(self._graph.nodes) - len(self), len(self._graph.links) - int(self._header["links"]))

    def _empty(self) -> None:
        for field in ("nodes", "links", "arms", "root", "starved"):
            self._header[field] = 0
        self._graph.buckets.fill(NONE)

    def _attach(self, first_link: int, rows: Words) -> None:
        view = self._positions.view(rows)
        legal = np.ascontiguousarray(view.legal)
        table.attach(self._graph, first_link, rows, legal, view.terminal, self._scale.to_unit(view.goals))

    def _reach(self, least_visits: int) -> tuple[Indices, Indices]:
        found, new_index = np.empty(len(self), np.int32), np.full(len(self), NONE, np.int32)
        return found[: packing.reach(self._graph, least_visits, found, new_index)], new_index

    def _keep(self, found: Indices, new_index: Indices, least_visits: int) -> None:
        graph = self._graph
        graph.buckets.fill(NONE)
        packing.pack_nodes(graph, new_index)
        seats = graph.seats[: len(self), 0]
        expanded = np.flatnonzero(seats["arm_count"]).astype(np.int32)
        packing.pack_arms(graph, expanded[np.argsort(seats["first_arm"][expanded])])
        packing.pack_links(graph, least_visits, new_index)
        self._positions.keep_only(graph.states[: len(self)])
