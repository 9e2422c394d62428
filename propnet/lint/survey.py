"""Many states at a time, faulty ones included, and a breadth-first search of them."""

import itertools
from typing import NamedTuple, TypeAlias

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from propnet.batch.moves import LegalMoves
from propnet.batch.packed import PackedNet
from propnet.batch.space import StateSpace
from propnet.lint.witnesses import KINDS, LOOP, PlayFault
from propnet.support.bits import Flags, Words, to_flags, to_members, words_for

_MOST_STEPS = 200_000
_MOST_WORDS = 4_000_000
_LOOPS_COMPARED = 20

Path: TypeAlias = NDArray[np.int64]  # from the initial state: a move for each step and role


class Inspection(NamedTuple):
    """What the rules say of each state. Play goes on from those that are `open`."""

    legal: Words
    moves: LegalMoves
    open: Flags
    faulty: Flags  # for each state and each of `Inspector.faults`


class Inspector:
    """It keeps note of every fluent and legal move that it sees."""

    def __init__(self, packed: PackedNet) -> None:
        self.packed = packed
        vocabulary = packed.rules.vocabulary
        self.roles = vocabulary.roles
        seats = range(len(self.roles))
        self.faults = [PlayFault(kind, role) for kind in KINDS for role in seats]
        self.start = packed.start
        self._legal_words = words_for(len(packed.moves))
        self.words = self.start.size + self._legal_words
        self._owner = np.zeros((len(vocabulary.goals), len(seats)), np.float32)
        self._owner[range(len(vocabulary.goals)), [goal.role for goal in vocabulary.goals]] = 1
        self._no_score = np.array([goal.score is None for goal in vocabulary.goals], np.uint8)
        self._held, self._offered = np.zeros_like(self.start[0]), np.zeros(self._legal_words, np.uint64)

    def look(self, rows: Words) -> Inspection:
        words = self.packed.engine.observe(np.ascontiguousarray(rows))
        over, legal = words[:, -1] != 0, words[:, : self._legal_words]
        moves = self.packed.legal_moves(legal)
        faulty = np.zeros((len(rows), len(KINDS), len(self.roles)), np.bool_)
        faulty[~over, 0] = moves.counts[~over] == 0
        held = to_flags(words[over, self._legal_words : -1])[:, : len(self._owner)]
        goals, odd = held @ self._owner, (held & self._no_score) @ self._owner
        faulty[over, 1:] = np.stack((goals == 0, goals > 1, (goals == 1) & (odd == 1)), 1)
        self._held |= np.bitwise_or.reduce(rows)
        self._offered |= np.bitwise_or.reduce(legal[~over])
        return Inspection(
            legal, moves, ~over & moves.counts.all(1), faulty.reshape(len(rows), len(self.faults))
        )

    def replay(self, path: Path) -> Words:
        """The states along `path`, the initial one first."""
        rows = [self.start]
        for moves in path:
            rows.append(self.packed.advance(rows[-1], moves[np.newaxis]))
        return np.concatenate(rows)

    def moves_seen(self) -> set[tuple[str, str]]:
        return self.packed.named(self._offered)

    def fluents_seen(self) -> set[str]:
        return {self.packed.fluents[fluent] for fluent in to_members(self._held)}


class Survey:
    """It has seen every state within `depth` steps, and every state at all if it is `exhaustive`.

    No path to a fault is shorter than the one that it finds.
    """

    def __init__(self, inspector: Inspector, depth_limit: int) -> None:
        self._packed = inspector.packed
        self._space = space = StateSpace(inspector.packed, inspector.start)
        most_steps, may_loop = min(_MOST_STEPS, _MOST_WORDS // inspector.words), False
        faulty: dict[PlayFault, int] = {}
        self.depth, self.exhaustive = 0, False
        for depth in itertools.count():
            seen = inspector.look(rows := space.rows(space.expanded))
            for number in np.flatnonzero(seen.faulty.any(0)):
                faulty.setdefault(
                    inspector.faults[number], space.expanded + int(seen.faulty[:, number].argmax())
                )
            if space.steps > most_steps:
                break
            self.depth, self.exhaustive = depth, not seen.open.any()
            if self.exhaustive or depth == depth_limit:
                break
            known, made = len(space), len(space.targets)
            space.expand(rows, seen.moves, seen.open, most_steps)
            may_loop |= min(space.targets[made:], default=known) < known

        self.states = len(space)
        self._origins = np.searchsorted(space.first_steps, range(len(space.targets)), side="right") - 1
        # States are numbered as they are found, so this has the step that first led to each.
        self._entries = np.searchsorted(np.maximum.accumulate(space.targets), range(len(space)))
        self.paths = {fault: self._path(self._steps_to(state)) for fault, state in faulty.items()}
        if may_loop and (steps := self._loop()):
            self.paths[LOOP] = self._path(steps)

    def _steps_to(self, state: int) -> list[int]:
        steps = []
        while state:
            steps.append(self._entries[state])
            state = self._origins[steps[-1]]
        return steps[::-1]

    def _path(self, steps: list[int]) -> Path:
        origins, packed = self._origins[steps], self._packed
        legal = packed.legal_moves(packed.view(self._space.rows()[origins]).legal)
        numbers = np.array(steps, np.int64) - np.array(self._space.first_steps)[origins]
        return legal.joint(np.arange(len(steps)), numbers)

    def _loop(self) -> list[int]:
        """The steps to a state that can come again, and on round to it."""
        edges = zip(self._origins.tolist(), self._space.targets, strict=True)
        step_of = {edge: step for step, edge in enumerate(edges)}
        graph: nx.DiGraph[int] = nx.DiGraph(list(step_of))
        circling = [
            state for group in nx.strongly_connected_components(graph) if len(group) > 1 for state in group
        ]
        loops = []
        for state in sorted({*circling, *nx.nodes_with_selfloops(graph)})[:_LOOPS_COMPARED]:
            graph.add_edges_from([(-1, after) for after in graph[state]])  # so that the way back is not empty
            circuit = [state, *nx.shortest_path(graph, -1, state)[1:]]
            graph.remove_node(-1)
            loops.append([*self._steps_to(state), *map(step_of.__getitem__, itertools.pairwise(circuit))])
        return min(loops, key=len, default=[])
