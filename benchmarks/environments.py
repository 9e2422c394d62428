"""Steps a second of connect four on one core: the batched environment beside PettingZoo's own.

Every step gives an observation, a mask of legal actions and rewards, and a finished game is reset. Random
actions are recorded first and then replayed, so choosing them is not timed, and all play the same games.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pettingzoo.classic.connect_four import connect_four

from host.adapters import pettingzoo
from host.adapters.batched import BatchedEnv
from host.cli.terminal import short_number

SIZES = (64, 512, 4096, 32_768)
STEPS, ROUNDS = 100, 5
SINGLE_GAMES = 16  # of a batch's, for environments that play one at a time
PEER = "PettingZoo's own, without its wrappers"

Actions = NDArray[np.int64]  # for each step and game
Rewards = NDArray[np.float32]  # the first player's, for each step and game
Replay = Callable[[], Rewards]


def recorded(size: int) -> Actions:
    env = BatchedEnv("connect_four", size)
    now, actions = env.reset(seed=1), []
    for _ in range(STEPS):
        actions.append(env.random_actions()[np.arange(size), now.mover])
        now = env.step(actions[-1])
    return np.array(actions)


def batched(actions: Actions) -> Replay:
    env = BatchedEnv("connect_four", actions.shape[1])

    def replay() -> Rewards:
        env.reset()
        return np.array([env.step(each).rewards[:, 0] for each in actions])

    return replay


def one_at_a_time(env: Any, actions: Actions) -> Replay:
    def replay() -> Rewards:
        rewards = np.zeros(actions.shape, np.float32)
        for game, own in enumerate(actions.T.tolist()):
            env.reset()
            for step, action in enumerate(own):
                env.step(action)
                _, _, terminated, _, _ = env.last()
                if terminated:
                    rewards[step, game] = env.rewards[env.possible_agents[0]]
                    env.reset()
        return rewards

    return replay


def rates(replays: dict[str, Replay], seconds: float) -> dict[str, float]:
    """They take turns, so that the machine's noise falls on all alike. The clock is processor time."""
    steps, taken = dict.fromkeys(replays, 0), dict.fromkeys(replays, 0.0)
    for turn in range(1, ROUNDS + 1):
        for label, replay in replays.items():
            while taken[label] < seconds * turn / ROUNDS:
                started = time.process_time()
                steps[label] += replay().size
                taken[label] += time.process_time() - started
    return {label: steps[label] / taken[label] for label in replays}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2, help="for each environment (default: 2)")
    seconds = parser.parse_args().seconds
    actions = recorded(max(SIZES))
    few = actions[:, :SINGLE_GAMES]
    replays = {
        "PettingZoo's own": one_at_a_time(connect_four.env(), few),
        PEER: one_at_a_time(connect_four.raw_env(), few),
        "propnet's PettingZoo adapter": one_at_a_time(pettingzoo.env("connect_four"), few),
        **{f"`BatchedEnv`, {size:,} games": batched(actions[:, :size].copy()) for size in SIZES},
    }
    expected = replays[PEER]()
    for label, replay in replays.items():
        if not np.array_equal(replay()[:, :SINGLE_GAMES], expected):
            raise SystemExit(f"{label}: the same actions gave other rewards than in {PEER}")
    results = rates(replays, seconds)
    print("| environment | steps a second | times PettingZoo's unwrapped |\n|---|--:|--:|")
    for label, rate in results.items():
        ratio = rate / results[PEER]
        print(f"| {label} | {short_number(rate)} | {ratio:,.{0 if ratio > 10 else 1}f} |")


if __name__ == "__main__":
    main()
