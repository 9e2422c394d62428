"""Search, players, matches and learning, on top of `propnet`. The names in `__all__` are the stable API."""

from typing import TYPE_CHECKING

from propnet.support.exports import lazily

if TYPE_CHECKING:
    from host.learn.training import Training, train
    from host.players.seating import seated
    from host.search.analysis import Analysis, MoveStatistics
    from host.search.budget import Budget
    from host.search.exact.solver import MoveValue, Solution, solve
    from host.search.match import Match, Step, play_match
    from host.search.mcts import Search
    from host.search.mcts.settings import SearchSettings
    from host.search.player import Decision, Player, View

__all__ = [  # noqa: RUF022
    # Search
    "Analysis", "Budget", "MoveStatistics", "Search", "SearchSettings",
    # Players and matches
    "Decision", "Match", "Player", "Step", "View", "play_match", "seated",
    # Solving and learning
    "MoveValue", "Solution", "Training", "solve", "train",
]  # fmt: skip

if not TYPE_CHECKING:  # or a type checker would accept any name
    __getattr__, __dir__ = lazily(
        __name__,
        {
            "learn.training": "Training train",
            "players.seating": "seated",
            "search.analysis": "Analysis MoveStatistics",
            "search.budget": "Budget",
            "search.exact.solver": "MoveValue Solution solve",
            "search.match": "Match Step play_match",
            "search.mcts": "Search",
            "search.mcts.settings": "SearchSettings",
            "search.player": "Decision Player View",
        },
    )
