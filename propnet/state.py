"""A position of a game."""

from collections.abc import Callable, Hashable
from typing import Any

# On a propnet, a state has *facts*: its bits, its hash, whether it is terminal, then each role's legal moves.
Facts = tuple[Any, ...]
BITS, HASH, IS_TERMINAL, FIRST_LEGAL = range(4)
HASH_MASK = 2**60 - 1


class Origin:
    """What the states of one `Game` share. It must not keep that game, or its build, alive."""

    # Those of its `Stepper`, from the time when a state first has facts.
    step: Callable[[bytes, tuple[str, ...]], Facts]
    goals: Callable[[bytes], tuple[int, ...]]
    spell: Callable[[bytes], tuple[str, ...]]
    draw: Callable[["State"], dict[str, str]] | None = None  # by media type


class State:
    """Immutable, hashable and picklable. It is good for any `Game` of the same rules, on any engine."""

    __slots__ = ("_facts", "_origin", "_text")

    def __init__(
        self, fluents: frozenset[str] | None, origin: Origin | None = None, facts: Facts = ()
    ) -> None:
        self._text, self._origin, self._facts = fluents, origin, facts

    @property
    def _fluents(self) -> frozenset[str]:
        if self._text is None:
            assert self._origin
            self._text = frozenset(self._origin.spell(self._facts[BITS]))
        return self._text

    def __hash__(self) -> int:
        """The sum of the fluents' hashes, which bits and text can both give."""
        return self._facts[HASH] if self._facts else sum(map(hash, self._fluents)) & HASH_MASK

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, State):
            return NotImplemented
        if self._origin is other._origin and self._facts and other._facts:
            return bool(self._facts[BITS] == other._facts[BITS])
        return self._fluents == other._fluents

    def __getstate__(self) -> list[frozenset[str]]:
        return [self._fluents]

    def __setstate__(self, pickled: list[frozenset[str]]) -> None:
        (self._text,), self._origin, self._facts = pickled, None, ()

    def __copy__(self) -> "State":
        return self

    def __deepcopy__(self, memo: object) -> "State":
        return self

    def __repr__(self) -> str:
        return f"<State {' '.join(sorted(self._fluents))}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str] | None:
        """How IPython and Jupyter ask for a picture."""
        return self._origin.draw(self) if self._origin and self._origin.draw else None


def key_of(state: State) -> Hashable:
    """For a table of one game's states: smaller and quicker than the state. One state may have two keys."""
    return state._facts[BITS] if state._facts else state
