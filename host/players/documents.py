"""JSON files that name their format and version, and are on disk whole or not at all."""

import codecs
from pathlib import Path
from typing import TypeVar

import msgspec

from propnet import ArgumentError, LimitError
from propnet.support import outputs

MOST_BYTES = 64 * 2**20


class Document(msgspec.Struct, frozen=True, kw_only=True):
    """A subclass gives both fields its own defaults. It must read every earlier version too."""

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
        if 1 <= heading.version <= expected["version"]:
            return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise ArgumentError(f"{name}: this is not a valid {expected['format']} file: {error}") from None
    raise ArgumentError(
        f"{name}: the file is of version {heading.version}, and this propnet reads up to version "
        f"{expected['version']}"
    )


def write(path: Path, document: Document) -> None:
    outputs.write(path, f"the {document.format}", msgspec.json.encode(document) + b"\n")


def as_text(name: str) -> str:
    """A name from the command line or the file system may hold bytes that JSON cannot."""
    return name.encode(errors="replace").decode()
