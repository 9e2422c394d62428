"""What a game probably looks like, guessed from its fluents."""
