"""The file of weights: a line that names the format and its version, then MessagePack, compressed by zlib."""

import os
import re
import secrets
import stat
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from host.learn.fingerprint import fingerprint
from host.learn.model import Model
from host.learn.ntuple.network import Network, StoredNetwork
from host.learn.tabular.table import StoredTable, Table
from propnet import ArgumentError, Game, LimitError
from propnet.batch import Batch

VERSION = 1
MOST_BYTES = 256 * 2**20
_HEADING = re.compile(rb"propnet weights (\d{1,9})\n")
_LONGEST_HEADING = 32


class _Contents(msgspec.Struct, frozen=True):
    game: str
    fingerprint: str
    games: Annotated[int, msgspec.Meta(ge=0, le=2**62)]
    model: StoredTable | StoredNetwork


@dataclass(frozen=True)
class Weights:
    model: Model
    games: int
    """Of self-play."""


def propnet_of(game: Game) -> Batch:
    try:
        return game.batch
    except LimitError as error:
        raise needs_propnet(error) from None


def needs_propnet(error: LimitError) -> LimitError:
    return LimitError(f"learning needs the game's propnet, which could not be built: {error}")


def read(path: Path, game: Game) -> Weights:
    try:
        contents = msgspec.msgpack.decode(_body(path), type=_Contents)
        if contents.fingerprint != (own := fingerprint(game)):
            raise ArgumentError(
                f"{path}: these weights are for another game: {contents.game[:100]} with fingerprint "
                f"{contents.fingerprint[:12]}, not {game.name} with {own[:12]}"
            )
        batch, stored = propnet_of(game), contents.model
        model = Table(batch, stored) if isinstance(stored, StoredTable) else Network.restored(batch, stored)
    except ArgumentError:
        raise
    except (zlib.error, msgspec.DecodeError, ValueError, RecursionError) as error:
        raise ArgumentError(f"{path}: the weights are damaged: {error}") from None
    except OSError as error:
        raise ArgumentError(f"{path}: cannot read the weights: {error.strerror}") from None
    return Weights(model, contents.games)


def write(path: Path, game: Game, weights: Weights) -> None:
    """Readers see the old file or the new one, whole."""
    stored = weights.model.stored()
    assert isinstance(stored, StoredTable | StoredNetwork)
    name = game.name.encode(errors="replace").decode()
    body = msgspec.msgpack.encode(_Contents(name, fingerprint(game), weights.games, stored))
    target = Path(os.path.realpath(path))  # a link stays one
    draft = target.with_name(f".{secrets.token_hex(8)}.draft")
    try:
        with draft.open("xb") as file:
            file.writelines((b"propnet weights %d\n" % VERSION, zlib.compress(body, 1)))
            file.flush()
            os.fsync(file.fileno())
        if os.path.lexists(path):
            _heading_length(path)  # some other file may have taken the name since training began
        draft.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from None
    finally:
        draft.unlink(missing_ok=True)


def try_writing(path: Path) -> None:
    try:
        tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(path))).close()
    except OSError as error:
        raise _unwritable(path, error) from None


def _unwritable(path: Path, error: OSError) -> ArgumentError:
    return ArgumentError(f"{path}: cannot write the weights: {error.strerror}")


def _heading_length(path: Path) -> int:
    """Refuse all but weights of our version."""
    line = b""
    if stat.S_ISREG(path.stat().st_mode):  # a pipe would keep us waiting
        with path.open("rb") as file:
            line = file.readline(_LONGEST_HEADING)
    if not (heading := _HEADING.fullmatch(line)):
        raise ArgumentError(f"{path}: this is not a file of weights")
    if (version := int(heading[1])) != VERSION:
        raise ArgumentError(
            f"{path}: the weights are of version {version}, and this propnet reads version {VERSION}"
        )
    return len(line)


def _body(path: Path) -> bytes:
    start = _heading_length(path)
    with path.open("rb") as file:
        file.seek(start)
        packed = file.read(MOST_BYTES + 1)
    stream = zlib.decompressobj()
    body = stream.decompress(packed, MOST_BYTES + 1)
    if max(len(packed), len(body)) > MOST_BYTES:
        raise LimitError(f"{path}: the weights are over the limit of {MOST_BYTES:,} bytes")
    if not stream.eof:
        raise ArgumentError(f"{path}: the weights are damaged: the file is cut short")
    return body
