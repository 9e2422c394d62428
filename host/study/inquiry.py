"""A study of one game, part by part, or of several to compare."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from host.scoring import Scale, steps_needed
from host.study import StudySettings
from host.study.matches import Matches, Part, play, play_and_sample, play_one
from host.study.outcomes import (
    MOST_PLAYERS,
    Ending,
    Scoring,
    endings_of,
    is_competitive,
    is_team_by_its_rules,
)
from host.study.plan import CASUAL_PLAYOUTS, FEWEST_CASUAL, FEWEST_SAMPLED, FEWEST_SKILLED, StudyPlan
from host.study.players import Tournament, try_each_move
from host.study.prediction import MatchSample, predict
from host.study.reach import Reach, best_play
from host.study.results import Prediction, Report, Solved, Study
from propnet import Game, LimitError
from propnet.playouts import DEPTH_LIMIT
from propnet.roles import player_roles, player_seats
from propnet.support.bits import Words
from propnet.support.deadline import Deadline, OutOfTimeError

_Result = TypeVar("_Result")
Progress = Callable[[str, float], None]  # takes what is being done, and the share of the whole that is done

# The share of the progress bar, and at most that of the time, that is used up when each part ends.
_PARTS = {
    "trial matches": (0.0, 0.3),
    "solving": (0.05, 0.35),
    "random play": (0.11, 0.45),
    "casual play": (0.18, 0.55),
    "exhaustive search": (0.21, 0.65),
    "prediction": (0.3, 0.75),
    "skilled play": (1.0, 1.0),
}
_TRIAL_MATCHES = 128
_MATCHES_AT_ONCE, _CASUAL_AT_ONCE = 4096, 512
_ENOUGH_TO_LEARN_FROM = 200
_OPTIONAL = ("casual", "skilled", "best_play", "never_legal", "thinking", "prediction")
_NO_PROPNET = "The rules could not be turned into a propnet, and without one play is too slow for this."
_NO_TIME = "The time ran out; --seconds gives more."
_TOO_LARGE = "The game is too large for enough matches; --effort allows more."
_TOO_SLOW = "At {:,} playouts a move, enough matches would take too long; raise --effort or lower --playouts."
_HIDDEN = "The players may not see the whole position, and a search that does would be cheating, not skilled."
_ENDLESS = "No random match ended within the depth limit, so playouts have nothing to go on."


class Inquiry:
    """Making one plays the trial matches that its `plan` rests on. They count in no figure."""

    def __init__(self, game: Game, settings: StudySettings, progress: Progress) -> None:
        self._game, self._settings, self._progress = game, settings, progress
        self._players = list(player_roles(game))
        if len(self._players) > MOST_PLAYERS:
            raise LimitError(f"{game.name} has {len(self._players)} players; a study allows {MOST_PLAYERS}")
        self._left_out: dict[str, str] = {}
        self._cut_short: list[str] = []
        self._offered: set[tuple[str, str]] = set()
        self._endings: set[Ending] = set()
        self._levels: dict[str, tuple[Matches, int]] = {}  # each with its playouts
        progress("building the propnet", 0)
        self._gates = _gates(game)
        # Without a propnet a trial is too slow, and a match can be stopped at any step.
        self.depth_limit = settings.depth_limit or (steps_needed(game) if self._gates else DEPTH_LIMIT)
        self._deadline = Deadline(settings.seconds)
        self.plan = StudyPlan(settings.effort, len(self._players))
        if self._gates:
            trial = self._random_play("trial matches", _TRIAL_MATCHES)
            self.plan = StudyPlan.after(trial, self._gates, settings.effort)
        self._seconds_left = self._deadline.left

    def run(self, playouts: int) -> Study:
        self._deadline, game = Deadline(self._seconds_left), self._game
        if game.hides_information:
            self._leave_out(_HIDDEN, "casual", "skilled", "thinking", "best_play")
        if not self._gates:
            self._leave_out(_NO_PROPNET, *_OPTIONAL)
        solved = self._solve()
        matches = self._random_play("random play", self.plan.random_matches)
        self._levels["random"] = matches, 0
        if not matches.finished.any():
            self._leave_out(_ENDLESS, "casual", "skilled", "thinking", "prediction")
        sample, reach = self._casual_play(), None
        if self._gates:
            with self._part("exhaustive search", "never_legal") as part:
                reach = Reach(game, part)
        prediction = self._predict(sample)
        tournament = self._skilled_play(playouts)
        scoring = self._scoring()
        if not (ladder := tournament.ladder(scoring.competitive)):
            self._leave_out(_NO_TIME, "thinking")
        return Study(
            game=game.name,
            roles=list(game.roles),
            players=self._players,
            competitive=scoring.competitive,
            constant_sum=len(set(map(sum, self._endings))) <= 1,
            hides_information=game.hides_information,
            goal_range=game.goal_range,
            levels={name: scoring.level(*level) for name, level in self._levels.items()},
            best_play=solved,
            never_legal=reach.never_legal(self._offered) if reach else None,
            thinking=ladder or None,
            prediction=prediction,
            left_out=self._left_out,
            cut_short=self._cut_short,
        )

    def _scoring(self) -> Scoring:
        """From all that is known so far: weak players may never meet the endings that show a team."""
        game, scale = self._game, Scale.of(self._game)
        is_team = bool(self._gates) and is_team_by_its_rules(game.packed, player_seats(game))
        competitive = not is_team and is_competitive(len(self._players), self._endings)
        return Scoring(self._players, competitive, scale, scale.high)

    def _solve(self) -> Solved | None:
        if "best_play" not in self._left_out:
            with self._part("solving", "best_play") as part:
                if solution := self._unless_refused("best_play", best_play(self._game, part)):
                    seats = player_seats(self._game)
                    self._endings |= {tuple(goals[seat] for seat in seats) for goals in solution.endings}
                    return Solved(
                        solution.states, {role: float(goal) for role, goal in solution.values.items()}
                    )
        return None

    def _random_play(self, name: str, count: int) -> Matches:
        played: list[Matches] = []
        with self._part(name) as part:
            for size in _sizes(count, _MATCHES_AT_ONCE if self._gates else 1, part):
                if self._gates:
                    played += play(self._game, [size], part)
                else:
                    played.append(play_one(self._game, part))
        if not played:
            raise LimitError(
                f"{self._game.name}: random matches did not end in the time that they have; "
                "raise --seconds, or lower --depth-limit"
            )
        return self._noted(played)

    def _casual_play(self) -> MatchSample | None:
        if self.plan.casual_matches < FEWEST_CASUAL:
            self._leave_out(_TOO_LARGE, "casual")
        if "casual" in self._left_out:
            return None
        played: list[tuple[Matches, Words]] = []
        with self._part("casual play") as part:
            policy = functools.partial(try_each_move, self._game, part)
            for size in _sizes(self.plan.casual_matches, _CASUAL_AT_ONCE, part):
                played.append(play_and_sample(self._game, size, part, policy))
        if not played:
            self._leave_out(_NO_TIME, "casual")
            return None
        matches = self._noted([matches for matches, _ in played])
        self._levels["casual"] = matches, CASUAL_PLAYOUTS
        states = np.concatenate([states for _, states in played])
        return MatchSample("casual", matches.goals, matches.finished, states)

    def _predict(self, casual: MatchSample | None) -> Prediction | None:
        """From casual matches, which say more about the game, unless there are too few."""
        count = self.plan.sampled_matches
        if count < FEWEST_SAMPLED:
            self._leave_out(_TOO_LARGE, "prediction")
        if "prediction" in self._left_out:
            return None
        with self._part("prediction", "prediction") as part:
            if casual and len(casual) >= min(count, _ENOUGH_TO_LEARN_FROM):
                sample = casual.first(count)
            else:
                matches, states = play_and_sample(self._game, count, part)
                sample = MatchSample("random", matches.goals, matches.finished, states)
            return self._unless_refused("prediction", predict(self._game, sample, self._scoring(), part))
        return None

    def _skilled_play(self, playouts: int) -> Tournament:
        counts = {
            "skilled": self.plan.skilled_matches(playouts),
            "thinking": self.plan.rung_matches(playouts),
        }
        for name, count in counts.items():
            if count < FEWEST_SKILLED or not self.plan.affords(playouts):
                self._leave_out(_TOO_SLOW.format(playouts), name)
        tournament = Tournament(self._game, playouts)
        with self._part("skilled play") as part:
            equal, each_rung = (0 if name in self._left_out else count for name, count in counts.items())
            tournament.play(equal, each_rung, self.plan.skilled_steps, part)
        for heat in tournament.heats:
            self._noted(heat)
        if matches := tournament.group(0):
            self._levels["skilled"] = matches, playouts
        else:
            self._leave_out(_NO_TIME, "skilled")
        return tournament

    @contextlib.contextmanager
    def _part(self, name: str, *sections: str) -> Iterator[Part]:
        """If its time runs out, the block ends quietly, and `sections` are left out."""
        number, (end, time_share) = list(_PARTS).index(name), _PARTS[name]
        start = max((bar for bar, _ in _PARTS.values() if bar < end), default=0)
        if not self._gates:  # random play is all that there is
            end = time_share = 1
        self._progress(name, start)
        try:
            yield Part(
                self.depth_limit,
                np.random.default_rng([self._settings.seed, number]),
                Deadline(self._deadline.left - (1 - time_share) * self._settings.seconds),
                lambda done: self._progress(name, start + done * (end - start)),
            )
        except OutOfTimeError:
            self._cut_short.append(name)
            self._leave_out(_NO_TIME, *sections)

    def _noted(self, played: list[Matches]) -> Matches:
        matches = Matches.joined(played)
        self._offered |= matches.offered
        self._endings |= endings_of(matches)
        return matches

    def _leave_out(self, reason: str, *sections: str) -> None:
        """The first reason stands."""
        for section in sections:
            self._left_out.setdefault(section, reason)

    def _unless_refused(self, section: str, result: _Result | str) -> _Result | None:
        if isinstance(result, str):
            self._leave_out(result, section)
            return None
        return result


def _gates(game: Game) -> int | None:
    """Wait until it is known whether the game has a propnet."""
    if game.engine == "logic" and not game.notice:
        return None
    try:
        return max(game.packed.gates, 1)
    except LimitError:
        return None


def _sizes(count: int, most: int, part: Part) -> Iterator[int]:
    """Groups of matches. The first is small, so that a lack of time leaves something."""
    done = 0
    while done < count:
        part.progress(done / count)
        size = min(count - done, most if done else min(most, _TRIAL_MATCHES))
        yield size
        done += size


def study(
    games: Sequence[Game], settings: StudySettings, progress: Progress = lambda doing, done: None
) -> Report:
    """Skilled players get the same budget in all of the games, so that these can be compared."""

    def progress_of(number: int) -> Progress:
        return lambda doing, done: progress(f"{games[number].name}: {doing}", (number + done) / len(games))

    inquiries = [Inquiry(game, settings, progress_of(number)) for number, game in enumerate(games)]
    playouts = settings.playouts or min(each.plan.skill for each in inquiries)
    return Report(
        seed=settings.seed,
        effort=settings.effort,
        depth_limit=max(each.depth_limit for each in inquiries),
        studies=[each.run(playouts) for each in inquiries],
    )
