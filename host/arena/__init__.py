"""`propnet arena`: many matches between players, stored as they end, and who is stronger."""
