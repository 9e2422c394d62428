"""The check of a game's play, on its propnet: find each fault, and a short way to it."""

import numpy as np

from propnet.batch.packed import PackedNet
from propnet.build.build import Progress
from propnet.cpu.engine import FaultyStateError, PlayoutJob
from propnet.lint.findings import CheckSettings, Coverage, Played
from propnet.lint.survey import Inspector, Path, Survey
from propnet.lint.witnesses import CUT, LOOP, PlayFault, Reporter, Witness, abridgements, faults_of
from propnet.playouts import PlayoutSums
from propnet.support.bits import Numbers, Words, has_member, to_members
from propnet.support.deadline import Deadline

ANY = -1
_LANES = 1024
_STEPS_RECORDED = 2**20
_WORK_PER_CALL = 10**11  # gate evaluations: about a second, between looks at the clock
_MOST_ABORTS = 32
_PLAYOUTS_PER_PROBE = 4096
_PROBES_PER_ROUND = 256
_PATIENCE = 4


def hunt_faults(name: str, packed: PackedNet, settings: CheckSettings, progress: Progress) -> Played:
    hunt = Hunt(packed, settings)
    hunt.run(progress)
    inspector = hunt.inspector

    def way(path: Path | None, rows: Words) -> Witness:
        return Witness(
            None if path is None else tuple(tuple(packed.moves[move] for move in joint) for joint in path),
            tuple(packed.fluents[fluent] for fluent in to_members(rows[-1])),
            packed.observe(rows[-1]),
            int((rows == rows[-1]).all(1).argmax()),
        )

    ways = {fault: way(path, inspector.replay(path)) for fault, path in hunt.paths.items()}
    ways |= {fault: way(None, row.reshape(1, -1)) for fault, row in hunt.untraced.items()}
    witnesses = Reporter(name, inspector.roles, hunt.coverage, settings.depth_limit, hunt.searched_depth + 1)
    return Played(
        list(witnesses.findings(ways)), hunt.coverage, inspector.fluents_seen(), inspector.moves_seen()
    )


class Walks:
    """Random games that remember their moves. They are far slower than playouts, which do not.

    There is one game for each lane of `script`, which has a move, or `ANY`, for each step, lane and role.
    A random move takes the place of one that is not legal, and random moves follow the script's end.
    `paths` has the shortest way to each fault that was met.
    """

    def __init__(
        self,
        inspector: Inspector,
        random: np.random.Generator,
        script: Numbers,
        depth: int,
        deadline: Deadline,
    ) -> None:
        _, count, roles = self._shape = script.shape
        self.paths: dict[PlayFault, Path] = {}
        self._lengths = np.zeros(count, np.int64)
        self._moves: list[Numbers] = []
        self._prints: list[Words] = []
        # One state of each game, drawn evenly from those after the script that are not its last.
        self.samples, self.sample_steps = inspector.start.repeat(count, 0), np.zeros(count, np.int64)
        lanes, rows = np.arange(count), inspector.start.repeat(count, 0)
        salt = random.integers(2**64, size=(1, rows.shape[1]), dtype=np.uint64)
        for step in range(depth + 1):
            seen = inspector.look(rows)
            self._lengths[lanes] = step
            self._prints.append(np.full(count, step, np.uint64))  # a game that is over repeats nothing
            self._prints[-1][lanes] = _fingerprints(rows, salt)
            for number in np.flatnonzero(seen.faulty.any(0)):
                if inspector.faults[number] not in self.paths:
                    self.paths[inspector.faults[number]] = self.path(lanes[seen.faulty[:, number].argmax()])
            lanes, rows, legal = lanes[seen.open], rows[seen.open], seen.legal[seen.open]
            if not len(lanes) or deadline.has_passed():
                break
            if step == depth:
                self.paths[CUT] = self.path(lanes[0])
                break
            if step > len(script):
                drawn = random.integers(step - len(script), size=len(lanes)) == 0
                self.samples[lanes[drawn]], self.sample_steps[lanes[drawn]] = rows[drawn], step
            moves = seen.moves.pick(random.integers(seen.moves.counts[seen.open]), seen.open)
            if step < len(script):
                wanted = script[step, lanes]
                moves = np.where((wanted != ANY) & has_member(legal, wanted), wanted, moves)
            self._moves.append(np.zeros((count, roles), np.int64))
            self._moves[-1][lanes] = moves
            rows = inspector.packed.advance(rows, moves)
        self._find_loop(inspector)

    def path(self, lane: int) -> Path:
        steps = [moves[lane] for moves in self._moves[: self._lengths[lane]]]
        return np.array(steps, np.int64).reshape(len(steps), self._shape[2])

    def _find_loop(self, inspector: Inspector) -> None:
        prints = np.stack(self._prints, 1)
        steps = prints.argsort(1, kind="stable")
        ordered = np.take_along_axis(prints, steps, 1)
        lanes, places = np.nonzero(ordered[:, 1:] == ordered[:, :-1])
        if len(lanes):
            again = steps[lanes, places + 1]
            path = self.path(lanes[again.argmin()])[: again.min()]
            states = inspector.replay(path)
            if (states[:-1] == states[-1]).all(1).any():  # two states may share a fingerprint
                self.paths[LOOP] = path


