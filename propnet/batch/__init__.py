"""Many states at a time, as arrays. Search, learning and the checks build on it; it is not a stable API."""
