"""Hot loops, compiled by numba once for each installation, to run without the GIL."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import extending, types
from numba.core.caching import FunctionCache

_Function = TypeVar("_Function", bound=Callable[..., Any])
_LOOP = {"nogil": True, "error_model": "numpy"}
_HELPER = {"forceinline": True, "error_model": "numpy", "no_cpython_wrapper": True}
_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*|.*)", re.MULTILINE)

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def compiled(function: _Function) -> _Function:
    return cast(_Function, _cached(numba.njit(**_LOOP)(function)))


def inlined(function: _Function) -> _Function:
    """For the helpers of a hot loop."""
    return cast(_Function, numba.njit(**_HELPER)(function))


def compiled_no_alloc(function: _Function) -> _Function:
    """For a loop that makes no array. Otherwise numba counts a reference to each array, at every call."""
    return cast(_Function, _cached(numba.njit(**_LOOP, _nrt=False)(function)))


def compiled_with_gil(function: _Function) -> _Function:
    """For a loop that makes no array, but works on Python's objects."""
    return cast(_Function, _cached(numba.njit(error_model="numpy", _nrt=False)(function)))


def inlined_no_alloc(function: _Function) -> _Function:
    return cast(_Function, numba.njit(**_HELPER, _nrt=False)(function))


def precompile(loop: Any, *examples: object) -> None:
    """Compile a loop, or load it from the cache, for arguments of the same types as these."""
    loop.compile(tuple(map(numba.typeof, examples)))


@intrinsic
def ones_in(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda c, b, s, a: b.ctpop(a[0])


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The place of the lowest bit of a word that is not zero."""
    return types.int64(types.uint64), lambda c, b, s, a: b.cttz(a[0], ir.IntType(1)(1))


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """numba's own cache raises if the disk is full or an entry is truncated.

    It also watches only a loop's own file, so after an upgrade it would run helpers that have since changed.
    """

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        path = Path(function.__code__.co_filename)
        root = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
        self._cache_file._source_stamp = _digest(path, root, function.__module__.partition(".")[0])

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling can raise anything
            with contextlib.suppress(OSError):
                self.flush()  # or a broken index would stop the new entry from being saved
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)


def _cached(dispatcher: Any) -> Any:
    # There is no folder that can be written, or NUMBA_DISABLE_JIT has left a plain function.
    with contextlib.suppress(RuntimeError, AttributeError, OSError):
        dispatcher._cache = _ForgivingCache(dispatcher.py_func)
    return dispatcher


@functools.cache
def _digest(path: Path, root: Path, own: str) -> bytes:
    """Of a module, and of all that it imports from propnet or its `own` package, at any remove."""
    source = path.read_bytes()
    digest = hashlib.sha256(source)
    for package, names in _IMPORT.findall(source.decode()):
        if package.partition(".")[0] not in ("propnet", own):
            continue
        place = root.joinpath(*package.split("."))
        for module in (place, *(place / name for name in re.findall(r"\w+", names) if place.is_dir())):
            if (imported := module.with_suffix(".py")).is_file():
                digest.update(_digest(imported, root, own))
    return digest.digest()
