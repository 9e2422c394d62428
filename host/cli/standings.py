"""An arena's results as tables."""

from rich.console import Group, RenderableType
from rich.table import Table

from host.arena.standings import CONFIDENCE, Score, Standings
from host.cli.terminal import plain

_SCORE_HEADINGS = ("matches", "score", f"{CONFIDENCE:.0%} interval", "W-D-L")


def draw_standings(standings: Standings) -> RenderableType:
    players = standings.players
    overall = _table(["player"], [*_SCORE_HEADINGS, "rating", "faults"])
    for each in players:
        faults = ", ".join(f"{count} {kind}" for kind, count in each.faults.items()) or "0"
        rating = f"{each.rating:.1f} +-{each.deviation:.1f}"
        overall.add_row(*map(plain, (each.player, *_cells(each.score), rating, faults)))
    parts: list[RenderableType] = [overall, ""] if players else []
    games = list(dict.fromkeys(game for each in players for game in each.games))
    if len(games) > 1:
        by_game = _table(["game", "player"], _SCORE_HEADINGS)
        for game in games:
            for each in players:
                if game in each.games:
                    by_game.add_row(*map(plain, (game, each.player, *_cells(each.games[game]))))
        parts += [by_game, ""]
    summary = f"{standings.matches:,} match{'es' * (standings.matches != 1)}"
    if standings.cut:
        summary += f"; {standings.cut:,} cut at the depth limit"
    if standings.void:
        summary += f"; {standings.void:,} not scored, for a fault in the rules"
    parts.append(plain(f"{summary}."))
    if standings.next_pairing:
        parts.append(plain(f"Most informative next pairing: {' and '.join(standings.next_pairing)}"))
    return Group(*parts)


def _table(names: list[str], figures: list[str] | tuple[str, ...]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for heading in names:
        table.add_column(heading, overflow="fold")
    for heading in figures:
        table.add_column(heading, justify="right", overflow="fold", no_wrap=heading != "faults")
    return table


def _cells(score: Score) -> tuple[str, ...]:
    return (
        f"{score.matches:,}",
        f"{score.mean:.1f}",
        f"{score.low:.1f} to {score.high:.1f}",
        f"{score.wins}-{score.draws}-{score.losses}",
    )
