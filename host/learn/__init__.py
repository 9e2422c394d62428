"""Learning from self-play, and the file that keeps what was learnt."""

METHODS = {
    "q": "tabular Q-learning",
    "ntuple": "an n-tuple network, by TD(lambda)",
    "network": "the value network of mcts, by TD(lambda)",
}

DEFAULT_SECONDS = 60
