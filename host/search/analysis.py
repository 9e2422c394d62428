"""What a search learnt about a position."""

import math
import random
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
    probability: float | None = None
    """Where roles choose at once, the move's share of the role's mixed strategy."""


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
    evaluations: int = 0
    """The states that an evaluator was given."""

    @property
    def playouts_per_second(self) -> float:
        return self.playouts / self.seconds if self.seconds > 0 else 0.0

    def draw(self, role: str, lots: random.Random) -> str:
        """The move to play: the best, or one drawn from the role's mixed strategy."""
        moves = self.moves[role]
        if moves[0].probability is None:
            return moves[0].move
        return lots.choices(moves, [each.probability or 0 for each in moves])[0].move

    def with_later(self, later: "Analysis") -> "Analysis":
        """The later of two searches of one position, with the work of both."""
        work = {
            name: getattr(self, name) + getattr(later, name) for name in ("playouts", "cut", "evaluations")
        }
        return replace(later, reused_nodes=self.reused_nodes, **work)

    def continued_by(self, later: "Analysis") -> "Analysis":
        """Two searches of one position as one, with the verdict of the one that got further."""
        further = later if later.solved or later.playouts >= self.playouts else self
        playouts, cut = self.playouts + later.playouts, self.cut + later.cut
        return replace(
            further, playouts=playouts, cut=cut, seconds=later.seconds, reused_nodes=self.reused_nodes
        )
