"""Build results on disk. An entry that cannot be read or written is only a miss."""

import contextlib
import functools
import hashlib
import os
import pickle
import stat
import sys
import time
import zlib
from importlib import metadata
from pathlib import Path
from typing import Any

import platformdirs

from propnet.support.outputs import DRAFT_SUFFIX, drafting

MAX_BYTES = 2**30
_SUFFIX = ".propnet"
_ABANDONED_SECONDS = 3600  # a draft this old was left by a process that was killed


def key(*parts: str) -> str:
    return hashlib.sha256(repr((_product_version(), *parts)).encode()).hexdigest()


def fetch(name: str) -> Any | None:
    path = _folder() / f"{name}{_SUFFIX}"
    try:
        with open(path, "rb", opener=_open_without_waiting) as file:
            if not _is_private(os.fstat(file.fileno())):
                return None
            stored_as, value = pickle.loads(zlib.decompress(file.read()))  # zlib has a length and a checksum
    except Exception:  # unpickling can raise anything
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return value if stored_as == name else None


def store(name: str, value: Any) -> None:
    """Readers see the whole entry or none of it."""
    folder, data = _folder(), zlib.compress(pickle.dumps((name, value)), 1)
    if len(data) > MAX_BYTES:
        return
    with contextlib.suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        _drop_least_recently_used(folder, room=MAX_BYTES - len(data))
        with drafting(folder / f"{name}{_SUFFIX}", 0o600) as file:
            file.write(data)


def _open_without_waiting(path: str, flags: int) -> int:
    """A named pipe in an entry's place would block for ever."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _is_private(status: os.stat_result) -> bool:
    """Unpickling runs code, so a file that another user could have written is never read."""
    if not hasattr(os, "geteuid"):
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _drop_least_recently_used(folder: Path, room: int) -> None:
    entries = {}
    for path in (*folder.glob(f"*{_SUFFIX}"), *folder.glob(f".*{DRAFT_SUFFIX}")):
        with contextlib.suppress(OSError):  # another process may be dropping it too
            entries[path] = path.stat()
    for path, status in sorted(entries.items(), key=lambda entry: -entry[1].st_mtime_ns):
        abandoned = path.suffix == DRAFT_SUFFIX and status.st_mtime < time.time() - _ABANDONED_SECONDS
        room -= 0 if abandoned else status.st_size
        if abandoned or room < 0:
            with contextlib.suppress(OSError):
                path.unlink()


def _folder() -> Path:
    return Path(
        os.environ.get("PROPNET_CACHE_DIR") or platformdirs.user_cache_path("propnet", appauthor=False)
    )


@functools.cache
def _product_version() -> str:
    """Any change to the source, or to what makes and pickles its results, makes every entry a miss."""
    libraries = [metadata.version(name) for name in ("clingo", "llvmlite", "networkx", "numpy")]
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return f"{sys.version} {libraries} {hashlib.sha256(sources).hexdigest()}"
