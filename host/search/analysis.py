"""What a search learnt about a position."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class MoveStatistics:
    move: str
    visits: int
    mean_goal: float | None
    """None until a result for the move has come back, or if alpha-beta knows only that it is no better."""
    proven: bool = False
    """Whether that is the exact result of best play."""


def best_first(moves: Iterable[MoveStatistics]) -> list[MoveStatistics]:
    """By mean goal, with those that have none last. Equals keep their order."""
    return sorted(moves, key=lambda each: math.inf if each.mean_goal is None else -each.mean_goal)


@dataclass(frozen=True)
class Analysis:
    moves: dict[str, tuple[MoveStatistics, ...]]
    """Each role's legal moves, best first."""
    playouts: int
    """Playouts that were really played. Reaching the game's end inside the tree takes none."""
    seconds: float
    nodes: int
    reused_nodes: int
    solved: bool = False
    """Whether the position's value is proven, so that more search would change nothing."""
    depth: int | None = None
    """The steps that a player of the minimax family looked ahead. Its `visits` count nodes."""
    cut: int = 0
    """The playouts that reached the depth limit, and so were scored halfway between the goals."""

    @property
    def playouts_per_second(self) -> float:
        return self.playouts / self.seconds if self.seconds > 0 else 0.0

    def continued_by(self, later: "Analysis") -> "Analysis":
        """Both searches of one position as one, though the second grew a tree of its own."""
        moves = {role: _pooled(self.moves[role], later.moves[role]) for role in self.moves}
        return replace(
            later,
            moves=moves,
            playouts=self.playouts + later.playouts,
            cut=self.cut + later.cut,
            reused_nodes=self.reused_nodes,
        )


def _pooled(
    first: tuple[MoveStatistics, ...], second: tuple[MoveStatistics, ...]
) -> tuple[MoveStatistics, ...]:
    """The second search is the faster by far, so its order stands unless it has hardly begun."""
    if not any(each.proven for each in second) and _visits(first) > _visits(second):
        first, second = second, first
    others = {each.move: each for each in first}
    return tuple(_sum(each, others[each.move]) for each in second)


def _visits(moves: tuple[MoveStatistics, ...]) -> int:
    return sum(each.visits for each in moves)


def _sum(one: MoveStatistics, other: MoveStatistics) -> MoveStatistics:
    visits = one.visits + other.visits
    if one.proven or other.proven or not visits:
        return replace(one if one.proven else other, visits=visits)
    return MoveStatistics(
        one.move, visits, sum(each.visits * (each.mean_goal or 0) for each in (one, other)) / visits
    )
