"""What both kinds of weights can say."""

from collections.abc import Sequence
from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from host.scoring import Scale
from propnet.batch.moves import LegalMoves
from propnet.batch.states import Batch
from propnet.gdl.kif import normal_form
from propnet.support.bits import Flags, Numbers, Words

Values = NDArray[np.float64]

ABSENT = -1


class Model(Protocol):
    """Values are expected goals: the middle of `scale` where nothing is learnt. Rows are live states."""

    batch: Batch
    scale: Scale

    def values(self, rows: Words) -> Values:
        """For each state and role."""

    def move_values(
        self, rows: Words, choices: LegalMoves, wanted: Flags, generator: np.random.Generator
    ) -> Values:
        """For each arm. Only those of a state and role that is `wanted`, and has a choice, mean anything."""

    def stored(self) -> msgspec.Struct: ...


def places(stored: Sequence[str], fluents: Sequence[str]) -> Numbers:
    """Where each stored fluent is among the game's. A grounder may order them otherwise, or prune some."""
    numbers = {normal_form(fluent): number for number, fluent in enumerate(fluents)}
    return np.array([numbers.get(fluent, ABSENT) for fluent in stored], np.int64)
