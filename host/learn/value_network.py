"""A `Network` as a model that can be stored. Its features go with it, so no release need derive the same."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from host.learn.model import ABSENT, Values, next_state_values, places
from host.learn.network import Network, blank, predict
from host.learn.units import UNITS
from host.scoring import Scale
from propnet.batch.moves import LegalMoves
from propnet.batch.packed import PackedNet
from propnet.circuit.circuit import AND, FALSE, Builder
from propnet.circuit.features import TURN_BITS, Features
from propnet.cpu.lower.steps import mapping_of
from propnet.cpu.runtime.sliced import Mapper
from propnet.gdl.kif import normal_form
from propnet.support.bits import Flags, Words

_MOST_GATES, _MOST_FEATURES = 2_000_000, 65_536
_Literal = Annotated[int, Meta(ge=0)]


class StoredValueNetwork(Struct, frozen=True, tag="network", tag_field="method"):
    """Node 0 is false. The fluents come next, and then the gates. A literal is as in `Circuit`."""

    fluents: list[str]
    gates: Annotated[list[tuple[bool, list[_Literal]]], Meta(max_length=_MOST_GATES)]  # if not `and`, `xor`
    features: Annotated[list[_Literal], Meta(min_length=1, max_length=_MOST_FEATURES)]
    turn_bits: Annotated[int, Meta(ge=0, le=TURN_BITS)]
    arrays: tuple[bytes, bytes, bytes, bytes]  # the first four of `Network`
    positions: Annotated[int, Meta(ge=0, le=2**62)]
    playout_share: Annotated[float, Meta(ge=0, le=1)]


class ValueNetwork:
    def __init__(
        self, packed: PackedNet, scale: Scale, features: Features, network: Network, playout_share: float
    ) -> None:
        self.packed, self.scale, self.features = packed, scale, features
        self.network, self.playout_share = network, playout_share
        self._features_of = Mapper(mapping_of(features.circuit, ["state"], ["features"]))

    @classmethod
    def restored(cls, packed: PackedNet, scale: Scale, stored: StoredValueNetwork) -> "ValueNetwork":
        """Raises ValueError for parts that do not fit together, which the compiled loops would not notice."""
        builder = Builder()
        state = builder.input("state", len(packed.fluents))
        nodes = [
            FALSE,
            *(FALSE if at == ABSENT else state[at] for at in places(stored.fluents, packed.fluents)),
        ]

        def wires(literals: list[int]) -> list[int]:
            if max(literals, default=0) >> 1 >= len(nodes):
                raise ValueError("a gate or a feature reads a node that is not there")
            return [nodes[literal >> 1] ^ literal & 1 for literal in literals]

        for is_and, literals in stored.gates:
            if not is_and and len(literals) != 2:
                raise ValueError("an xor takes two inputs")
            nodes.append(builder.all_of(wires(literals)) if is_and else builder.xor(*wires(literals)))
        features = Features(builder.finish({"features": wires(stored.features)}), stored.turn_bits)
        if stored.turn_bits > len(features):
            raise ValueError("the turn takes more features than there are")
        network = blank(len(features), stored.turn_bits, packed.role_count)
        for array, data in zip(network[:4], stored.arrays, strict=True):
            numbers = np.frombuffer(data, "<f4")
            if numbers.size != array.size:
                raise ValueError(f"the features and {UNITS} units take another number of weights")
            if not (np.abs(numbers) < 1e12).all():
                raise ValueError("a weight is not a number, or is too large")
            array[:] = numbers.reshape(array.shape)
        if (network.gradients < 0).any():
            raise ValueError("a sum of squares is negative")
        network.positions[0] = stored.positions
        return cls(packed, scale, features, network, stored.playout_share)

    def stored(self) -> StoredValueNetwork:
        # A circuit whose one input port comes first numbers its nodes as the file does.
        circuit, (inputs, outputs, biases, gradients) = self.features.circuit, self.network[:4]
        return StoredValueNetwork(
            list(map(normal_form, self.packed.fluents)),
            [(operation == AND, list(literals)) for operation, literals in circuit.gates if literals],
            list(circuit.outputs["features"]),
            self.features.turn_bits,
            (_bytes(inputs), _bytes(outputs), _bytes(biases), _bytes(gradients)),
            int(self.network.positions[0]),
            self.playout_share,
        )

    def values(self, rows: Words) -> Values:
        rewards = np.empty((len(rows), self.packed.role_count), np.float32)
        predict(self.network, self._features_of(np.ascontiguousarray(rows)), rewards)
        return self.scale.from_unit(rewards.astype(np.float64))

    def move_values(
        self, rows: Words, choices: LegalMoves, wanted: Flags, generator: np.random.Generator
    ) -> Values:
        return next_state_values(self, rows, choices, wanted, generator)


def _bytes(array: np.ndarray) -> bytes:
    return array.astype("<f4").tobytes()
