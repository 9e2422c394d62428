"""How the graph's loops are compiled. None allocates, and counting references would dominate their time."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from propnet.loop_cache import cached

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    return cast(_Function, cached(numba.njit(nogil=True, error_model="numpy", _nrt=False)(function)))
