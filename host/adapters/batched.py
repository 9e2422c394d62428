"""Thousands of games stepped in one call, as NumPy arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from host.adapters.encoding import NONE, Encoding, GameOrName, Observed, checked_seed, step_limit
from propnet import ArgumentError, Error, IllegalMoveError
from propnet.batch.api import States
from propnet.batch.moves import SEVERAL, find_movers, mark_moves, read_legal
from propnet.errors import whole_number
from propnet.playouts import PLAYOUT_STEPS
from propnet.support.bits import Flags, Numbers, Words
from propnet.support.faults import listed
from propnet.support.loops import compiled, lowest_bit

__all__ = ["SEVERAL", "BatchedEnv", "TimeStep"]

_MOST_GAMES, _LARGE = 2**24, 4096


@dataclass(frozen=True)
class TimeStep:
    """A game that has just ended is already restarted: the first three fields show the new one."""

    observations: Flags  # for each game, player and feature; read-only
    legal: Flags  # for each game, player and action
    mover: Numbers  # for each game: the player whose turn it is, or SEVERAL
    rewards: NDArray[np.float32]  # for each game and player
    terminated: Flags  # for each game
    truncated: Flags
    final_observations: Flags  # the last of each game that has just ended, in the order of the games


@dataclass(frozen=True)
class _Games:
    rows: Words
    memories: Flags
    steps: Numbers
    legal: Words
    counts: Numbers  # of legal moves, for each game and seat
    last_moves: Numbers  # the last of those, which is the move of a seat that has no choice
    movers: Numbers


class BatchedEnv:
    """`size` games at once. A step plays one joint move in each, and draws the moves of `random` itself.

    A game is truncated after `max_steps` steps. A step that raises an error changes no game.
    """

    def __init__(
        self,
        game: GameOrName,
        size: int,
        *,
        max_steps: int = PLAYOUT_STEPS,
        observation: Observed = "fluents",
    ) -> None:
        self.size, self.max_steps = whole_number("size", size, 1, _MOST_GAMES), step_limit(max_steps)
        self._encoding = encoding = Encoding(game, observation, "auto" if size >= _LARGE else "interpreter")
        if size >= _LARGE:
            _ = encoding.game.batch  # which starts on the machine code
        self.players, self.actions, self.features = encoding.players, encoding.actions, encoding.features
        offsets = encoding.packed.move_offsets
        self._seat_of = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        is_action = encoding.action_of != NONE
        self._place_of = np.where(
            is_action, encoding.player_of * len(self.actions) + encoding.action_of, NONE
        )
        self._is_noop = is_action & (encoding.action_of == encoding.noop)
        self._every_player = np.tile(np.arange(len(self.players)), (self.size, 1))
        self._starts, self._first_legal = self._starting_from(None)
        self._random = np.random.default_rng()
        self._games: _Games | None = None

    def reset(self, *, seed: int | None = None, states: States | None = None) -> TimeStep:
        """Start every game again. A seed fixes chance and `random_actions` from here on.

        `states` has one state for all games, or one for each, to start from now and whenever that game ends.
        """
        seed = checked_seed(seed)
        self._starts, self._first_legal = rows, legal = self._starting_from(states)
        if seed is not None:
            self._random = np.random.default_rng(seed)
        memories = self._encoding.blank_memories(self.size)
        games, masks = self._arrive(rows, memories, np.zeros(self.size, np.int64), legal)
        observations = self._encoding.observations(rows, memories)
        terminated, truncated = np.zeros((2, self.size), np.bool_)
        rewards = np.zeros((self.size, len(self.players)), np.float32)
        return TimeStep(
            observations, masks, games.movers.copy(), rewards, terminated, truncated, observations[:0]
        )

    def step(self, actions: ArrayLike) -> TimeStep:
        """Play an action for each game and player; or one for each game, which is its `mover`'s."""
        encoding, packed, games = self._encoding, self._encoding.packed, self._started()
        moves = self._moves(games, np.asarray(actions))
        if encoding.chance is not None:
            moves[:, encoding.chance] = self._random_moves(games, encoding.chance)
        does = np.zeros_like(games.legal)
        mark_moves(moves, does)
        rows, steps = packed.engine.advance(games.rows, does), games.steps + 1
        memories = encoding.remembered(games.memories, games.rows, moves)
        words = packed.engine.observe(rows)
        legal, terminated = words[:, : does.shape[1]].copy(), words[:, -1] != 0
        truncated = (steps >= self.max_steps) & ~terminated

        rewards = np.zeros((self.size, len(self.players)), np.float32)
        ended = np.flatnonzero(terminated | truncated)
        if not _score(ended, words, does.shape[1], encoding.player_of_goal, encoding.reward_of_goal, rewards):
            packed.view(rows)  # raises, naming the role and the state
        final_observations = encoding.observations(rows.take(ended, 0), memories.take(ended, 0))
        _overwrite(ended, self._starts, rows)
        _overwrite(ended, self._first_legal, legal)
        memories[ended], steps[ended] = False, 0

        games, masks = self._arrive(rows, memories, steps, legal)
        observations = encoding.observations(rows, memories)
        return TimeStep(
            observations, masks, games.movers.copy(), rewards, terminated, truncated, final_observations
        )

    def random_actions(self) -> Numbers:
        """A uniformly random legal action for each game and player."""
        moves = [self._random_moves(self._started(), seat) for seat in self._encoding.seats]
        actions: Numbers = self._encoding.action_of[np.stack(moves, axis=1)]
        return actions

    def _starting_from(self, states: States | None) -> tuple[Words, Words]:
        """Each game's state, and its legal moves."""
        game = self._encoding.game
        rows = self._encoding.start if states is None else game.batch.pack(states)
        if len(rows) not in (1, self.size):
            raise ArgumentError(f"{game.name}: give one state to start from, or {self.size}, not {len(rows)}")
        if (view := game.packed.view(rows)).terminal.any():
            raise ArgumentError(
                f"{game.name}: the game is over in state {view.terminal.argmax()}, so none can start there"
            )
        return rows.repeat(self.size // len(rows), 0), view.legal.repeat(self.size // len(rows), 0)

    def _started(self) -> _Games:
        if self._games is None:
            raise ArgumentError("call reset() before the first step")
        return self._games

    def _arrive(self, rows: Words, memories: Flags, steps: Numbers, legal: Words) -> tuple[_Games, Flags]:
        """Make these the games, and give their masks."""
        masks = np.zeros((self.size, len(self.players), len(self.actions)), np.bool_)
        counts, last_moves = np.zeros((2, self.size, len(self._encoding.game.roles)), np.int64)
        flat_masks = masks.reshape(self.size, -1)
        read_legal(legal, self._seat_of, self._place_of, flat_masks, counts, last_moves)
        if counts.min() == 0:
            self._encoding.packed.view(rows)  # raises, naming the role and the state
        movers = np.empty(self.size, np.int64)
        find_movers(counts, last_moves, self._encoding.seats, self._is_noop, movers)
        self._games = _Games(rows, memories, steps, legal, counts, last_moves, movers)
        return self._games, masks

    def _moves(self, games: _Games, actions: NDArray[np.generic]) -> Numbers:
        shapes = (self.size,), (self.size, len(self.players))
        if actions.shape not in shapes or actions.dtype.kind not in "iu":
            raise ArgumentError(
                f"actions must be integers of shape {shapes[0]} or {shapes[1]}, "
                f"not {actions.dtype} of shape {actions.shape}"
            )
        players = games.movers[:, np.newaxis] if actions.ndim == 1 else self._every_player
        table, moves = np.array(actions.reshape(players.shape), np.int64, order="C"), games.last_moves.copy()
        encoding = self._encoding
        at = _place_actions(table, players, encoding.move_of, encoding.seats, games.legal, moves)
        if at[0] != _NO_GAME:
            raise self._refusal(games, at[0], players[at], table[at])
        return moves

    def _refusal(self, games: _Games, game: int, player: int, action: int) -> Error:
        place = f"{self._encoding.game.name}: in game {game},"
        if player == SEVERAL:
            return ArgumentError(f"{place} several players have a choice; give an action for each player")
        if not 0 <= action < len(self.actions):
            return ArgumentError(f"{place} {action} is no action; they are 0 to {len(self.actions) - 1}")
        legal = self._encoding.packed.observe(games.rows[game]).legal[self._encoding.seats[player]]
        return IllegalMoveError(
            f"{place} action {action}, {self.actions[action]}, is not legal for {self.players[player]}; "
            f"the legal moves are {listed(legal)}"
        )

    def _random_moves(self, games: _Games, seat: int) -> Numbers:
        ranks, moves = self._random.integers(games.counts[:, seat]), np.empty(self.size, np.int64)
        _nth_moves(games.legal, self._encoding.packed.move_offsets[seat], ranks, moves)
        return moves


_NO_GAME = -1


@compiled
def _place_actions(
    actions: Numbers, players: Numbers, move_of: Numbers, seats: Numbers, legal: Words, moves: Numbers
) -> tuple[int, int]:
    """Write each of `players`' actions into `moves`. Return the game and column of one that is not legal."""
    for game in range(len(actions)):
        for column in range(actions.shape[1]):
            action, player = actions[game, column], players[game, column]
            if player == SEVERAL or not 0 <= action < move_of.shape[1]:
                return game, column
            move = move_of[player, action]
            if move < 0 or not legal[game, move >> 6] >> np.uint64(move & 63) & np.uint64(1):
                return game, column
            moves[game, seats[player]] = move
    return _NO_GAME, 0


@compiled
def _nth_moves(legal: Words, first: int, ranks: Numbers, moves: Numbers) -> None:
    """For each game, the legal move that has `rank` others before it, counting from the move `first`."""
    for game in range(len(legal)):
        word = first >> 6
        bits = legal[game, word] >> np.uint64(first & 63) << np.uint64(first & 63)
        for _ in range(ranks[game] + 1):
            while not bits:
                word += 1
                bits = legal[game, word]
            moves[game] = 64 * word + lowest_bit(bits)
            bits &= bits - np.uint64(1)


@compiled
def _score(
    ended: Numbers,
    words: Words,
    first_goal_word: int,
    player_of_goal: Numbers,
    reward_of_goal: NDArray[np.float64],
    rewards: NDArray[np.float32],
) -> bool:
    """Fill in the rewards of the terminal games, from what the engine observed. False if a goal is amiss."""
    goals = np.zeros(rewards.shape[1], np.int64)
    for game in ended:
        if not words[game, -1]:
            continue
        for word in range(first_goal_word, words.shape[1] - 1):
            bits = words[game, word]
            while bits:
                goal = 64 * (word - first_goal_word) + lowest_bit(bits)
                if player_of_goal[goal] >= 0:
                    goals[player_of_goal[goal]] += 1
                    rewards[game, player_of_goal[goal]] = reward_of_goal[goal]
                bits &= bits - np.uint64(1)
        for player in range(len(goals)):
            if goals[player] != 1 or np.isnan(rewards[game, player]):
                return False
            goals[player] = 0
    return True


@compiled
def _overwrite(games: Numbers, starts: Words, rows: Words) -> None:
    """`rows[games] = starts[games]`, which NumPy does several times more slowly."""
    for game in games:
        for word in range(rows.shape[1]):
            rows[game, word] = starts[game, word]
