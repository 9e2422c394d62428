"""A game's OpenSpiel type, and its entry in OpenSpiel's registry."""

import re
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import pyspiel

from host.adapters.batched import SEVERAL, BatchedEnv
from host.adapters.encoding import NONE, Encoding, GameOrName, step_limit
from host.adapters.openspiel.observers import Observer, Recaller
from host.adapters.openspiel.state import SpielState, cancel
from host.adapters.turns import Turns
from propnet import ArgumentError, Game
from propnet.playouts import PLAYOUT_STEPS

_NOT_IN_A_NAME = re.compile(r"\W+", re.ASCII)


_GAMES = 2048


@dataclass(frozen=True)
class _Entry:
    name: str
    encoding: Encoding = field(compare=False)
    text: str
    max_steps: int
    simultaneous: bool
    zero_sum: bool
    perfect_information: bool


_entries: dict[str, _Entry] = {}


def register(
    game: GameOrName,
    *,
    name: str | None = None,
    max_steps: int = PLAYOUT_STEPS,
    simultaneous: bool | None = None,
    zero_sum: bool | None = None,
) -> str:
    """Register a game with OpenSpiel, and return its name there: by default, `gdl_` and the game's own.

    Where `simultaneous` or `zero_sum` is None, random play decides. Players who turn out to choose at once in
    a sequential game are asked in order, each blind to the others. Returns that belie `zero_sum` raise.
    """
    if name is not None and (not isinstance(name, str) or not name or _NOT_IN_A_NAME.search(name)):
        raise ArgumentError(f"an OpenSpiel name has only letters, digits and underscores, unlike {name!r}")
    max_steps, encoding = step_limit(max_steps), Encoding(game)
    found = _traits_of(encoding.game, max_steps)
    simultaneous = found.simultaneous if simultaneous is None else bool(simultaneous)
    entry = _Entry(
        name or f"gdl_{_NOT_IN_A_NAME.sub('_', encoding.game.name).strip('_')}",
        encoding,
        encoding.game.text,
        max_steps,
        simultaneous,
        found.zero_sum if zero_sum is None else bool(zero_sum),
        perfect_information=not encoding.hidden and (simultaneous or not found.simultaneous),
    )
    _enter(entry)
    return entry.name


def _enter(entry: _Entry) -> None:
    if _entries.get(entry.name) == entry:
        return
    # OpenSpiel would replace the other game, whose serialised states would then load under the wrong rules.
    if entry.name in pyspiel.registered_names():
        raise ArgumentError(f"OpenSpiel has another game, or other options, as {entry.name}; give a new name")
    # The registry drops its factories after Python has shut down. A class outlasts that; a closure crashes.
    pyspiel.register_game(_game_type(entry), type(entry.name, (_Game,), {"_entry": entry}))
    _entries[entry.name] = entry


def _game_type(entry: _Entry) -> pyspiel.GameType:
    kind, players = pyspiel.GameType, len(entry.encoding.players)
    has_chance = entry.encoding.chance is not None
    return kind(
        short_name=entry.name,
        long_name=f"{entry.encoding.game.name} (GDL)",
        dynamics=kind.Dynamics.SIMULTANEOUS if entry.simultaneous else kind.Dynamics.SEQUENTIAL,
        chance_mode=kind.ChanceMode.EXPLICIT_STOCHASTIC if has_chance else kind.ChanceMode.DETERMINISTIC,
        information=kind.Information.PERFECT_INFORMATION
        if entry.perfect_information
        else kind.Information.IMPERFECT_INFORMATION,
        utility=kind.Utility.ZERO_SUM if entry.zero_sum else kind.Utility.GENERAL_SUM,
        reward_model=kind.RewardModel.TERMINAL,
        max_num_players=players,
        min_num_players=players,
        provides_information_state_string=True,
        provides_information_state_tensor=entry.encoding.hidden,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification={},
    )


def _game_info(entry: _Entry) -> pyspiel.GameInfo:
    encoding = entry.encoding
    rewards = [-1, 1, *encoding.reward_of_goal[encoding.player_of_goal != NONE]]
    return pyspiel.GameInfo(
        num_distinct_actions=len(encoding.actions),
        max_chance_outcomes=len(encoding.outcomes),
        num_players=len(encoding.players),
        min_utility=np.nanmin(rewards),
        max_utility=np.nanmax(rewards),
        utility_sum=0.0 if entry.zero_sum else None,
        max_game_length=entry.max_steps * (1 if entry.simultaneous else len(encoding.players)),
    )


class _Game(pyspiel.Game):  # type: ignore[misc]
    """Each registered game is a subclass, with its own entry."""

    _entry: ClassVar[_Entry]

    def __init__(self, params: dict[str, Any]) -> None:
        entry, encoding = self._entry, self._entry.encoding
        super().__init__(_game_type(entry), _game_info(entry), params)
        self._turns = Turns(encoding, entry.max_steps, asks_everyone=entry.simultaneous)
        self.players, self.actions, self.features = encoding.players, encoding.actions, encoding.features

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._entry,)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def new_initial_state(self) -> SpielState:
        return SpielState(
            self, self._turns, simultaneous=self._entry.simultaneous, zero_sum=self._entry.zero_sum
        )

    def max_chance_nodes_in_history(self) -> int:
        return 0 if self._entry.encoding.chance is None else self._entry.max_steps

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Observer | Recaller | None:
        """None for a kind that GDL cannot give: it does not say which percepts are public."""
        if isinstance(iig_obs_type, dict):  # C++ leaves out a type that it was not given
            iig_obs_type, params = None, iig_obs_type
        if params:
            raise ArgumentError(f"an observer of a GDL game takes no parameters, but was given {params}")
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        is_own = kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        if not kind.public_info or not (is_own or self._entry.perfect_information):
            return None
        return Recaller(self._turns) if kind.perfect_recall else Observer(self._turns)


def _restore(entry: _Entry) -> pyspiel.Game:
    _enter(entry)
    return pyspiel.load_game(entry.name)


@dataclass(frozen=True)
class _Traits:
    """What random play shows of a game's type. OpenSpiel wants that declared, and GDL does not state it."""

    simultaneous: bool  # several players had a choice at once
    zero_sum: bool  # there are several players, games ended, and their rewards always cancelled


def _traits_of(game: Game, max_steps: int) -> _Traits:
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
    return _Traits(simultaneous, zero_sum and scored)
