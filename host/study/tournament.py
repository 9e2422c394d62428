"""The matches between searching players: among equals, and with one player thinking longer."""

from collections.abc import Sequence

import numpy as np

from host.study.intervals import estimate
from host.study.matches import Matches, player_seats
from host.study.outcomes import mean_goal, win_shares
from host.study.part import Part
from host.study.plan import rungs
from host.study.results import Rung
from host.study.single import play_one
from propnet import Game


class Tournament:
    """What has been played stands, and is balanced over seats and rungs, whenever `play` is stopped."""

    def __init__(self, game: Game, playouts: int) -> None:
        self._game, self._playouts, self._players = game, playouts, len(player_seats(game))
        self.equal: list[Matches] = []
        self.rounds: list[list[Sequence[Matches]]] = []
        """For each round and rung, a match with the longer thinker in each seat."""

    def play(self, equal: int, each_rung: int, part: Part) -> None:
        """The two kinds advance together, so that a lack of time leaves some of both."""
        rounds = each_rung // self._players
        turns = sorted(
            [(n / equal, False) for n in range(equal)] + [(n / rounds, True) for n in range(rounds)]
        )
        for done, is_round in turns:
            part.progress(done)
            if not is_round:
                self.equal.append(play_one(self._game, [self._playouts] * self._players, part))
            else:
                self.rounds.append([self._rotate(*budgets, part) for budgets in rungs(self._playouts)])

    def ladder(self, competitive: bool) -> list[Rung]:
        found = []
        for number, (playouts, against) in enumerate(rungs(self._playouts)):
            matches = Matches.joined([match for played in self.rounds for match in played[number]])
            own = np.arange(len(matches)), np.arange(len(matches)) % self._players
            share = estimate(win_shares(matches)[own]) if competitive else None
            goals = matches.goals[own][matches.finished]
            found.append(
                Rung(playouts, against, len(matches), share, mean_goal(goals) if len(goals) else None)
            )
        return found

    def _rotate(self, playouts: int, against: int, part: Part) -> list[Matches]:
        seats = range(self._players)
        return [
            play_one(self._game, [playouts if seat == own else against for seat in seats], part)
            for own in seats
        ]
