"""How early a match's outcome can be told from its position: by classifiers, and by playouts.

A classifier is fitted once to positions from all parts of its matches, and is never told the part. A model
for each part would learn the match's length from it, and in many games the length says who moved last.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from host.study.matches import PARTS, Part
from host.study.outcomes import Scoring, estimate
from host.study.plan import PREDICTION_PLAYOUTS, TESTED_ONE_IN
from host.study.results import Prediction, Predictor
from propnet import Game
from propnet.roles import player_seats
from propnet.support.bits import Flags, Numbers, Words, to_flags

CLASSIFIERS = ("LDA", "QDA", "SVM", "kNN")
_STATES_A_CALL = 256
_POSITIONS_A_MATCH = 3
_FEWEST_TRAINING_MATCHES, _GROWTH = 10, 3
_MOST_FLUENTS, _MOST_DIMENSIONS = 1024, 64
# Positions repeat, and their fluents exclude each other: this keeps every covariance invertible.
_JITTER = 0.02


@dataclass(frozen=True)
class MatchSample:
    """Independent matches, so any run of them is a random choice of whole matches."""

    level: str
    goals: Numbers
    finished: Flags
    states: Words  # for each match and part

    def __len__(self) -> int:
        return len(self.states)

    def first(self, count: int) -> "MatchSample":
        return MatchSample(self.level, self.goals[:count], self.finished[:count], self.states[:count])


def predict(game: Game, sample: MatchSample, scoring: Scoring, part: Part) -> Prediction | str:
    """Or the reason why there is nothing to predict."""
    tested = len(sample) // TESTED_ONE_IN
    if not scoring.competitive:
        scoring = replace(scoring, target=_dividing_score(sample.goals[tested:, 0]))
    outcomes = scoring.outcomes(sample.goals, sample.finished)
    if len(np.unique(outcomes)) == 1:
        return f"All {len(sample):,} {sample.level} matches ended alike, so there is nothing to predict."
    test_states, truth = sample.states[:tested].reshape(tested * PARTS, -1), outcomes[:tested]
    drawn = part.random.integers(PARTS, size=(len(sample) - tested, _POSITIONS_A_MATCH, 1))
    training_states, labels = np.take_along_axis(sample.states[tested:], drawn, axis=1), outcomes[tested:]

    sizes = _training_sizes(len(labels))
    guesses: dict[str, list[Numbers]] = {name: [] for name in CLASSIFIERS}
    for size in sizes:
        for name, guess in classify(training_states[:size], labels[:size], test_states, part.random):
            part.deadline.check()
            guesses[name].append(guess.reshape(tested, PARTS))
        part.progress(0.8 * size / sizes[-1])
    predictors = {name: judge(own[-1], truth, own) for name, own in guesses.items()}
    played = [
        _play_out(game, test_states[start : start + _STATES_A_CALL], scoring, part)
        for start in range(0, len(test_states), _STATES_A_CALL)
    ]
    predictors["playouts"] = judge(np.concatenate(played).reshape(tested, PARTS), truth)
    return Prediction(
        sample.level,
        "who wins" if scoring.competitive else f"whether the score reaches {scoring.target}",
        sizes,
        tested,
        [(number + 0.5) / PARTS for number in range(PARTS)],
        PREDICTION_PLAYOUTS,
        estimate(truth == _commonest(labels)),
        predictors,
    )


def classify(
    states: Words, outcomes: Numbers, test_states: Words, random: np.random.Generator
) -> Iterator[tuple[str, Numbers]]:
    """Fit each classifier to some states of each match, and give its guesses. Test states shape nothing."""
    labels = outcomes.repeat(states.shape[1])
    flags = to_flags(states.reshape(len(labels), -1))
    frequency = flags.mean(axis=0)
    spread = frequency * (1 - frequency)
    kept = np.argsort(-spread, kind="stable")[: min(np.count_nonzero(spread), _MOST_FLUENTS)]
    if not len(kept) or len(np.unique(labels)) == 1:
        yield from ((name, np.full(len(test_states), _commonest(labels))) for name in CLASSIFIERS)
        return
    features = flags[:, kept] + random.normal(0, _JITTER, (len(flags), len(kept)))
    projection = PCA(min(*features.shape, _MOST_DIMENSIONS), svd_solver="covariance_eigh")
    features = projection.fit_transform(features)
    distinct, places = np.unique(test_states, axis=0, return_inverse=True)
    tests = projection.transform(to_flags(distinct)[:, kept].astype(np.float64))
    models = (
        LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.05),
        QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.2, tol=0),
        SVC(),
        KNeighborsClassifier(math.isqrt(len(outcomes))),
    )
    for name, model in zip(CLASSIFIERS, models, strict=True):
        yield name, model.fit(features, labels).predict(tests)[places.ravel()]


def judge(guesses: Numbers, truth: Numbers, while_learning: Sequence[Numbers] = ()) -> Predictor:
    """There is a guess for each match and part. An interval counts a match once, as its parts are alike."""
    right = guesses == truth[:, np.newaxis]
    return Predictor(
        estimate(right.mean(axis=1)),
        [estimate(part) for part in right.T],
        [estimate((each == truth[:, np.newaxis]).mean(axis=1)) for each in while_learning],
        estimate(_holds_from(guesses == guesses[:, -1:])),
        estimate(_holds_from(right)),
    )


def _holds_from(flags: Flags) -> NDArray[np.float64]:
    """For each match, the progress from which they are all set."""
    progress: NDArray[np.float64] = 1 - flags[:, ::-1].cumprod(axis=1).mean(axis=1)
    return progress


def _play_out(game: Game, states: Words, scoring: Scoring, part: Part) -> Numbers:
    """The commonest outcome of random games from each state."""
    part.deadline.check()
    rows, seed = states.repeat(PREDICTION_PLAYOUTS, axis=0), part.seed()
    sums = game.packed.playouts(rows, 1, seed=seed, depth_limit=part.depth_limit)
    outcomes = scoring.outcomes(sums.goal_sums[:, player_seats(game)], sums.cut == 0).reshape(
        -1, PREDICTION_PLAYOUTS
    )
    votes = (outcomes[:, :, np.newaxis] == outcomes[:, np.newaxis]).sum(axis=2)
    commonest: Numbers = outcomes[np.arange(len(outcomes)), votes.argmax(axis=1)]
    return commonest


def _commonest(values: Numbers) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def _dividing_score(scores: Numbers) -> int:
    """The score that most nearly half of the matches reach."""
    return int(min(np.unique(scores)[::-1], key=lambda score: abs((scores >= score).mean() - 0.5)))


def _training_sizes(most: int) -> list[int]:
    sizes = [most]
    while sizes[0] // _GROWTH >= _FEWEST_TRAINING_MATCHES:
        sizes.insert(0, sizes[0] // _GROWTH)
    return sizes
