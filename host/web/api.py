"""The requests that the page makes. They are private to it, and change with it."""

from typing import Annotated

import msgspec

from host.players.documents import as_text
from host.web.tables import BrokenRulesError, Tables
from host.web.view import Json, game_view, match_view, wiring_view
from propnet import Error

_Step = Annotated[int, msgspec.Meta(ge=0)]
_Seconds = Annotated[float, msgspec.Meta(ge=0.05, le=60)]


def _verb(class_name: str) -> str:
    return class_name.removesuffix("Request").lower()


class _Request(msgspec.Struct, tag_field="do", tag=_verb, forbid_unknown_fields=True): ...


class MenuRequest(_Request): ...


class GameRequest(_Request):
    name: str


class RulesRequest(_Request):
    text: str


class MatchRequest(_Request):
    name: str


class _AtTable(_Request):
    table: str


class DescribeRequest(_AtTable): ...


class CloseRequest(_AtTable): ...


class SaveRequest(_AtTable): ...


class UndoRequest(_AtTable): ...


class LookRequest(_AtTable):
    step: _Step | None = None


class PlayRequest(_AtTable):
    step: _Step
    role: str
    move: str


class PauseRequest(_AtTable):
    paused: bool


class SeatRequest(_AtTable):
    players: list[str]
    seconds: _Seconds


class RewindRequest(_AtTable):
    step: _Step


class AnalyseRequest(_AtTable):
    step: _Step


class FindRequest(_AtTable):
    text: Annotated[str, msgspec.Meta(max_length=200)]


class InspectRequest(_AtTable):
    subject: str | int
    step: _Step | None = None


Opening = GameRequest | RulesRequest | MatchRequest
Order = UndoRequest | PlayRequest | PauseRequest | SeatRequest | RewindRequest | AnalyseRequest
Request = (
    MenuRequest
    | Opening
    | Order
    | DescribeRequest
    | CloseRequest
    | SaveRequest
    | LookRequest
    | FindRequest
    | InspectRequest
)

decode = msgspec.json.Decoder(Request).decode


def answer(tables: Tables, request: Request) -> object:
    match request:
        case MenuRequest():
            return {"games": list(tables.menu.games), "matches": list(tables.menu.matches), **_first(tables)}
        case GameRequest(name):
            return {"table": tables.open_game(name)}
        case RulesRequest(text):
            return {"table": tables.open_rules(text)}
        case MatchRequest(name):
            return {"table": tables.open_match(name)}
        case CloseRequest(key):
            tables.close(key)
        case DescribeRequest(key):
            return game_view(tables[key])
        case LookRequest(key, step):
            return match_view(tables[key], step)
        case SaveRequest(key):
            return tables[key].as_record()
        case FindRequest(key, text):
            return tables[key].wiring().find(text)
        case InspectRequest(key, subject, step):
            return wiring_view(tables[key], subject, step)
        case PlayRequest(key, step, role, move):
            tables[key].play(step, role, move)
        case UndoRequest(key):
            tables[key].undo()
        case PauseRequest(key, paused):
            tables[key].pause(paused)
        case SeatRequest(key, players, seconds):
            tables[key].seat(players, seconds)
        case RewindRequest(key, step):
            tables[key].rewind(step)
        case AnalyseRequest(key, step):
            tables[key].analyse(step)
    return {}


def refusal(error: Error) -> Json:
    return {"error": as_text(str(error)), **(error.details if isinstance(error, BrokenRulesError) else {})}


def _first(tables: Tables) -> Json:
    """The request that opens what the command line named first."""
    menu = tables.menu
    if menu.records:
        return {"first": MatchRequest(next(iter(menu.matches)))}
    return {"first": GameRequest(next(iter(menu.games)) if menu.sheets else "connect_four")}