class Hunt:
    """After `run`, `paths` leads to each fault; `untraced` has a state for those that time ran out on."""

    def __init__(self, packed: PackedNet, settings: CheckSettings) -> None:
        self.inspector = Inspector(packed)
        self.paths: dict[PlayFault, Path] = {}
        self.untraced: dict[PlayFault, Words] = {}
        self.coverage = Coverage()
        self.searched_depth = 0
        self._settings = settings
        self._random = np.random.default_rng(settings.seed)
        self._lanes = max(1, min(_LANES, _STEPS_RECORDED // settings.depth_limit))
        self._gates = packed.gates  # waits for the playout circuit, which is not time spent playing
        self._deadline = Deadline(settings.seconds)
        self._nowhere = np.zeros((0, len(self.inspector.roles)), np.int64)

    def run(self, progress: Progress) -> None:
        progress("searching from the initial state")
        survey = Survey(self.inspector, self._settings.depth_limit)
        self.paths.update(survey.paths)
        self.searched_depth = survey.depth
        self.coverage.states, self.coverage.exhaustive = survey.states, survey.exhaustive
        if not survey.exhaustive:
            self._walk_on(self._nowhere)
        self._play_out(progress)
        # Shortening has time of its own: a long path is little use to an author.
        self._deadline = Deadline(self._settings.seconds / 2)
        if not survey.exhaustive:
            progress("shortening the way to each fault")
            for fault in [fault for fault in self.paths if fault != CUT]:
                self._shorten(fault)

    def _play_out(self, progress: Progress) -> None:
        settings, coverage, start = self._settings, self.coverage, self.inspector.start
        goals, steps, size, aborts = np.zeros(len(self.inspector.roles), np.int64), 0, _LANES, 0
        while (
            (left := settings.playouts - coverage.playouts)
            and aborts < _MOST_ABORTS
            and not self._deadline.has_passed()
        ):
            progress(f"played {coverage.playouts:,} of {settings.playouts:,} random games")
            faults, sums = self._playouts(start, min(size, left), settings.depth_limit)
            if sums is None:
                # The engine stops at its first fault, so a common one hides the rest from it. Not from walks.
                aborts += 1
                if not coverage.exhaustive:
                    self._walk_on(self._nowhere)
            else:
                coverage.playouts += sums.count
                coverage.cut += int(sums.cut[0])
                goals, steps = goals + sums.goal_sums[0], steps + sums.steps
                work = (self._gates + 100) * (steps // coverage.playouts + 1)
                size = max(_LANES, min(size * 4, _WORK_PER_CALL // work))
            for fault in faults:
                if fault not in self.paths and (fault != CUT or LOOP not in self.paths):
                    progress("tracing the way to a rare fault")
                    self._trace(fault)
            if coverage.cut * 2 > coverage.playouts:
                break  # the games that are cut cost the most, and have shown what they can
        if coverage.playouts and not (self.paths or self.untraced or coverage.cut):
            coverage.mean_length = steps / coverage.playouts
            means = (goals / coverage.playouts).tolist()
            coverage.mean_goals = dict(zip(self.inspector.roles, means, strict=True))

    def _playouts(self, row: Words, count: int, depth: int) -> tuple[list[PlayFault], PlayoutSums | None]:
        job = PlayoutJob(row, count, int(self._random.integers(2**63)), depth)
        try:
            sums = self.inspector.packed.engine.play_out(job, 1)
        except FaultyStateError as error:
            faults = list(faults_of(self.inspector.packed.observe(error.state)))
            self.untraced.update((fault, error.state) for fault in faults if fault not in self.paths)
            return faults, None
        return [CUT] if sums.cut[0] else [], sums

    def _walk(self, script: Numbers, depth: int) -> Walks:
        walks = Walks(self.inspector, self._random, script, depth, self._deadline)
        for fault, path in walks.paths.items():
            shorter = fault not in self.paths or len(path) < len(self.paths[fault])
            if shorter and (fault != CUT or depth == self._settings.depth_limit):
                self.paths[fault] = path
                self.untraced.pop(fault, None)
        return walks

    def _walk_on(self, path: Path) -> Walks:
        return self._walk(path[:, np.newaxis].repeat(self._lanes, 1), self._settings.depth_limit)

    def _trace(self, fault: PlayFault) -> None:
        """Close in on a fault too rare for walks: go on from any state whose playouts meet it."""
        path = self._nowhere
        while fault not in self.paths and not self._deadline.has_passed():
            walks = self._walk_on(path)
            going = np.flatnonzero(walks.sample_steps)
            if not len(going):
                path = path[: len(path) // 2]
            for lane in going[:_PROBES_PER_ROUND]:
                if fault in self.paths or self._deadline.has_passed():
                    break
                step, row = int(walks.sample_steps[lane]), walks.samples[lane : lane + 1]
                if fault in self._playouts(row, _PLAYOUTS_PER_PROBE, self._settings.depth_limit - step)[0]:
                    path = walks.path(lane)[:step]
                    break

    def _shorten(self, fault: PlayFault) -> None:
        failures = 0
        while failures < _PATIENCE and not self._deadline.has_passed():
            path = self.paths[fault]
            if len(path) <= (1 if fault == LOOP else self.searched_depth + 1):
                return
            steps = np.concatenate((path, np.full_like(path[:1], ANY)))
            self._walk(steps[abridgements(self._random, len(path), self._lanes)], len(path) - 1)
            failures = failures + 1 if self.paths[fault] is path else 0


def _fingerprints(rows: Words, salt: Words) -> Words:
    mixed = rows ^ salt
    for _ in range(2):
        mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    prints: Words = (mixed ^ mixed >> np.uint64(32)).sum(1)
    return prints
