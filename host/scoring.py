"""What a game is worth: the scale of its goals, and how long a playout may take to reach one."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from propnet import Game, Playouts
from propnet.playouts import DEPTH_LIMIT, PLAYOUT_STEPS, PlayoutSums

if TYPE_CHECKING:
    from numpy.typing import NDArray


_Goals = TypeVar("_Goals", float, "NDArray[Any]")

# A smaller share of cut playouts hardly moves a mean.
_SHARE_THAT_MATTERS = 0.05
_PATIENCE_GROWTH = 4
_TRIAL_PLAYOUTS = 256

_log = logging.getLogger("propnet")


class Scale(NamedTuple):
    """The lowest and the highest goal."""

    low: int
    high: int

    @classmethod
    def of(cls, game: Game) -> Scale:
        return cls(*game.goal_range)

    @property
    def nominal(self) -> Scale:
        """For numbers that users give or keep: GDL's 0 to 100, unless the game goes beyond it."""
        return USUAL if USUAL.low <= self.low and self.high <= USUAL.high else self

    @property
    def span(self) -> int:
        return self.high - self.low

    @property
    def middle(self) -> float:
        """What a game that is cut is worth to every role."""
        return (self.low + self.high) / 2

    def mean_goals(self, sums: PlayoutSums) -> NDArray[Any]:
        """For each state and role, with the playouts that were cut."""
        means: NDArray[Any] = (sums.goal_sums + self.middle * sums.cut[:, None]) / sums.count
        return means

    def to_unit(self, goals: _Goals) -> _Goals:
        """From 0 to 1."""
        shares: _Goals = (goals - self.low) / self.span
        return shares

    def from_unit(self, shares: _Goals) -> _Goals:
        goals: _Goals = self.low + self.span * shares
        return goals


USUAL = Scale(0, 100)


class Horizon:
    """The `steps` after which a player's playouts are cut.

    Playouts that never end cost the most and tell nothing, so the horizon starts near. When many are cut,
    they are played again up to `limit`. If that ends them, the horizon moves there. If not, that is tried
    ever less often.
    """

    def __init__(self, limit: int = DEPTH_LIMIT) -> None:
        self.limit, self.steps = limit, min(PLAYOUT_STEPS, limit)
        self._occasions, self._next_trial = 0, 1
        self._played = self._cut = 0
        self._has_warned = False

    def should_retry(self, steps: int, played: int, cut: int) -> bool:
        """Whether playouts that had this many steps are to be played again, up to `limit`."""
        if steps >= self.limit or cut <= _SHARE_THAT_MATTERS * played:
            return False
        self._occasions += 1
        if self._occasions < self._next_trial:
            return self.steps == self.limit
        self._next_trial = _PATIENCE_GROWTH * self._occasions
        return True

    def retried(self, played: int, cut_before: int, cut: int) -> None:
        # The second try has other luck, which must not pass for a gain.
        if cut_before - cut > max(_SHARE_THAT_MATTERS * played, 2 * math.sqrt(cut)):
            self.steps = self.limit

    def play(self, play_out: Callable[[int], Playouts]) -> Playouts:
        """`play_out` is given the steps, once or twice."""
        result = play_out(self.steps)
        if self.should_retry(self.steps, result.count, result.cut):
            cut_before, result = result.cut, play_out(self.limit)
            self.retried(result.count, cut_before, result.cut)
        self.count(result.count, result.cut)
        return result

    def count(self, played: int, cut: int) -> None:
        self._played, self._cut = self._played + played, self._cut + cut

    def end_search(self, game: Game) -> int:
        """Return how many of the search's playouts were cut. The first time that most were, say so."""
        played, cut, self._played, self._cut = self._played, self._cut, 0, 0
        if 2 * cut > played and not self._has_warned:
            self._has_warned = True
            _log.warning(
                "%s: %.0f%% of the search's playouts were cut unfinished, and scored %g, so its moves are "
                "mostly guesses. If the game needs more than %s steps, raise --depth-limit.",
                *(game.name, 100 * cut / played, Scale.of(game).middle, f"{self.limit:,}"),
            )
        return cut


def steps_needed(game: Game) -> int:
    """A depth limit for many random games from the start: the longer one only if it ends more of them."""
    horizon = Horizon()
    horizon.play(lambda steps: game.playouts(game.initial_state, _TRIAL_PLAYOUTS, seed=0, depth_limit=steps))
    return horizon.steps
