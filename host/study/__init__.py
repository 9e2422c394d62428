"""What a game's designer wants to know of it, measured by playing it. The stable face is `propnet study`."""
