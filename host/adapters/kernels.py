"""The batched environment's loops over games. `legal` holds each game's legal moves, as words."""

import numpy as np
from numpy.typing import NDArray

from propnet.support.bits import Flags, Numbers, Words
from propnet.support.loops import compiled, lowest_bit

SEVERAL = -1
NO_GAME = -1


@compiled
def read_legal(
    legal: Words,
    seat_of: Numbers,
    place_of: Numbers,
    masks: Flags,
    counts: Numbers,
    last_moves: Numbers,
) -> None:
    """Fill in each game's flat mask, and each seat's number of moves and its last. All start as zeros."""
    for game in range(len(legal)):
        for word in range(legal.shape[1]):
            bits = legal[game, word]
            while bits:
                move = np.uint64(64 * word + lowest_bit(bits))
                seat = np.uint64(seat_of[move])
                counts[game, seat] += 1
                last_moves[game, seat] = move
                if place_of[move] >= 0:
                    masks[game, place_of[move]] = True
                bits &= bits - np.uint64(1)


@compiled
def find_movers(
    counts: Numbers, last_moves: Numbers, seats: Numbers, is_noop: Flags, movers: Numbers
) -> None:
    """The player with a choice; failing that, the first whose move is not `noop`; failing that, the first."""
    for game in range(len(counts)):
        choosers = chooser = forced = 0
        for player in range(len(seats) - 1, -1, -1):
            has_choice = counts[game, seats[player]] > 1
            choosers += has_choice
            chooser = player if has_choice else chooser
            forced = forced if is_noop[last_moves[game, seats[player]]] else player
        movers[game] = forced if choosers == 0 else chooser if choosers == 1 else SEVERAL


@compiled
def place_actions(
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
    return NO_GAME, 0


@compiled
def nth_moves(legal: Words, first: int, ranks: Numbers, moves: Numbers) -> None:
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
def mark_moves(moves: Numbers, does: Words) -> None:
    for game in range(len(moves)):
        for seat in range(moves.shape[1]):
            does[game, moves[game, seat] >> 6] |= np.uint64(1) << np.uint64(moves[game, seat] & 63)


@compiled
def score(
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
def overwrite(games: Numbers, row: Words, rows: Words) -> None:
    """`rows[games] = row`, which NumPy does several times more slowly."""
    for game in games:
        for word in range(len(row)):
            rows[game, word] = row[word]
