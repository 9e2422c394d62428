"""A table of every move in every state, filled in by Q-learning."""
