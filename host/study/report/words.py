"""Names and figures, as the report spells them."""

import math

from host.study.results import Estimate, Outcome

PREDICTORS = {
    "LDA": "linear discriminant analysis",
    "QDA": "quadratic discriminant analysis",
    "SVM": "support vector machine",
    "kNN": "k nearest neighbours",
    "playouts": "the commonest result of random games",
}
_OUTCOMES = {
    "draw": "draw",
    "unfinished": "unfinished",
    "full-score": "full score",
    "lower-score": "lower score",
}


def outcome_name(outcome: Outcome) -> str:
    if outcome.kind != "win":
        return _OUTCOMES[outcome.kind]
    return " and ".join(outcome.winners) + (" wins" if len(outcome.winners) == 1 else " share the win")


def percent(estimate: Estimate) -> str:
    return f"{100 * estimate.value:.{_decimals(estimate, 100)}f}%"


def percent_range(estimate: Estimate) -> str:
    return _range(estimate, 100)


def points(estimate: Estimate) -> str:
    return f"{estimate.value:.{_decimals(estimate, 1)}f}"


def points_range(estimate: Estimate) -> str:
    return _range(estimate, 1)


def budget(playouts: int) -> str:
    return f"{playouts:,}" if playouts else "random"


def strength(name: str, playouts: int) -> str:
    """What stands behind a level's name."""
    unit = "for each legal move" if name == "casual" else "a move"
    return f" ({playouts:,} playouts {unit})" if playouts else ""


def _decimals(estimate: Estimate, scale: int) -> int:
    """No more than the interval supports, but enough to tell almost never from never."""
    value = scale * estimate.value
    width = scale * (estimate.high - estimate.low)
    if scale == 1 and width < 0.2 and 0 < abs(value) < 2:  # goals such as -1, 0 and 1
        return 2
    return int(width < 2 or 0 < min(value, 100 - value) < 1)


def _range(estimate: Estimate, scale: int) -> str:
    """Rounded outwards, so that what is shown covers all that the interval does."""
    decimals = _decimals(estimate, scale)
    step = 10**decimals
    low, high = math.floor(estimate.low * scale * step) / step, math.ceil(estimate.high * scale * step) / step
    return f"{low:.{decimals}f} to {high:.{decimals}f}"
