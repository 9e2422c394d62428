"""Any game as a PettingZoo environment: `env` takes turns, and `parallel_env` takes joint moves."""

import numbers
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from host.adapters.encoding import Encoding, GameOrName, Observed, checked_seed
from host.adapters.turns import Position, Turns
from host.imports import needing
from propnet import ArgumentError
from propnet.playouts import PLAYOUT_STEPS

with needing("pettingzoo", "a PettingZoo environment"):
    from gymnasium import logger, spaces
    from pettingzoo import AECEnv, ParallelEnv
    from pettingzoo.utils import wrappers
    from pettingzoo.utils.env_logger import EnvLogger

__all__ = ["env", "parallel_env"]

Observation = dict[str, NDArray[np.int8]]
Infos = dict[str, dict[str, Any]]

_ILLEGAL_REWARD = -1.0


def env(
    game: GameOrName,
    *,
    max_steps: int = PLAYOUT_STEPS,
    render_mode: str | None = None,
    observation: Observed = "fluents",
) -> AECEnv:
    """The turn-based environment, in the wrappers that PettingZoo's own board games have."""
    bare = _TurnBased(Encoding(game, observation), max_steps, render_mode)
    strict = wrappers.AssertOutOfBoundsWrapper(wrappers.TerminateIllegalWrapper(bare, _ILLEGAL_REWARD))
    return wrappers.OrderEnforcingWrapper(strict)


def parallel_env(
    game: GameOrName,
    *,
    max_steps: int = PLAYOUT_STEPS,
    render_mode: str | None = None,
    observation: Observed = "fluents",
) -> ParallelEnv:
    """The environment in which every agent acts at every step, as in GDL itself."""
    return _Parallel(Encoding(game, observation), max_steps, render_mode)


class _Environment:
    """What the two kinds share."""

    _RENDER_MODES: ClassVar = ["ansi", "human"]
    _IS_PARALLEL: ClassVar[bool]

    def __init__(self, encoding: Encoding, max_steps: int, render_mode: str | None) -> None:
        if render_mode not in (None, *self._RENDER_MODES):
            raise ArgumentError(f"render_mode must be None, 'ansi' or 'human', not {render_mode!r}")
        # An agent observes only when it is asked, so one that was passed over would miss percepts.
        self._turns = Turns(encoding, max_steps, asks_everyone=self._IS_PARALLEL or encoding.hidden)
        self._position: Position = self._turns.start
        self._random = np.random.default_rng()
        self.render_mode = render_mode
        self.metadata = {
            "name": f"gdl_{encoding.game.name}",
            "render_modes": self._RENDER_MODES,
            "is_parallelizable": self._IS_PARALLEL or encoding.hidden,
        }
        self.actions, self.features = encoding.actions, encoding.features
        self.possible_agents = list(encoding.players)
        self.agents: list[str] = []
        self.state_space = _flags(len(encoding.packed.fluents))
        self.action_spaces = {agent: spaces.Discrete(len(self.actions)) for agent in encoding.players}
        self.observation_spaces = {
            agent: spaces.Dict(observation=_flags(*encoding.shape), action_mask=_flags(len(self.actions)))
            for agent in encoding.players
        }

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def state(self) -> NDArray[np.int8]:
        """Every fluent, hidden or not: for a critic, never for an agent."""
        return self._turns.encoding.fluent_flags(self._position.rows)[0, :].astype(np.int8)

    def render(self) -> str | None:
        if self.render_mode == "ansi":
            return self._turns.fluents(self._position)
        if self.render_mode == "human":
            print(self._turns.fluents(self._position))
        else:
            logger.warn("render() does nothing unless the environment is made with a render_mode")
        return None

    def close(self) -> None:
        """There is nothing to release."""

    def _restart(self, seed: int | None) -> None:
        if checked_seed(seed) is not None:
            self._random = np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        self._move_to(self._turns.start)

    def _move_to(self, position: Position) -> None:
        self._position = self._turns.after_luck(position, self._random)
        if self.render_mode == "human":
            self.render()

    def _observe(self, agent: str, *, may_act: bool) -> Observation:
        player, mask = self.possible_agents.index(agent), np.zeros(len(self.actions), np.int8)
        mask[list(self._position.legal[player])] = may_act
        observation = self._turns.observation(self._position, player).astype(np.int8)
        return {"observation": observation, "action_mask": mask}

    def _outcome(self) -> tuple[dict[str, float], dict[str, bool], dict[str, bool]]:
        """Each agent's reward, termination and truncation."""
        agents, position = self.possible_agents, self._position
        rewards = dict(zip(agents, position.rewards, strict=True))
        return rewards, dict.fromkeys(agents, position.terminated), dict.fromkeys(agents, position.truncated)

    def _no_infos(self) -> Infos:
        return {agent: {} for agent in self.possible_agents}


class _TurnBased(_Environment, AECEnv):  # type: ignore[misc]
    _IS_PARALLEL = False

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._restart(seed)
        self.infos = self._no_infos()
        self._skip_agent_selection = None
        self._hand_on()

    def observe(self, agent: str) -> Observation:
        return self._observe(agent, may_act=self.possible_agents.index(agent) in self._position.waiting)

    def step(self, action: int) -> None:
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            self._was_dead_step(action)
        else:
            self._move_to(self._turns.after_actions(self._position, [action]))
            self._hand_on()

    def _hand_on(self) -> None:
        self.rewards, self.terminations, self.truncations = self._outcome()
        self._cumulative_rewards = dict(self.rewards)  # only the last step has any
        self.agent_selection: str = self.possible_agents[min(self._position.waiting, default=0)]


class _Parallel(_Environment, ParallelEnv):  # type: ignore[misc]
    _IS_PARALLEL = True

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], Infos]:
        self._restart(seed)
        return self._observations(), self._no_infos()

    def step(
        self, actions: dict[str, int]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        played = self._in_order(actions)
        offenders = [
            agent
            for agent, action, legal in zip(self.agents, played, self._position.legal, strict=True)
            if action not in legal
        ]
        if offenders:
            EnvLogger.warn_on_illegal_move()
        else:
            self._move_to(self._turns.after_actions(self._position, played))
        rewards, terminations, truncations = self._outcome()
        if offenders:
            rewards |= dict.fromkeys(offenders, _ILLEGAL_REWARD)
            # Both, as the wrapper of `env` has it.
            terminations, truncations = dict.fromkeys(self.agents, True), dict.fromkeys(self.agents, True)
        if offenders or self._position.is_over:
            self.agents = []
        return self._observations(), rewards, terminations, truncations, self._no_infos()

    def _in_order(self, actions: dict[str, int]) -> list[int]:
        if not self.agents:
            raise ArgumentError("no game is under way; call reset()")
        if not isinstance(actions, dict) or set(actions) != set(self.agents):
            raise ArgumentError(f"give a dict with one action for each of {', '.join(self.agents)}")
        for agent, action in actions.items():
            number = np.asarray(action)[()]  # frameworks pass arrays of no dimensions
            if not isinstance(number, numbers.Integral) or not 0 <= int(number) < len(self.actions):
                raise ArgumentError(
                    f"{agent}: {action!r} is no action; they are 0 to {len(self.actions) - 1}"
                )
        return [int(actions[agent]) for agent in self.agents]

    def _observations(self) -> dict[str, Observation]:
        return {agent: self._observe(agent, may_act=bool(self.agents)) for agent in self.possible_agents}


def _flags(*shape: int) -> spaces.Box:
    return spaces.Box(0, 1, shape, np.int8)
