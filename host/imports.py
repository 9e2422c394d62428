"""Code that is not ours: optional packages, and what a user names as `module:name`."""

import contextlib
import pkgutil
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from propnet import ArgumentError, Error


class MissingExtraError(Error, ImportError):
    pass


@contextlib.contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Put the imports of an extra's packages inside."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{purpose} needs {error.name}: install propnet with its extra, `pip install '.[{extra}]'`"
        ) from None


def describe(error: BaseException) -> str:
    """What went wrong in a user's code, and where, in one line."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)[1:]
        if not frame.filename.startswith("<") and frame.name not in ("resolve_name", "import_module")
    ]
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def find(name: str, what: str, kind: str) -> Callable[..., Any]:
    """Import a user's player or evaluation, which must be a class or a function, as `kind` says."""
    try:
        found: Callable[..., Any] = pkgutil.resolve_name(name)
    except Exception as error:  # importing runs the user's code
        raise ArgumentError(f"cannot load the {what} {name}: {describe(error)}") from error
    if not callable(found):
        raise ArgumentError(f"the {what} {name} is a {type(found).__name__}, not a {kind}")
    return found
