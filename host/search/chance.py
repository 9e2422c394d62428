"""The role that moves by chance."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from propnet import Game


def chance_role(game: Game) -> str | None:
    """The role named `random`, as the sheet spells it. Each of its legal moves is equally likely."""
    return next((role for role in game.roles if role.lower() == "random"), None)


def chance_seat(game: Game) -> int | None:
    """Its place among the roles, unless it is the only one, and so the player."""
    role = chance_role(game)
    return game.roles.index(role) if role and len(game.roles) > 1 else None
