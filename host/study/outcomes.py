"""Who won: from matches to odds, with their confidence intervals."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv

from host.scoring import Scale
from host.study.matches import Matches
from host.study.results import CONFIDENCE, Branching, Estimate, Lengths, Level, Outcome
from propnet.batch.packed import PackedNet
from propnet.support.bits import Flags, Numbers

MOST_PLAYERS = 62  # an outcome has a bit for each
UNFINISHED = 0


Ending = tuple[int, ...]  # each player's goal


def endings_of(matches: Matches) -> set[Ending]:
    return set(map(tuple, np.unique(matches.goals[matches.finished], axis=0).tolist()))


def is_team_by_its_rules(packed: PackedNet, seats: Sequence[int]) -> bool:
    """Whether every player has each goal by the same wire, so that their scores cannot differ."""
    goals = list(zip(packed.rules.vocabulary.goals, packed.rules.circuit.outputs["goal"], strict=True))
    first, *others = ({(goal.text, wire) for goal, wire in goals if goal.role == seat} for seat in seats)
    return len(first) > 1 and all(each == first for each in others)


def is_competitive(players: int, endings: Set[Ending]) -> bool:
    """Not if there is one player, or if all get one score and only its size is at stake."""
    is_shared = len(endings) > 1 and all(len(set(ending)) == 1 for ending in endings)
    return players > 1 and not is_shared


def mean_goal(goals: Numbers, scale: Scale) -> Estimate:
    return estimate(goals, *scale)


def win_shares(matches: Matches) -> NDArray[np.float64]:
    first = _in_first_place(matches.goals)
    shares: NDArray[np.float64] = first / first.sum(axis=1, keepdims=True)
    return shares


@dataclass(frozen=True)
class Scoring:
    players: list[str]
    competitive: bool
    scale: Scale
    target: int  # the score to reach, where nobody competes

    def outcomes(self, goals: Numbers, finished: Flags) -> Numbers:
        """For each match, a bit for each player in first place; or 2 for the target, and 1 for less."""
        if self.competitive:
            return np.where(finished, _in_first_place(goals) @ (1 << np.arange(goals.shape[1])), UNFINISHED)
        return np.where(finished, 1 + (goals[:, 0] >= self.target), UNFINISHED)

    def level(self, matches: Matches, playouts: int) -> Level:
        goals = matches.goals[matches.finished]
        return Level(
            playouts,
            len(matches),
            self._odds(self.outcomes(matches.goals, matches.finished)),
            {
                role: mean_goal(own, self.scale)
                for role, own in zip(self.players, goals.T, strict=True)
                if len(own)
            },
            _lengths(matches.lengths),
            _branching(matches),
        )

    def _odds(self, outcomes: Numbers) -> list[Outcome]:
        """Those that a designer would ask about, even if they never came, and any others that did."""
        seen, everyone = set(outcomes.tolist()), 2 ** len(self.players) - 1
        if self.competitive:
            alone = [1 << seat for seat in range(len(self.players))]
            kinds = dict.fromkeys([*alone, *sorted(seen - {UNFINISHED, everyone})], "win") | {
                everyone: "draw"
            }
        else:
            kinds = {2: "full-score", 1: "lower-score"}
        if UNFINISHED in seen:
            kinds[UNFINISHED] = "unfinished"
        return [
            Outcome(
                kind,
                [role for seat, role in enumerate(self.players) if kind == "win" and number >> seat & 1],
                int((outcomes == number).sum()),
                estimate(outcomes == number),
            )
            for number, kind in kinds.items()
        ]


def _in_first_place(goals: Numbers) -> Flags:
    first: Flags = goals == goals.max(axis=1, keepdims=True)
    return first


def _lengths(lengths: Numbers) -> Lengths:
    shortest, median, longest = np.quantile(lengths, (0, 0.5, 1), method="lower").tolist()
    return Lengths(float(lengths.mean()), shortest, median, longest, np.bincount(lengths).tolist())


def _branching(matches: Matches) -> Branching:
    going = len(matches) - np.bincount(matches.lengths).cumsum()[:-1]
    mean = float(matches.branches.sum() / max(going.sum(), 1))
    return Branching(mean, matches.most_branches, (matches.branches / going).tolist())


def estimate(samples: ArrayLike, least: float = 0, most: float = 1) -> Estimate:
    """The mean of independent samples that lie from `least` to `most`, with its confidence interval.

    That stays honest for few samples, rare outcomes, and results that never vary. For samples of 0 and 1
    it is exactly the Clopper-Pearson interval.
    """
    values = np.asarray(samples, np.float64)
    span = most - least
    scaled, mean = (values - least) / span, float(values.mean())
    low, high = least + span * _lower_bound(scaled), most - span * _lower_bound(1 - scaled)
    return Estimate(mean, min(low, mean), max(high, mean))


def _lower_bound(scaled: ArrayLike) -> float:
    """Gaffke's bound: a quantile of the randomly weighted mean of the samples and one more of the worst kind.

    The weights are uniform over the simplex. A beta distribution of the same two moments stands in for
    that mean's, which it equals if the samples have only the two extreme values.
    """
    values = np.append(scaled, 0)
    mean, variance = values.mean(), values.var() / (len(values) + 1)
    if not mean:
        return 0.0
    size = mean * (1 - mean) / variance - 1
    return float(betaincinv(mean * size, (1 - mean) * size, (1 - CONFIDENCE) / 2))
