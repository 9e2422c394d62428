"""Arrays that come from users' code, and what to say when they are not as they should be."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from propnet.errors import ArgumentError
from propnet.support.bits import Flags


def as_array(what: str, given: Any) -> NDArray[Any]:
    try:
        return np.asarray(given)
    except (ValueError, TypeError, RuntimeError) as error:  # ragged lists, and tensors that will not convert
        raise ArgumentError(f"{what} must be an array: {error}") from None


def checked_numbers(game: str, what: str, given: ArrayLike, *shapes: tuple[int, ...]) -> NDArray[np.float64]:
    """The array, if it has one of the shapes and only finite numbers."""
    array = as_array(what, given)
    if array.shape not in shapes or array.dtype.kind not in "biuf":
        wanted = " or ".join(map(str, shapes))
        raise ArgumentError(
            f"{game}: {what} must be numbers of shape {wanted}, not {array.dtype} of shape {array.shape}"
        )
    values = array.astype(np.float64)
    refuse_any(game, what, values, ~np.isfinite(values), "finite")
    return values


def checked_weights(game: str, what: str, given: ArrayLike, *shapes: tuple[int, ...]) -> NDArray[np.float64]:
    values = checked_numbers(game, what, given, *shapes)
    refuse_any(game, what, values, values < 0, "zero or more")
    return values


def refuse_any(game: str, what: str, values: NDArray[np.float64], is_wrong: Flags, wanted: str) -> None:
    if is_wrong.any():
        place = np.argwhere(is_wrong)[0].tolist()
        raise ArgumentError(f"{game}: {what} must be {wanted}, but the one at {place} is {values[*place]}")
