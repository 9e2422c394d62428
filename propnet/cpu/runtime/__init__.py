"""The compiled loops that run bit-sliced programs."""
