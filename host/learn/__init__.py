"""Learning from self-play, and the file that keeps what was learnt."""
