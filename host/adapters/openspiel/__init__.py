"""Any game as a registered OpenSpiel game: `pyspiel.load_game(register("connect_four"))`."""

from host.imports import needing

with needing("openspiel", "an OpenSpiel game"):
    from host.adapters.openspiel.game import register

__all__ = ["register"]
