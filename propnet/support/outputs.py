"""The files that users ask for. Each is replaced whole or not at all, and none overwrites an input."""

import contextlib
import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from propnet.errors import ArgumentError

DRAFT_SUFFIX = ".draft"


def check(path: Path, what: str, inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Refuse a path before the work is done, not after. `what` names the output, as in "the graph"."""
    with _explained(path, what):
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        if not _is_stream(path):
            tempfile.TemporaryFile(dir=_target(path).parent).close()
        for source in inputs:
            if path.is_file() and os.path.exists(source) and path.samefile(source):
                raise ArgumentError(
                    f"{path}: {what} would overwrite {source}, which is an input; name another file"
                )


@contextlib.contextmanager
def replacing(path: Path, what: str, inputs: Iterable[str | os.PathLike[str]] = ()) -> Iterator[BinaryIO]:
    """Write to a draft, which takes the file's place when the block ends well. A link stays one."""
    check(path, what, inputs)
    with _explained(path, what):
        if _is_stream(path):
            with path.open("wb") as file:
                yield file
            return
        with drafting(target := _target(path)) as file:
            with contextlib.suppress(OSError):  # there is no old file, or the disk has no modes
                shutil.copymode(target, file.name)
            yield file
            file.flush()
            os.fsync(file.fileno())


@contextlib.contextmanager
def drafting(target: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A new file that takes the place of `target` in one step, if the block ends well."""
    draft = target.with_name(f".{secrets.token_hex(8)}{DRAFT_SUFFIX}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, what: str, data: bytes, inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    with replacing(path, what, inputs) as file:
        file.write(data)


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/null, cannot be replaced."""
    return path.exists() and not path.is_file()


@contextlib.contextmanager
def _explained(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ArgumentError(f"{path}: cannot write {what}: {error.strerror}") from None
