"""Planning in games of one player."""
