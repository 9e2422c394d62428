"""The reasoners behind a `Game`, and the choice among them."""
