"""A player that grows a tree for each move."""

from threading import Event

from host.search.budget import Budget
from host.search.clock import Clock
from host.search.mcts import Search
from host.search.player import Decision
from host.search.source import PlayoutSource
from host.search.timed_player import TimedPlayer
from propnet import Game, State
from propnet.reasoner import DEPTH_LIMIT

_PONDERING = Budget(seconds=1e9)


class MctsPlayer(TimedPlayer):
    def __init__(
        self,
        game: Game,
        budget: Budget | None = None,
        source: PlayoutSource | None = None,
        *,
        seed: int | None = None,
        depth_limit: int = DEPTH_LIMIT,
    ) -> None:
        self._playouts = budget.playouts if budget else None
        super().__init__(game, budget.seconds if budget else None, has_other_limit=bool(self._playouts))
        self._mcts = Search(game, source, seed=seed, depth_limit=depth_limit)

    def ponder(self, state: State, role: str, stop: Event) -> None:
        if not (stop.is_set() or self._game.is_terminal(state)):
            self._mcts.run(state, _PONDERING, stop)
        stop.wait()

    def _search(self, state: State, role: str, clock: Clock) -> Decision:
        analysis = self._mcts.run(state, Budget(seconds=clock.seconds, playouts=self._playouts), clock.stop)
        return Decision(analysis.moves[role][0].move, analysis)
