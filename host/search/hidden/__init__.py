"""Search by a player that is told only part of what happens."""
