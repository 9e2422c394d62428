"""What the command line must know of training before numba is loaded."""

METHODS = {"q": "tabular Q-learning", "ntuple": "an n-tuple network, by TD(lambda)"}
DEFAULT_SECONDS = 60
