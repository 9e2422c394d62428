"""The requests that the page makes. They are private to it, and change with it."""

from typing import Annotated

import msgspec

from host.players.documents import as_text
from host.web.tables import BrokenRulesError, Tables
from host.web.view import Json, game_view, match_view, wiring_view
from propnet import Error

_Step = Annotated[int, msgspec.Meta(ge=0)]
_Seconds = Annotated[float, msgspec.Meta(ge=0.05, le=60)]


class _Request(msgspec.Struct, tag_field="do", tag=str.lower, forbid_unknown_fields=True): ...


class Menu(_Request): ...


class Game(_Request):
    name: str


class Rules(_Request):
    text: str


class Match(_Request):
    name: str


class _AtTable(_Request):
    table: str


class Describe(_AtTable): ...


class Close(_AtTable): ...


class Save(_AtTable): ...


class Undo(_AtTable): ...


class Look(_AtTable):
    step: _Step | None = None


class Play(_AtTable):
    step: _Step
    role: str
    move: str


class Pause(_AtTable):
    paused: bool


class Seat(_AtTable):
    players: list[str]
    seconds: _Seconds


class Rewind(_AtTable):
    step: _Step


class Analyse(_AtTable):
    step: _Step


class Find(_AtTable):
    text: Annotated[str, msgspec.Meta(max_length=200)]


class Inspect(_AtTable):
    subject: str | int
    step: _Step | None = None


Opening = Game | Rules | Match
Order = Undo | Play | Pause | Seat | Rewind | Analyse
Request = Menu | Opening | Order | Describe | Close | Save | Look | Find | Inspect

decode = msgspec.json.Decoder(Request).decode


def answer(tables: Tables, request: Request) -> object:
    match request:
        case Menu():
            return {"games": list(tables.menu.games), "matches": list(tables.menu.matches), **_first(tables)}
        case Game(name):
            return {"table": tables.open_game(name)}
        case Rules(text):
            return {"table": tables.open_rules(text)}
        case Match(name):
            return {"table": tables.open_match(name)}
        case Close(key):
            tables.close(key)
        case Describe(key):
            return game_view(tables[key])
        case Look(key, step):
            return match_view(tables[key], step)
        case Save(key):
            return tables[key].as_record()
        case Find(key, text):
            return tables[key].wiring().find(text)
        case Inspect(key, subject, step):
            return wiring_view(tables[key], subject, step)
        case Play(key, step, role, move):
            tables[key].play(step, role, move)
        case Undo(key):
            tables[key].undo()
        case Pause(key, paused):
            tables[key].pause(paused)
        case Seat(key, players, seconds):
            tables[key].seat(players, seconds)
        case Rewind(key, step):
            tables[key].rewind(step)
        case Analyse(key, step):
            tables[key].analyse(step)
    return {}


def refusal(error: Error) -> Json:
    return {"error": as_text(str(error)), **(error.details if isinstance(error, BrokenRulesError) else {})}


def _first(tables: Tables) -> Json:
    """The request that opens what the command line named first."""
    menu = tables.menu
    if menu.records:
        return {"first": Match(next(iter(menu.matches)))}
    return {"first": Game(next(iter(menu.games)) if menu.sheets else "connect_four")}
