"""Confidence intervals that stay honest for few matches, rare outcomes, and results that never vary."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from host.study.results import CONFIDENCE, Estimate


def estimate(samples: ArrayLike, least: float = 0, most: float = 1) -> Estimate:
    """The mean of independent samples that lie from `least` to `most`.

    For samples of 0 and 1 this is exactly the Clopper-Pearson interval.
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
