"""A study's results, for people to read."""
