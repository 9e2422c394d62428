"""Which roles are players, and which one moves by chance."""

from collections.abc import Sequence
from typing import Protocol


class HasRoles(Protocol):
    @property
    def roles(self) -> Sequence[str]: ...


def chance_seat(game: HasRoles) -> int | None:
    """The place of the role named `random`, unless it is the only one, and so the player."""
    names = [role.lower() for role in game.roles]
    return names.index("random") if "random" in names and len(names) > 1 else None


def player_seats(game: HasRoles) -> list[int]:
    return [seat for seat in range(len(game.roles)) if seat != chance_seat(game)]


def player_roles(game: HasRoles) -> tuple[str, ...]:
    return tuple(game.roles[seat] for seat in player_seats(game))
