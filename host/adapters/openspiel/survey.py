"""What random play shows of a game's type. OpenSpiel wants that declared, and GDL does not state it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from host.adapters.batched import SEVERAL, BatchedEnv
from propnet import Game

_GAMES = 2048
_ROUNDING = 5e-7  # rewards may be float32, and goals have up to six digits


@dataclass(frozen=True)
class Survey:
    simultaneous: bool  # several players had a choice at once
    zero_sum: bool  # there are several players, games ended, and their rewards always cancelled


def cancel(rewards: ArrayLike) -> bool:
    """Whether the players' rewards, along the last axis, all add up to zero."""
    return bool((np.abs(np.sum(rewards, axis=-1)) < _ROUNDING).all())


def survey(game: Game, max_steps: int) -> Survey:
    env = BatchedEnv(game, _GAMES, max_steps=max_steps)
    now = env.reset(seed=0)
    has_ended = np.zeros(_GAMES, np.bool_)
    simultaneous, scored, zero_sum = False, False, len(env.players) > 1
    while not has_ended.all():
        simultaneous |= SEVERAL in now.mover
        now = env.step(env.random_actions())
        has_ended |= now.terminated | now.truncated
        scored |= bool(now.terminated.any())
        zero_sum &= cancel(now.rewards)
    return Survey(simultaneous, zero_sum and scored)
