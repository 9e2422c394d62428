"""Random circuits, and the plain meaning of any circuit: each bit of an integer is one assignment."""

from functools import reduce
from operator import and_, xor
from random import Random

from propnet.circuit.circuit import AND, Builder
from propnet.circuit.passes.pairs import narrow, share


def evaluate(circuit, inputs, lanes):
    every = (1 << lanes) - 1
    values = [0] * len(circuit.gates)

    def value(literal):
        return values[literal >> 1] ^ every * (literal & 1)

    for port, literals in circuit.inputs.items():
        for literal, word in zip(literals, inputs[port], strict=True):
            values[literal >> 1] = word
    for node, (operation, literals) in enumerate(circuit.gates):
        if literals:
            values[node] = reduce(and_ if operation == AND else xor, map(value, literals))
    return {port: list(map(value, literals)) for port, literals in circuit.outputs.items()}


def every_assignment(bits):
    """One word for each bit, so that lane n holds the number n."""
    every = (1 << (1 << bits)) - 1
    return [every // ((1 << (1 << bit)) + 1) << (1 << bit) for bit in range(bits)]


def random_circuit(seed, ports, *, gates=80, outputs=12, with_xor=True):
    """Sums of products over a few recent nodes, so that the passes find something to merge and share."""
    random, builder = Random(seed), Builder()
    pool = [literal for port, width in ports.items() for literal in builder.input(port, width)]
    inputs = list(pool)

    def some(most):
        nearby = inputs + pool[-6:]
        return [random.choice(nearby) ^ (random.random() < 0.3) for _ in range(random.randint(1, most))]

    for _ in range(gates):
        if with_xor and random.random() < 0.15:
            pool.append(builder.xor(random.choice(pool), random.choice(pool)))
        else:
            common = some(2)[1:]
            products = [builder.all_of(common + some(4)) for _ in range(random.randint(1, 10))]
            pool.append(builder.any_of(products))
    return builder.finish(
        {"out": [random.choice([0, *pool]) ^ random.getrandbits(1) for _ in range(outputs)]}
    )


def finished(circuit):
    """The same function in two-input gates."""
    return narrow(share(circuit))
