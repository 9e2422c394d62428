"""TD(lambda) for a `Network`, on games that go on side by side and start again as they end."""

import numpy as np

from host.learn.lookahead import Lookahead, Outlook
from host.learn.network import Floats, Network, fit, predict
from propnet.batch.moves import SEVERAL, LegalMoves
from propnet.batch.packed import PackedNet
from propnet.support.bits import Flags, Numbers
from propnet.support.loops import compiled


class SelfPlay:
    def __init__(
        self, packed: PackedNet, lookahead: Lookahead, network: Network, chance: int, depth_limit: int,
        generator: np.random.Generator, P
    ) -> None:
        self.P = P
        self._packed, self._lookahead, self.network = packed, lookahead, network
        self._chance, self._depth_limit, self._generator = chance, depth_limit, generator
        self.games = self.positions = 0
        games, window, roles = P["G"], P["T"], packed.role_count
        self._start = packed.start
        self._start_legal = packed.view(self._start).legal
        self._rows, self._legal = self._start.repeat(games, axis=0), self._start_legal.repeat(games, axis=0)
        self._depths, self._openings = np.zeros((2, games), np.int64)
        self._game_length = 0.0
        self._seen = np.zeros((window, *lookahead.features(self._rows).shape), np.uint64)
        self._best, self._played = np.zeros((2, window, games, roles), np.float32)
        self._goes_on = np.zeros((window, games), np.bool_)
        self._raw = np.zeros((window, *self._rows.shape), np.uint64)
        self._filled = 0
        self.loss=0

    def warm(self):
        packed, P, rng = self._packed, self.P, self._generator
        rows = self._rows
        rows = packed.advance(rows, packed.legal_moves(self._legal).at_random(rng))
        view = packed.view(rows)
        self._rows, self._legal = rows, view.legal
        self._depths += 1
        ended = np.flatnonzero(view.terminal | (rng.random(len(rows)) < .01))
        rows[ended], self._legal[ended], self._depths[ended] = self._start, self._start_legal, 0
        r = packed.playouts(rows, P["k"], seed=self.positions)
        self.positions += len(rows)
        self.loss = fit(self.network, self._lookahead.features(rows), ((r.goal_sums + 50 * r.cut[:, None]) / P["k"] / 100).astype(np.float32), np.arange(len(rows)), P["rate"], P["orate"] / (1 + self.positions / 1e6) ** P["od"], P["mem"]) / len(rows)

    def step(self) -> None:
        packed, rows, at, P = self._packed, self._rows, self._filled, self.P
        legal = packed.legal_moves(self._legal)
        self._seen[at] = self._lookahead.features(rows)
        self._raw[at] = rows
        outlook = self._lookahead(self.network, rows, self._seen[at], legal)
        moves = np.empty_like(legal.counts)
        predict(self.network, self._seen[at], self._best[at]) if (outlook.movers == SEVERAL).any() else None
        temperatures = np.where(self._depths < self._openings, P["hot"], P["temp"])
        if P["eps"]:
            temperatures[self._generator.random(len(rows)) < P["eps"]] = P["et"]
        _choose(
            outlook, legal.moves, legal.first, legal.counts, self._chance, temperatures, self._generator.random(moves.shape),
            moves, self._best[at], self._played[at], self._goes_on[at],
        )
        rows = packed.advance(rows, moves)
        view = packed.view(rows)
        self._depths += 1
        self._rows, self._legal = rows, view.legal
        ended = np.flatnonzero(view.terminal | (self._depths >= self._depth_limit) | ~self._goes_on[at])
        if len(ended):
            self._goes_on[at, ended] = False
            self.games += len(ended)
            self._game_length += (self._depths[ended].sum() - len(ended) * self._game_length) / min(self.games, 4096)
            self._openings[ended] = P["open"] * self._game_length * self._generator.random(len(ended)) ** 2
            rows[ended], self._legal[ended], self._depths[ended] = self._start, self._start_legal, 0
        self._filled += 1
        if self._filled == len(self._seen):
            self._filled = 0
            _returns(self._best, self._played, self._goes_on, P["lam"])
            if P["mu"]:
                r = packed.playouts(self._raw.reshape(-1, rows.shape[1]), P["k"], seed=self.positions)
                self._best += P["mu"] * (((r.goal_sums + 50 * r.cut[:, None]) / P["k"] / 100).reshape(self._best.shape) - self._best)
            order = self._generator.permutation(self._goes_on.size)
            self.positions += len(order)
            orate = P["orate"] / (1 + self.positions / 1e6) ** P["od"]
            self.loss = fit(self.network, self._seen.reshape(len(order), -1), self._best.reshape(len(order), -1), order, P["rate"], orate, P["mem"]) / len(order)
            if self.positions==len(order): self.avg=self.network._replace(**{k:getattr(self.network,k).copy() for k in ("inputs","outputs","biases")})
            a=min(1,P["ema"]*len(order)/self.positions) if P["ema"] else 1
            for m,n in zip(self.avg[:3],self.network[:3]): m+=a*(n-m)


@compiled
def _choose(
    outlook: Outlook, moves: Numbers, first: Numbers, counts: Numbers, chance: int, temperatures, lots,
    chosen: Numbers, best: Floats, played: Floats, goes_on: Flags,
) -> None:
    rewards = outlook.rewards
    for game in range(len(counts)):
        mover = outlook.movers[game]
        for role in range(counts.shape[1]):
            chosen[game, role] = moves[first[game, role] + int(lots[game, role] * counts[game, role])]
            played[game, role] = best[game, role]
        goes_on[game] = True
        if mover == SEVERAL:
            continue
        start, count = first[game, mover], counts[game, mover]
        if mover == chance:
            for role in range(counts.shape[1]):
                best[game, role] = rewards[start : start + count, role].mean()
            arm = start + int(lots[game, mover] * count)
        else:
            top = arm = start
            noise, most = np.uint64(lots[game, mover] * 2**53), -np.inf
            for other in range(start, start + count):
                top = other if rewards[other, mover] > rewards[top, mover] else top
                noise = noise * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                lot = np.float32(noise >> np.uint64(40)) / np.float32(1 << 24)
                score = rewards[other, mover] + temperatures[game] * lot * lot * lot * lot * (outlook.lengths[other] < 0)
                if score > most:
                    arm, most = other, score
            for role in range(counts.shape[1]):
                best[game, role] = rewards[top, role]
        chosen[game, mover], goes_on[game] = moves[arm], outlook.lengths[arm] < 0
        for role in range(counts.shape[1]):
            played[game, role] = rewards[arm, role]


@compiled
def _returns(best: Floats, played: Floats, goes_on: Flags, lam: float) -> None:
    for step in range(len(best) - 2, -1, -1):
        for game in range(best.shape[1]):
            for role in range(best.shape[2] * goes_on[step, game]):
                surprise = best[step + 1, game, role] - played[step, game, role]
                best[step, game, role] = min(max(best[step, game, role] + lam * surprise, 0), 1)
