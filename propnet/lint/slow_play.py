"""The check of a game's play, one state at a time: for a game that has no propnet."""

from collections.abc import Sequence

import numpy as np

from propnet.batch.packed import Observation
from propnet.build.build import Progress
from propnet.engines.choice import Reasoner
from propnet.lint.findings import CheckSettings, Played
from propnet.lint.witnesses import CUT, LOOP, PlayFault, Reporter, Witness, abridgements, faults_of
from propnet.state import State
from propnet.support.deadline import Deadline

_GAMES_AFTER_A_FAULT = 500
_PATIENCE = 300


def play(name: str, reasoner: Reasoner, settings: CheckSettings, progress: Progress) -> Played:
    player = _Player(reasoner, settings)
    player.play_out(progress)
    progress("shortening the way to each fault")
    player.shorten()
    witnesses = Reporter(name, reasoner.roles, player.played.coverage, settings.depth_limit)
    player.played.findings += witnesses.findings(player.ways)
    return player.played


class _Player:
    def __init__(self, reasoner: Reasoner, settings: CheckSettings) -> None:
        self.played = Played()
        self.ways: dict[PlayFault, Witness] = {}
        self._reasoner, self._settings = reasoner, settings
        self._random = np.random.default_rng(settings.seed)
        self._deadline = Deadline(settings.seconds)

    def play_out(self, progress: Progress) -> None:
        coverage, most, roles = self.played.coverage, self._settings.playouts, self._reasoner.roles
        goals, steps = np.zeros(len(roles)), 0
        while coverage.playouts < most and (game := self._walk((), self._settings.depth_limit)):
            length, end = game
            coverage.playouts += 1
            coverage.cut += not end.terminal and all(end.legal)
            if self.ways:
                most = min(most, coverage.playouts + _GAMES_AFTER_A_FAULT)
            else:
                goals, steps = goals + [int(goal) for (goal,) in end.goals], steps + length
            progress(f"played {coverage.playouts:,} of {most:,} random games")
        if coverage.playouts and not self.ways:
            coverage.mean_length = steps / coverage.playouts
            coverage.mean_goals = dict(zip(roles, (goals / coverage.playouts).tolist(), strict=True))

    def shorten(self) -> None:
        self._deadline = Deadline(self._settings.seconds / 2)
        for fault in [fault for fault in self.ways if fault != CUT]:
            failures = 0
            while failures < _PATIENCE and len(moves := self.ways[fault].moves or ()) > 1:
                steps = (*moves, ())
                plan = abridgements(self._random, len(moves), 1)[:, 0]
                if not self._walk([steps[step] for step in plan], len(moves) - 1):
                    return
                failures = failures + 1 if self.ways[fault].moves is moves else 0

    def _walk(self, script: Sequence[Sequence[str]], depth: int) -> tuple[int, Observation] | None:
        """Play the script's moves where they are legal. Return the length and the end, if time allows."""
        state, met = self._reasoner.initial_state, dict[State, int]()
        moves: list[tuple[str, ...]] = []
        while not self._deadline.has_passed():
            step, seen = len(moves), self._observe(state)
            faults = list(faults_of(seen))
            is_over = seen.terminal or bool(faults)
            if met.setdefault(state, step) != step:
                faults.append(LOOP)
            if not is_over and step == self._settings.depth_limit:
                faults.append(CUT)
            for fault in faults:
                if fault not in self.ways or step < len(self.ways[fault].moves or ()):
                    self.ways[fault] = Witness(tuple(moves), tuple(sorted(state._fluents)), seen, met[state])
            if is_over or step == depth:
                return step, seen
            wanted = script[step] if step < len(script) else ()
            moves.append(
                tuple(
                    wanted[role]
                    if wanted and wanted[role] in legal
                    else legal[self._random.integers(len(legal))]
                    for role, legal in enumerate(seen.legal)
                )
            )
            state = self._reasoner.advance(state, moves[-1])
        return None

    def _observe(self, state: State) -> Observation:
        reasoner = self._reasoner
        nothing = ((),) * len(reasoner.roles)
        self.played.fluents |= state._fluents
        if reasoner.is_terminal(state):
            return Observation(True, nothing, tuple(map(tuple, reasoner.goals(state))))
        legal = tuple(reasoner.legal(state, seat) for seat in range(len(reasoner.roles)))
        for role, moves in zip(reasoner.roles, legal, strict=True):
            self.played.moves.update((role, move) for move in moves)
        return Observation(False, legal, nothing)
