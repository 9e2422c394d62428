"""Any game as a registered OpenSpiel game: `pyspiel.load_game(register("connect_four"))`."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from host.adapters.batched import SEVERAL, BatchedEnv
from host.adapters.encoding import NONE, Encoding, GameOrName, Observed, step_limit
from host.adapters.turns import PastStep, Position, Turns
from host.imports import needing
from propnet import ArgumentError, Game, IllegalMoveError, RuleError
from propnet.playouts import PLAYOUT_STEPS

with needing("openspiel", "an OpenSpiel game"):
    import pyspiel

__all__ = ["register"]

_NOT_IN_A_NAME = re.compile(r"\W+", re.ASCII)


_CHANCE, _SIMULTANEOUS, _TERMINAL = (
    int(each) for each in (pyspiel.PlayerId.CHANCE, pyspiel.PlayerId.SIMULTANEOUS, pyspiel.PlayerId.TERMINAL)
)
_ROUNDING = 5e-7  # rewards may be float32, and goals have up to six digits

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
    observation: Observed = "fluents"


_entries: dict[str, _Entry] = {}


def register(
    game: GameOrName,
    *,
    name: str | None = None,
    max_steps: int = PLAYOUT_STEPS,
    simultaneous: bool | None = None,
    zero_sum: bool | None = None,
    observation: Observed = "fluents",
) -> str:
    """Register a game with OpenSpiel, and return its name there: by default, `gdl_` and the game's own.

    Where `simultaneous` or `zero_sum` is None, random play decides. Players who turn out to choose at once in
    a sequential game are asked in order, each blind to the others. Returns that belie `zero_sum` raise.
    """
    if name is not None and (not isinstance(name, str) or not name or _NOT_IN_A_NAME.search(name)):
        raise ArgumentError(f"an OpenSpiel name has only letters, digits and underscores, unlike {name!r}")
    max_steps, encoding = step_limit(max_steps), Encoding(game, observation)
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
        observation=observation,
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


class Observer:
    """The fluents; or, where information is hidden, the player's own percepts and moves."""

    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self.tensor = np.zeros(math.prod(turns.encoding.shape), np.float32)
        self.dict = {"observation": self.tensor.reshape(turns.encoding.shape)}

    def set_from(self, state: "SpielState", player: int) -> None:
        self.tensor[:] = self._turns.observation(state.position, player).ravel()

    def string_from(self, state: "SpielState", player: int) -> str:
        if not self._turns.encoding.hidden:
            return self._turns.fluents(state.position)
        flags = self._turns.observation(state.position, player)
        return " ".join(itertools.compress(self._turns.encoding.features, flags))


class Recaller:
    """The information state: all that the player has been told, a line or row for each step.

    Only a game that hides information has the tensor. In the others, the observation is the whole state.
    """

    def __init__(self, turns: Turns) -> None:
        self._encoding = encoding = turns.encoding
        self.tensor: NDArray[np.float32] | None = None
        self.dict: dict[str, NDArray[np.float32]] = {}
        if encoding.hidden:
            players, self._width = len(encoding.players), len(encoding.percepts) + len(encoding.actions)
            self.tensor = np.zeros(players + turns.max_steps * self._width, np.float32)
            self.dict = {
                "player": self.tensor[:players],
                "steps": self.tensor[players:].reshape(-1, self._width),
            }

    def set_from(self, state: "SpielState", player: int) -> None:
        if self.tensor is None:
            return
        self.tensor[:] = 0
        self.dict["player"][player] = 1
        steps, position = self.dict["steps"], state.position
        for row, step in zip(steps, position.past, strict=False):
            row[:] = step.memories[player, : self._width]
        for action in _own_choice(position, player):
            steps[len(position.past), len(self._encoding.percepts) + action] = 1

    def string_from(self, state: "SpielState", player: int) -> str:
        told = (self._told(step, player) for step in state.position.past)
        chosen = (f"chose {self._encoding.actions[each]}" for each in _own_choice(state.position, player))
        return "\n".join([self._encoding.players[player], *told, *chosen])

    def _told(self, step: PastStep, player: int) -> str:
        encoding = self._encoding
        if not encoding.hidden:
            return " ".join(encoding.packed.moves[move] for move in step.moves)
        percepts = itertools.compress(encoding.percepts, step.memories[player])
        return " ".join([encoding.packed.moves[step.moves[encoding.seats[player]]], "sees", *percepts])


