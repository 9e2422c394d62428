"""JSON files that name their format and version, and are on disk whole or not at all."""

import codecs
import os
import secrets
from pathlib import Path
from typing import TypeVar

import msgspec

from propnet import ArgumentError, LimitError

MOST_BYTES = 64 * 2**20
DRAFT_SUFFIX = ".draft"


class Document(msgspec.Struct, frozen=True, kw_only=True):
    """A subclass gives both fields its own defaults."""

    format: str
    version: int


_Kind = TypeVar("_Kind", bound=Document)


def read(path: Path, kind: type[_Kind]) -> _Kind:
    with path.open("rb") as file:
        return decode(file.read(MOST_BYTES + 1), kind, str(path))


def decode(data: bytes, kind: type[_Kind], name: str) -> _Kind:
    expected = {field.name: field.default for field in msgspec.structs.fields(kind)}
    if len(data) > MOST_BYTES:
        raise LimitError(f"{name}: the file is over the limit of {MOST_BYTES:,} bytes")
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        heading = msgspec.json.decode(data, type=Document)
        if heading.format != expected["format"]:
            raise ValueError(f"its format is {heading.format[:40]!r}")
        if heading.version == expected["version"]:
            return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise ArgumentError(f"{name}: this is not a valid {expected['format']} file: {error}") from None
    raise ArgumentError(
        f"{name}: the file is of version {heading.version}, and this propnet reads version "
        f"{expected['version']}"
    )


def write(path: Path, document: Document) -> None:
    draft = path.with_name(f".{secrets.token_hex(8)}{DRAFT_SUFFIX}")
    try:
        with draft.open("xb") as file:
            file.write(msgspec.json.encode(document) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def as_text(name: str) -> str:
    """A name from the command line or the file system may hold bytes that JSON cannot."""
    return name.encode(errors="replace").decode()
