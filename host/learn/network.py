"""A value network with one hidden layer, whose sums are updated by the few fluents that a move changes.

Its inputs are the features of `LookaheadRows`. A hidden unit is the square of its sum, clipped to run from 0
to 1. Each turn has an output of its own for each role, which is that role's reward, from 0 to 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from host.learn.units import UNITS, Layer, each, read, total, where_below, write
from propnet.cpu.lower.lookahead import LookaheadTables
from propnet.support.bits import Numbers, Words
from propnet.support.loops import compiled_no_alloc, inlined_no_alloc, lowest_bit

Floats = NDArray[np.float32]


class Network(NamedTuple):
    inputs: Floats  # a row of weights for each feature, and then the units' biases
    outputs: Floats  # a row for each turn and role...
    biases: Floats  # ...and a number
    gradients: Floats  # for each row of `inputs`, the sum of the squares of those that it has had
    turn_mask: np.uint64  # the features that tell the turn


def aligned_layers(count: int) -> Floats:
    numbers = np.zeros((count + 1) * UNITS, np.float32)
    start = -numbers.ctypes.data % 64 // 4
    return numbers[start : start + count * UNITS].reshape(count, UNITS)


def untrained(tables: LookaheadTables, roles: int, generator: np.random.Generator, P) -> Network:
    features, heads = tables.layout.does - tables.layout.features, roles << tables.turn_bits
    inputs, outputs = aligned_layers(features + 1), aligned_layers(heads)
    inputs[:] = generator.normal(0, P["wi"], inputs.shape)
    inputs[-1] += P["b"]
    signs = np.where(np.arange(roles) % 2, -1, 1)[:, None] * generator.choice([-1, 1], UNITS)
    outputs[:] = np.tile(signs * P["wo"], (1 << tables.turn_bits, 1))
    biases, gradients = np.zeros(heads, np.float32), np.zeros(features + 1, np.float32)
    return Network(inputs, outputs, biases, gradients, np.uint64((1 << tables.turn_bits) - 1))


@inlined_no_alloc
def clipped(sums: Layer) -> Layer:
    raised = where_below(each(0), sums, sums, each(0))
    return where_below(raised, each(1), raised, each(1))


@inlined_no_alloc
def reward(network: Network, hidden: Layer, head: int) -> np.float32:
    """The curve is a sigmoid that needs no exponential."""
    x = total(hidden * read(network.outputs, head)) + network.biases[head]
    return np.float32(0.5) + np.float32(0.5) * x / np.sqrt(np.float32(4) + x * x)


@inlined_no_alloc
def _sums(network: Network, states: Words, index: int) -> Layer:
    sums = read(network.inputs, len(network.inputs) - 1)
    for word in range(states.shape[1]):
        features = states[index, word]
        while features:
            sums += read(network.inputs, 64 * word + lowest_bit(features))
            features &= features - np.uint64(1)
    return sums


@inlined_no_alloc
def _turn(network: Network, states: Words, index: int) -> int:
    return int(np.int64(states[index, 0] & network.turn_mask))


@compiled_no_alloc
def predict(network: Network, states: Words, rewards: Floats) -> None:
    for index in range(len(states)):
        units, first = clipped(_sums(network, states, index)), _turn(network, states, index) * rewards.shape[1]
        for role in range(rewards.shape[1]):
            rewards[index, role] = reward(network, units * units, first + role)


@compiled_no_alloc
def fit(network: Network, states: Words, targets: Floats, order: Numbers, rate: float, output_rate: float, memory: float) -> float:
    """One step of gradient descent for each state of `order`. Return the sum of the squared errors."""
    loss = 0.0
    for index in order:
        units, first = clipped(_sums(network, states, index)), _turn(network, states, index) * targets.shape[1]
        hidden, slopes = units * units, each(0)
        for role in range(targets.shape[1]):
            error = targets[index, role] - reward(network, hidden, first + role)
            weights = read(network.outputs, first + role)
            slopes += weights * each(error)
            write(network.outputs, first + role, weights + hidden * each(output_rate * error))
            network.biases[first + role] += output_rate * error
            loss += error * error
        slopes = where_below(units, each(1), slopes * units, each(0))
        size = total(slopes * slopes)
        _step(network, len(network.inputs) - 1, slopes, size, rate, memory)
        for word in range(states.shape[1]):
            features = states[index, word]
            while features:
                _step(network, 64 * word + lowest_bit(features), slopes, size, rate, memory)
                features &= features - np.uint64(1)
    return loss


@inlined_no_alloc
def _step(network: Network, row: int, slopes: Layer, size: np.float32, rate: float, memory: float) -> None:
    """AdaGrad, a row at a time: a rare feature learns in a few large steps, while common ones settle."""
    network.gradients[row] += size
    step = np.float32(rate) / np.sqrt(np.sqrt(network.gradients[row] + np.float32(memory)))
    write(network.inputs, row, read(network.inputs, row) + slopes * each(step))
