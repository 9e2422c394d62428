"""How many matches of each kind a study can afford.

Costs are reckoned from the game's size, in rough seconds of a 2 GHz core. They are never timed, so that a
seed fixes the study on any machine.
"""

from dataclasses import dataclass

from host.study import FEWEST_PLAYOUTS
from host.study.matches import PARTS, Matches

CASUAL_PLAYOUTS = 16
PLAYOUTS_A_LEAF = 8
PREDICTION_PLAYOUTS = 32
TESTED_ONE_IN = 4
FEWEST_CASUAL, FEWEST_SAMPLED, FEWEST_SKILLED = 20, 80, 10
GROWTH = 4

# What each part may take at an effort of 1: its seconds, and its matches.
_RANDOM, _CASUAL, _SAMPLED, _SKILLED, _LADDER = (2.5, 100_000), (4, 2000), (3, 2000), (12, 400), (6, 200)
_MATCHES_ON_LOGIC, _FEWEST_RANDOM = 2000, 20
# Beyond this, fitting an SVM would take longer than playing the matches.
_MOST_SAMPLED = 8000
_SKILLS = (256, 512, 1024, 2048, 4096, 8192, 16384)
_WANTED_SKILLED, _SKILL_SECONDS, _MOST_OVERHEAD = 300, 23, 35
# Players that defend themselves make a game last longer than random ones do.
_PROLONGING = 1.5


@dataclass(frozen=True)
class StudyPlan:
    effort: float
    players: int
    steps: float = 1
    branches: float = 1  # the joint moves that a match offers, over all of its steps
    gates: int | None = None  # None without a propnet

    @classmethod
    def after(cls, pilot: Matches, gates: int, effort: float) -> "StudyPlan":
        steps, branches = float(pilot.lengths.mean()), float(pilot.branches.sum()) / len(pilot)
        return cls(effort, pilot.goals.shape[1], max(steps, 1), max(branches, 1), gates)

    @property
    def random_matches(self) -> int:
        if self.gates is None:
            return round(self.effort * _MATCHES_ON_LOGIC)
        return max(self._matches(_RANDOM, self.steps * self._step), _FEWEST_RANDOM)

    @property
    def casual_matches(self) -> int:
        tried = _PROLONGING * self.branches
        return self._matches(_CASUAL, tried * (self._step + CASUAL_PLAYOUTS * self._playout))

    @property
    def sampled_matches(self) -> int:
        playouts = PARTS * PREDICTION_PLAYOUTS / TESTED_ONE_IN
        return min(self._matches(_SAMPLED, playouts * self._playout), _MOST_SAMPLED)

    @property
    def skill(self) -> int:
        """The most playouts a move that leave enough matches. An effort over 1 buys matches, not playouts."""
        seconds = _SKILL_SECONDS * min(self.effort, 1)
        fitting = (n for n in _SKILLS if self._overhead(n) + _WANTED_SKILLED * self._search(n) <= seconds)
        return max(fitting, default=_SKILLS[0])

    def affords(self, playouts: int) -> bool:
        return self._overhead(playouts) <= _MOST_OVERHEAD * max(self.effort, 1)

    @property
    def skilled_steps(self) -> float:
        return _PROLONGING * self.steps

    def skilled_matches(self, playouts: int) -> int:
        return self._matches(_SKILLED, self._search(playouts))

    def rung_matches(self, playouts: int) -> int:
        """The same for every rung, and for every seat."""
        seconds = sum(
            self._search(more) + (self.players - 1) * self._search(fewer) for more, fewer in rungs(playouts)
        )
        return self._matches(_LADDER, seconds / self.players) // self.players * self.players

    def _matches(self, allowance: tuple[float, int], seconds_each: float) -> int:
        """Rounded down to two figures."""
        count = int(self.effort * min(allowance[0] / seconds_each, allowance[1]))
        return count - count % int(10 ** max(len(str(count)) - 2, 0))

    @property
    def _step(self) -> float:
        return 4e-7 + 5e-11 * (self.gates or 0)

    @property
    def _playout(self) -> float:
        return 2e-8 + 4e-12 * (self.gates or 0) * self.steps

    def _search(self, playouts: int) -> float:
        """A match's searches."""
        return self.skilled_steps * playouts * (self._playout + (self._step + 2e-6) / PLAYOUTS_A_LEAF)

    def _overhead(self, playouts: int) -> float:
        """What a tournament's two heats cost however few their matches, in calls and in idle lanes."""
        leaves = sum(more for more, _ in rungs(playouts)) / PLAYOUTS_A_LEAF
        return 2 * self.skilled_steps * leaves * (3.7e-4 + 256 * self._playout)


def rungs(playouts: int) -> list[tuple[int, int]]:
    """Each budget up to `playouts`, with the one below it. The lowest meets random play."""
    budgets = [playouts]
    while budgets[0] // GROWTH >= FEWEST_PLAYOUTS:
        budgets.insert(0, budgets[0] // GROWTH)
    return list(zip(budgets, [0, *budgets], strict=False))
