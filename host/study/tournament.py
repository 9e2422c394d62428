"""The matches between searching players: among equals, and with one player thinking longer."""

import math

import numpy as np

from host.roles import player_seats
from host.scoring import Scale
from host.study.forest import search
from host.study.matches import Matches, Part, play
from host.study.outcomes import estimate, mean_goal, win_shares
from host.study.plan import rungs
from host.study.results import Rung
from propnet import Game
from propnet.batch.lockstep import Turn
from propnet.support.bits import Numbers

_MOST_AT_ONCE = 512


class Tournament:
    """What has been played stands, and is balanced over seats and rungs, whenever `play` is stopped."""

    def __init__(self, game: Game, playouts: int) -> None:
        self._game, self._playouts, self._players = game, playouts, len(player_seats(game))
        self.heats: list[list[Matches]] = []
        """In each, the matches among equals, and then those of each rung."""

    def play(self, equal: int, each_rung: int, steps: float, part: Part) -> None:
        """The first heat is a small one, so that a lack of time leaves something. `steps` is a guess."""
        later = math.ceil(max(equal, each_rung) / _MOST_AT_ONCE)
        ends = np.append(0, np.linspace(0.2, 1, later + 1)) if later else np.zeros(1)
        equals, rounds = (np.diff(np.ceil(ends * count)) for count in (equal, each_rung // self._players))
        shown = np.linspace(0, 1, len(ends)).tolist()
        for heat in range(len(ends) - 1):
            if equals[heat] or rounds[heat]:
                self._play_heat(int(equals[heat]), int(rounds[heat]), steps, shown[heat : heat + 2], part)

    def group(self, number: int) -> Matches | None:
        played = [heat[number] for heat in self.heats if len(heat[number])]
        return Matches.joined(played) if played else None

    def ladder(self, competitive: bool) -> list[Rung]:
        found = []
        for number, (playouts, against) in enumerate(rungs(self._playouts), 1):
            if matches := self.group(number):
                own = np.arange(len(matches)), np.arange(len(matches)) % self._players
                share = estimate(win_shares(matches)[own]) if competitive else None
                goals = matches.goals[own][matches.finished]
                goal = mean_goal(goals, Scale.of(self._game)) if len(goals) else None
                found.append(Rung(playouts, against, len(matches), share, goal))
        return found

    def _play_heat(self, equal: int, rounds: int, steps: float, shown: list[float], part: Part) -> None:
        thinks_longer = np.tile(np.eye(self._players, dtype=np.bool_), (rounds, 1))
        tables = [np.full((equal, self._players), self._playouts)]
        tables += [np.where(thinks_longer, more, fewer) for more, fewer in rungs(self._playouts)]
        budgets, taken = np.concatenate(tables), 0

        def improve(turn: Turn, ranks: Numbers) -> None:
            nonlocal taken
            search(self._game, budgets, part, turn, ranks)
            taken += 1
            done = max(min(taken / steps, 0.95), 1 - len(turn.games) / len(budgets))
            part.progress(shown[0] + done * (shown[1] - shown[0]))

        self.heats.append(play(self._game, list(map(len, tables)), part, improve))