def _own_choice(position: Position, player: int) -> list[int]:
    """The action, if any, that the player has chosen for a step that has not happened yet."""
    return [action for chooser, action in position.chosen if chooser == player]


class SpielState(pyspiel.State):  # type: ignore[misc]
    """OpenSpiel clones and serialises a state's `__dict__`, so what belongs to the game is kept in slots."""

    __slots__ = ("__dict__", "_is_simultaneous", "_is_zero_sum", "_turns")

    def __init__(self, game: pyspiel.Game, turns: Turns, *, simultaneous: bool, zero_sum: bool) -> None:
        super().__init__(game)
        self._turns, self._is_simultaneous, self._is_zero_sum = turns, simultaneous, zero_sum
        self.position: Position = turns.start

    def __str__(self) -> str:
        encoding = self._turns.encoding
        chosen = (
            f"{encoding.players[who]} chose {encoding.actions[what]}" for who, what in self.position.chosen
        )
        return "\n".join([self._turns.fluents(self.position), *chosen])

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_state, (self.get_game(), self.serialize())

    def __deepcopy__(self, memo: object) -> pyspiel.State:
        return self.clone()

    def current_player(self) -> int:
        if self.position.waiting:
            return _SIMULTANEOUS if self._is_simultaneous else self.position.waiting[0]
        return _TERMINAL if self.position.is_over else _CHANCE

    def is_terminal(self) -> bool:
        return self.position.is_over

    def returns(self) -> list[float]:
        if self._is_zero_sum and self.position.terminated and not _cancel(self.position.rewards):
            raise RuleError(
                f"{self._turns.encoding.game.name} is registered as zero-sum, but has ended with the returns "
                f"{self.position.rewards} in the state {self}; register it with zero_sum=False"
            )
        return list(self.position.rewards)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [(outcome, 1 / len(self.position.outcomes)) for outcome in self.position.outcomes]

    def _legal_actions(self, player: int) -> Sequence[int]:
        if player == _SIMULTANEOUS:
            return range(math.prod(map(len, self.position.legal)))
        return self.position.legal[player]

    def _apply_action(self, action: int) -> None:
        player = self.current_player()
        if player == _TERMINAL:
            raise IllegalMoveError(f"{self._turns.encoding.game.name}: the game is over")
        if player == _CHANCE:
            self.position = self._turns.after_outcome(self.position, action)
        else:
            actions = self._unflattened(action) if player == _SIMULTANEOUS else [action]
            self.position = self._turns.after_actions(self.position, actions)

    def _apply_actions(self, actions: list[int]) -> None:
        if self.current_player() != _SIMULTANEOUS or len(actions) != len(self.position.legal):
            raise ArgumentError("apply_actions takes one action for each player, at a simultaneous node")
        self.position = self._turns.after_actions(self.position, actions)

    def _action_to_string(self, player: int, action: int) -> str:
        encoding = self._turns.encoding
        if player == _SIMULTANEOUS:
            return " ".join(encoding.actions[each] for each in self._unflattened(action))
        terms = encoding.outcomes if player == _CHANCE else encoding.actions
        return terms[action] if 0 <= action < len(terms) else f"<no action {action}>"

    def _unflattened(self, joint: int) -> list[int]:
        """OpenSpiel numbers joint actions with a digit for each player, the first player's lowest."""
        if joint not in self._legal_actions(_SIMULTANEOUS):
            raise IllegalMoveError(f"{self._turns.encoding.game.name}: there is no joint action {joint} here")
        actions = []
        for legal in self.position.legal:
            joint, digit = divmod(joint, len(legal))
            actions.append(legal[digit])
        return actions


def _restore_state(game: pyspiel.Game, serialized: str) -> pyspiel.State:
    return game.deserialize_state(serialized)


def _cancel(rewards: ArrayLike) -> bool:
    """Whether the players' rewards, along the last axis, all add up to zero."""
    return bool((np.abs(np.sum(rewards, axis=-1)) < _ROUNDING).all())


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
        zero_sum &= _cancel(now.rewards)
    return _Traits(simultaneous, zero_sum and scored)
