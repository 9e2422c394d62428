"""A run's folder: its plan, and one record for each finished match."""

import contextlib
import hashlib
import logging
from collections.abc import Iterator
from pathlib import Path

import filelock
import msgspec

from host.arena.plan import ArenaPlan, Fixture
from host.arena.results import Result
from host.players import documents
from host.players.record import Record, read_record
from propnet import ArgumentError, Error
from propnet.playouts import DEPTH_LIMIT
from propnet.support.outputs import DRAFT_SUFFIX

_PLAN, _LOCK, _ENGAGEMENTS, _MATCHES = "arena.json", "lock", "remote.json", "matches"
_LONGEST_LINEUP = 100  # characters of a file's name

_log = logging.getLogger("propnet")


class _Engagements(documents.Document, frozen=True, kw_only=True):
    format: str = "propnet arena remote"
    version: int = 1
    latest: dict[str, str] = msgspec.field(default_factory=dict)
    """The id of the last match that each server was offered."""


class Store:
    """Reading needs no lock, since every file is whole. To add to a store, get it from `claimed`."""

    def __init__(self, folder: Path) -> None:
        if not (folder / _PLAN).exists():
            raise ArgumentError(f"{folder} holds no arena; name games and --players to start one")
        self.folder = folder
        self.plan = documents.read(folder / _PLAN, ArenaPlan)

    def files(self) -> Iterator[Path]:
        yield from (self.folder / name for name in (_PLAN, _ENGAGEMENTS))
        yield from (self.folder / _MATCHES).glob("*.json")

    def results(self) -> list[Result]:
        return [self._result(path) for path in sorted((self.folder / _MATCHES).glob("[!.]*.json"))]

    def add(self, record: Record) -> Result:
        result = Result.of(self.plan, record)
        documents.write(self.path_of(result.fixture), record)
        return result

    def path_of(self, fixture: Fixture) -> Path:
        lineup = "v".join(str(player + 1) for player in fixture.lineup)
        if len(lineup) > _LONGEST_LINEUP:
            lineup = hashlib.sha256(lineup.encode()).hexdigest()
        return (
            self.folder / _MATCHES / f"{fixture.round:04}-{self.plan.games[fixture.game].slug}-{lineup}.json"
        )

    def engagements(self) -> dict[str, str]:
        path = self.folder / _ENGAGEMENTS
        return documents.read(path, _Engagements).latest if path.exists() else {}

    def engage(self, urls: list[str], match: str) -> None:
        """Note a match before servers hear of it, so that a later run can end it if this one cannot."""
        if urls:
            latest = self.engagements() | dict.fromkeys(urls, match)
            documents.write(self.folder / _ENGAGEMENTS, _Engagements(latest=latest))

    def _result(self, path: Path) -> Result:
        cure = "move it out of the folder, and any match that is then missing will be played"
        try:
            record = read_record(path)
        except ArgumentError as error:
            raise ArgumentError(f"{error}; {cure}") from None
        with contextlib.suppress(ValueError, Error):
            result = Result.of(self.plan, record)
            if self.path_of(result.fixture) == path:
                return result
        raise ArgumentError(f"{path}: this run stores no such match under that name; {cure}")


def depth_limit_in(folder: Path) -> int:
    """That of the run which is there, so that it resumes whatever the default was when it began."""
    return Store(folder).plan.depth_limit if (folder / _PLAN).exists() else DEPTH_LIMIT


@contextlib.contextmanager
def claimed(folder: Path, plan: ArenaPlan) -> Iterator[Store]:
    """The store of this plan, new or as an earlier run left it, for this run alone."""
    folder.mkdir(parents=True, exist_ok=True)
    strangers = [path for path in folder.iterdir() if path.name != _LOCK and not path.name.startswith(".")]
    if strangers and not (folder / _PLAN).exists():
        raise ArgumentError(f"{folder} is neither empty nor an arena's; choose another --store")
    try:
        lock = filelock.FileLock(folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise ArgumentError(
            f"another arena is running in {folder}; wait, or choose another --store"
        ) from None
    with lock:
        if not (folder / _PLAN).exists():
            documents.write(folder / _PLAN, plan)
        (folder / _MATCHES).mkdir(exist_ok=True)
        store = Store(folder)
        has_matches = any((folder / _MATCHES).glob("*.json"))
        if has_matches and (differences := store.plan.differences(plan)):
            raise ArgumentError(
                f"{folder} holds a run with other settings ({'; '.join(differences)}); "
                "give the same ones to resume it, or choose another --store"
            )
        if has_matches and store.plan.code is None and plan.code:
            _log.warning(
                "%s does not say which code played its matches; if %s has changed, choose another --store",
                *(folder, " or ".join(plan.code)),
            )
        if store.plan != plan and (store.plan.code is None or not has_matches):
            documents.write(folder / _PLAN, plan)
            store = Store(folder)
        for draft in (folder / _MATCHES).glob(f".*{DRAFT_SUFFIX}"):
            draft.unlink()
        yield store
