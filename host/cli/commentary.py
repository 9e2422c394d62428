"""A match, told as it is played."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from host.cli.drawing.analysis import draw_analysis
from host.cli.drawing.position import PositionArtist
from host.cli.terminal import plain
from host.players.seating import seats_of
from host.search.human_player import natural_order
from host.search.match import Match, Step
from propnet import Game


class Commentary:
    def __init__(self, game: Game, screen: Console) -> None:
        self._game = game
        self._screen = screen
        self._artist = PositionArtist(game, screen)

    def open(self, players: Sequence[str | None]) -> None:
        """None stands for chance."""
        named = zip(self._game.roles, players, strict=True)
        seats = ", ".join(f"{role} is {player or 'chance'}" for role, player in named)
        self._say(Text.assemble(plain(self._game.name, "bold"), plain(f": {seats}")))
        self._screen.print(self._artist.draw(self._game.initial_state))

    def step(self, step: Step) -> None:
        played = dict(zip(self._game.roles, step.decisions, strict=True))
        moves = ", ".join(f"{role} plays {played[role].move}" for role in self._movers(step))
        self._say(plain(f"{step.number}. {moves}", "bold"))
        for role, decision in played.items():
            if decision.analysis is not None:
                self._screen.print(draw_analysis(decision.analysis, role, self._screen))
        self._screen.print(self._artist.draw(step.after, since=step.before))

    def close(self, match: Match) -> None:
        if match.goals is None:
            self._say(plain(f"Cut at the depth limit of {len(match.steps):,} steps.", "bold yellow"))
            return
        goals = {role: match.goals[self._game.roles.index(role)] for role in seats_of(self._game)}
        leaders = [role for role, goal in goals.items() if goal == max(goals.values())]
        if len(goals) == 1:
            verdict = "Game over"
        elif len(leaders) == len(goals):
            verdict = "A draw"
        else:
            verdict = f"{' and '.join(leaders)} {'wins' if len(leaders) == 1 else 'win'}"
        scores = ", ".join(f"{role} {goal}" for role, goal in goals.items())
        self._say(plain(f"{verdict}: {scores}", "bold green"))

    def _movers(self, step: Step) -> Sequence[str]:
        """The roles that had a choice. The others only wait, unless nobody had one."""
        roles = self._game.roles
        return [role for role in roles if len(self._game.legal_moves(step.before, role)) > 1] or roles

    def _say(self, line: Text) -> None:
        self._screen.print(line, soft_wrap=True)


class PrivateCommentary(Commentary):
    """Until the end, it shows only what the people at the keyboard play and see."""

    def __init__(self, game: Game, screen: Console, roles: Sequence[str]) -> None:
        super().__init__(game, screen)
        self._seats = [game.roles.index(role) for role in roles]

    def step(self, step: Step) -> None:
        moves = [decision.move for decision in step.decisions]
        percepts = self._game.percepts(step.before, moves)
        for seat in self._seats:
            role = self._game.roles[seat]
            seen = " ".join(sorted(percepts[seat], key=natural_order)) or "nothing"
            self._say(plain(f"{step.number}. {role} plays {moves[seat]}, and sees {seen}", "bold"))

    def close(self, match: Match) -> None:
        if match.steps:
            self._screen.print(self._artist.draw(match.steps[-1].after))
        super().close(match)
