"""The exact solution of a game that is small enough to list."""
