"""Opening tables, and keeping only the latest few."""

import re
import secrets
import threading
from collections import OrderedDict

from host.players import documents
from host.players.record import Record, read_record
from host.players.specs import GameSpec
from host.web.menu import Menu, pick
from host.web.table import Table
from propnet import Error, SheetError
from propnet.gdl.source import Source

MOST_TABLES = 8


class NoTableError(Error):
    pass


class BrokenRulesError(Error):
    """Has what the editor needs to show the error at its place."""

    def __init__(self, message: str, name: str, rules: str) -> None:
        super().__init__(message)
        place = re.match(rf"{re.escape(name)}:([0-9]+):([0-9]+): ", message)
        self.details: dict[str, object] = {"rules": rules} | (
            {"line": int(place[1]), "column": int(place[2])} if place else {}
        )


class Tables:
    """Each `open_` method returns the new table's key."""

    def __init__(self, menu: Menu) -> None:
        self.menu = menu
        self._open: OrderedDict[str, Table] = OrderedDict()
        self._lock = threading.Lock()

    def __getitem__(self, key: str) -> Table:
        with self._lock:
            if key not in self._open:
                raise NoTableError("this match has been closed; pick a game to start another")
            self._open.move_to_end(key)
            return self._open[key]

    def open_game(self, name: str) -> str:
        """The file is read each time, so its edits show."""
        return self._add(name, Source.from_file(pick(self.menu.games, name, "game")).text)

    def open_rules(self, text: str) -> str:
        return self._add("pasted", text)

    def open_match(self, name: str) -> str:
        record = read_record(pick(self.menu.matches, name, "match"))
        return self._add(record.game, record.rules, record)

    def open_upload(self, data: bytes) -> str:
        record = documents.decode(data, Record, "the uploaded file")
        return self._add(record.game, record.rules, record)

    def close(self, key: str) -> None:
        with self._lock:
            table = self._open.pop(key, None)
        if table:
            table.close()

    def close_all(self) -> None:
        for key in list(self._open):
            self.close(key)

    def _add(self, name: str, text: str, record: Record | None = None) -> str:
        menu, key = self.menu, secrets.token_urlsafe(12)
        try:
            game = GameSpec(name, text, menu.engine, menu.build_seconds, menu.build_megabytes).load()
        except SheetError as error:
            raise BrokenRulesError(str(error), name, text) from None
        table = Table(game, menu, record)
        with self._lock:
            self._open[key] = table
            unused = list(self._open)[:-MOST_TABLES]
        for each in unused:
            self.close(each)
        return key
