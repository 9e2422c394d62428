"""What to say when an optional part's packages are not installed."""

import contextlib
from collections.abc import Iterator

from propnet import Error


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
