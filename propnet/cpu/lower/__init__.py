"""From circuits to programs and tables. This runs in the build's process, and needs no numba."""
