"""A value network with one hidden layer, whose sums are updated by the few fluents that a move changes.

Its inputs are the features of `LookaheadRows`. A hidden unit is the square of its sum, clipped to run from 0
to 1. Each turn has an output of its own for each role, which is that role's reward, from 0 to 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from host.learn.units import UNITS, Layer, each, read, total, where_below, write
from propnet.circuit.features import Features
from propnet.support.bits import Numbers, Words
from propnet.support.loops import compiled_no_alloc, inlined_no_alloc, lowest_bit

Floats = NDArray[np.float32]

_FIRST_SPREAD, _FIRST_BIAS, _FIRST_OUTPUT = 0.02, 0.15, 0.3
_FIRST_GRADIENTS = 10


class Network(NamedTuple):
    inputs: Floats  # a row of weights for each feature, and then the units' biases
    outputs: Floats  # a row for each turn and role...
    biases: Floats  # ...and a number
    gradients: Floats  # for each row of `inputs`, the sum of the squares of those that it has had
    positions: Numbers  # one number: how many it has learnt from
    turn_mask: np.uint64  # the features that tell the turn


def aligned_layers(count: int) -> Floats:
    numbers = np.zeros((count + 1) * UNITS, np.float32)
    start = -numbers.ctypes.data % 64 // 4
    return numbers[start : start + count * UNITS].reshape(count, UNITS)


def blank(features: int, turn_bits: int, roles: int) -> Network:
    heads = roles << turn_bits
    return Network(
        *(aligned_layers(features + 1), aligned_layers(heads), np.zeros(heads, np.float32)),
        *(np.zeros(features + 1, np.float32), np.zeros(1, np.int64), np.uint64((1 << turn_bits) - 1)),
    )


def untrained(features: Features, roles: int, generator: np.random.Generator) -> Network:
    network = blank(len(features), features.turn_bits, roles)
    network.inputs[:] = generator.normal(0, _FIRST_SPREAD, network.inputs.shape)
    network.inputs[-1] += _FIRST_BIAS
    # Roles that follow each other start as rivals.
    signs = np.where(np.arange(roles) % 2, -1, 1)[:, None] * generator.choice([-1, 1], UNITS)
    network.outputs[:] = np.tile(_FIRST_OUTPUT * signs, (1 << features.turn_bits, 1))
    return network


@inlined_no_alloc
def clipped(sums: Layer) -> Layer:
    raised = where_below(each(0), sums, sums, each(0))
    return where_below(raised, each(1), raised, each(1))


@inlined_no_alloc
def reward(network: Network, hidden: Layer, head: int) -> np.float32:
    """The curve is a sigmoid that needs no exponential."""
    x = total(hidden * read(network.outputs, head)) + network.biases[head]
    return np.float32(np.float32(0.5) + np.float32(0.5) * x / np.sqrt(np.float32(4) + x * x))


@inlined_no_alloc
def _sums(network: Network, features: Words, index: int) -> Layer:
    sums = read(network.inputs, len(network.inputs) - 1)
    for word in range(features.shape[1]):
        bits = features[index, word]
        while bits:
            sums += read(network.inputs, 64 * word + lowest_bit(bits))
            bits &= bits - np.uint64(1)
    return sums


@inlined_no_alloc
def _turn(network: Network, features: Words, index: int) -> int:
    return int(np.int64(features[index, 0] & network.turn_mask))


@compiled_no_alloc
def predict(network: Network, features: Words, rewards: Floats) -> None:
    for index in range(len(features)):
        units, first = (
            clipped(_sums(network, features, index)),
            _turn(network, features, index) * rewards.shape[1],
        )
        for role in range(rewards.shape[1]):
            rewards[index, role] = reward(network, units * units, first + role)


@compiled_no_alloc
def fit(
    network: Network, features: Words, targets: Floats, order: Numbers, rate: float, output_rate: float
) -> None:
    """One step of gradient descent for each state of `order`."""
    for index in order:
        units, first = (
            clipped(_sums(network, features, index)),
            _turn(network, features, index) * targets.shape[1],
        )
        hidden, slopes = units * units, each(0)
        for role in range(targets.shape[1]):
            error = targets[index, role] - reward(network, hidden, first + role)
            weights = read(network.outputs, first + role)
            slopes += weights * each(error)
            write(network.outputs, first + role, weights + hidden * each(output_rate * error))
            network.biases[first + role] += output_rate * error
        slopes = where_below(units, each(1), slopes * units, each(0))
        size = total(slopes * slopes)
        _step(network, len(network.inputs) - 1, slopes, size, rate)
        for word in range(features.shape[1]):
            bits = features[index, word]
            while bits:
                _step(network, 64 * word + lowest_bit(bits), slopes, size, rate)
                bits &= bits - np.uint64(1)


@inlined_no_alloc
def _step(network: Network, row: int, slopes: Layer, size: np.float32, rate: float) -> None:
    """As in AdaGrad, but by rows: a rare feature learns in a few large steps, while common ones settle."""
    network.gradients[row] += size
    step = np.float32(rate) / np.sqrt(np.sqrt(network.gradients[row] + np.float32(_FIRST_GRADIENTS)))
    write(network.inputs, row, read(network.inputs, row) + slopes * each(step))
