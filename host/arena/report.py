"""A store's results: as objects, as CSV, and as a plot."""

import csv
import io
import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields
from pathlib import Path

from host.arena.results import Result
from host.arena.standings import CONFIDENCE, Score, Standings, standings
from host.arena.store import Store
from host.imports import needing
from host.players.record import read_record
from propnet import ArgumentError
from propnet.support import outputs

_Path = str | os.PathLike[str]
_PLOT_FORMATS = ("svg", "pdf", "png")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_LONGEST_LABEL = 60
_STYLE = {"text.parse_math": False, "svg.fonttype": "none", "pdf.fonttype": 42, "axes.spines.top": False}


class ArenaReport:
    """What `run_arena` and `read_arena` return."""

    def __init__(self, store: Store, results: Sequence[Result]) -> None:
        self._store, self._results = store, sorted(results, key=lambda result: result.fixture)
        self.standings: Standings = standings(store.plan, results)
        self.records: list[Path] = [store.path_of(result.fixture) for result in self._results]

    def write_csv(self, path: _Path) -> None:
        """A row for each player over all games, where `game` is empty, and then one for each game."""
        rows: list[Sequence[object]] = [
            ("player", "game", *(field.name for field in fields(Score)), "rating", "deviation", "faults")
        ]
        for each in self.standings.players:
            faults = sum(each.faults.values())
            rows.append((each.player, "", *astuple(each.score), each.rating, each.deviation, faults))
            rows += ((each.player, game, *astuple(score), "", "", "") for game, score in each.games.items())
        self._write(path, "the standings", _as_csv(rows))

    def write_matches_csv(self, path: _Path) -> None:
        """A row for each player's role in each match."""
        rows: list[Sequence[object]] = [
            (
                "match",
                "round",
                "game",
                "role",
                "player",
                "goal",
                "score",
                "fault",
                "steps",
                "seconds",
                "opening",
            )
        ]
        for file, result in zip(self.records, self._results, strict=True):
            record = read_record(file)
            opening = " ".join(move for step in record.steps[: record.opening] for move in step.moves)
            seats = [seat for seat, player in enumerate(record.players) if player is not None]
            for seat, player in zip(seats, result.fixture.lineup, strict=True):
                role, showing = record.roles[seat], result.showings.get(player)
                outcome = record.goals and record.goals[seat], showing and showing.score
                fault = next((fault.kind for fault in record.faults if fault.role == role), "")
                effort = len(record.steps), round(sum(step.seconds[seat] for step in record.steps), 4)
                entry = file.stem, record.round, record.game, role, record.players[seat]
                rows.append((*entry, *outcome, fault, *effort, opening))
        self._write(path, "the matches", _as_csv(rows))

    def plot(self, path: _Path) -> None:
        """Each player's score with its interval, over all games and in each. The suffix names the format."""
        kind = plot_format(Path(path))
        from matplotlib import style
        from matplotlib.figure import Figure

        players = self.standings.players
        panels = {
            game.name: [each.games.get(game.name) for each in players] for game in self._store.plan.games
        }
        if len(panels) > 1:
            panels = {"all games": [each.score for each in players], **panels}
        with style.context(_STYLE, after_reset=True), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure = Figure(figsize=(7, 0.5 + len(panels) * (0.6 + 0.3 * len(players))), layout="constrained")
            column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
            for axes, (title, scores) in zip(column, panels.items(), strict=True):
                for row, score in enumerate(scores):
                    if score:
                        reach = [[max(score.mean - score.low, 0)], [max(score.high - score.mean, 0)]]
                        axes.errorbar(score.mean, row, xerr=reach, fmt="o", color="#0072b2", capsize=3)
                axes.set_yticks(range(len(players)), [_label(each.player) for each in players])
                axes.set(xlim=(-2, 102), ylim=(max(len(players), 1) - 0.5, -0.5))
                axes.set_title(_label(title), loc="left")
                axes.spines["right"].set_visible(False)
                axes.grid(axis="x", color="#e9ecef")
            column[-1].set_xlabel(f"mean score, with its {CONFIDENCE:.0%} interval")
            figure.savefig(picture := io.BytesIO(), format=kind, dpi=200)
        self._write(path, "the plot", picture.getvalue())

    def _write(self, path: _Path, what: str, data: bytes) -> None:
        outputs.write(Path(path), what, data, self._store.files())


def plot_format(path: Path) -> str:
    """Raises unless a plot of that name can be drawn."""
    if (kind := path.suffix[1:].lower()) not in _PLOT_FORMATS:
        raise ArgumentError(f"{path}: a plot's name must end in one of .{', .'.join(_PLOT_FORMATS)}")
    with needing("plot", "a plot"):
        import matplotlib  # noqa: F401
    return kind


def _label(text: str) -> str:
    """The end of a long name is kept, since that is where a player's options differ."""
    text = "".join(character if character.isprintable() else "?" for character in text)
    half = _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}...{text[-half:]}"


def _as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first."""
    csv.writer(text := io.StringIO()).writerows(
        [
            f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
            for cell in row
        ]
        for row in rows
    )
    return text.getvalue().encode()
