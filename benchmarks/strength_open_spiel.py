"""OpenSpiel's C++ MCTS, for `strength.py`, playing the bundled games whose rules it shares."""

import time
from collections.abc import Callable

import pyspiel

import propnet

# Its returns run from -1 to 1, so this is the textbook player's constant.
_EXPLORATION = 1.4
_MOST_SIMULATIONS, _MEGABYTES = 10**9, 1000


def _step(text: str) -> str:
    """`a7b6*` is `(move 1 7 2 6)`."""
    return f"(move {ord(text[0]) - 96} {text[1]} {ord(text[2]) - 96} {text[3]})"


# OpenSpiel's name for each game, and the move that each of its actions is.
GAMES: dict[str, tuple[str, Callable[[str], str]]] = {
    "connect_four": ("connect_four(columns=7,rows=6)", lambda text: f"(drop {int(text[1:]) + 1})"),
    "breakthrough": ("breakthrough(columns=8,rows=8)", _step),
}


class OpenSpielMcts:
    """One rollout a leaf, with its solver on. It stops by the wall clock, so its limit is stretched."""

    def __init__(self, game: propnet.Game, seconds: float) -> None:
        description, self._translate = GAMES[game.name]
        self._ours, self._theirs, self._seconds = game, pyspiel.load_game(description), seconds
        self._stretch = 1.0
        self.simulations = 0
        self.begin(0)

    def begin(self, seed: int) -> None:
        self._state, self._seed = self._theirs.new_initial_state(), seed

    def observe(self, move: str) -> None:
        self._state.apply_action(self._actions()[move])

    def choose(self, state: propnet.State) -> str:
        actions = self._actions()
        if set(actions) != set(self._ours.legal_moves(state, self._ours.roles[self._state.current_player()])):
            raise SystemExit(f"{self._ours.name}: the rules differ in {state}")
        seed, limit = 1000 * self._seed + self._state.move_number(), self._seconds * self._stretch
        rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
        bot = pyspiel.MCTSBot(
            self._theirs, rollouts, _EXPLORATION, _MOST_SIMULATIONS, _MEGABYTES, True, seed, False,
            max_wall_clock_time=limit,
        )  # fmt: skip
        wall, processor = time.perf_counter(), time.process_time()
        root = bot.mcts_search(self._state)
        if (wall := time.perf_counter() - wall) >= limit:
            self._stretch *= (self._seconds / (time.process_time() - processor)) ** 0.3
        self.simulations = root.explore_count
        return self._translate(self._state.action_to_string(root.best_child().action))

    def _actions(self) -> dict[str, int]:
        state = self._state
        return {self._translate(state.action_to_string(action)): action for action in state.legal_actions()}
