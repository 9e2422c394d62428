"""The textbook players, on `Game`'s single steps: flat Monte Carlo, and the minimax family."""
