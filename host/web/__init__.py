"""The page that `propnet web` serves, and the matches behind it."""
