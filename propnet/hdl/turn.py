"""One step of a playout, with its bookkeeping, as a pipeline."""

from propnet.circuit.arithmetic import Number, add
from propnet.circuit.circuit import FALSE, TRUE, Builder, Circuit
from propnet.circuit.narrow import narrow
from propnet.circuit.picker import DITHER_TERMS
from propnet.circuit.playout import Playout
from propnet.circuit.rules import Vocabulary
from propnet.hdl import wire
from propnet.hdl.luts import cover
from propnet.hdl.schedule import Schedule, schedule


def plan_turn(playout: Playout, phase: int, vocabulary: Vocabulary, levels: int) -> Schedule:
    tables, endings = cover(_circuit(playout, phase, vocabulary)), ("goes_on", "scores", "cut", "fault")
    # A playout's next step must not meet a dither that shares a term with this one's.
    fewest = DITHER_TERMS if any(playout.dithers[phase]) else 1
    return schedule(
        tables,
        levels,
        steady=("start", "depth_limit"),
        fresh=("random",),
        early=endings,
        fewest_stages=fewest,
    )


def _circuit(playout: Playout, phase: int, vocabulary: Vocabulary) -> Circuit:
    """Take a playout that is `live` in `state`, with `depth` steps left, to the next phase.

    A playout that ends gives its `scores`, `cut` or `fault`, and leaves `start` and `depth_limit` in its
    place, ready for the next. `state` and `next` hold only the fluents that vary in their phases.
    """
    builder, step, fluents = Builder(), playout.steps[phase], range(len(vocabulary.fluents))
    constants, later = playout.phases[phase], playout.phases[(phase + 1) % len(playout.phases)]
    (live,), depth = builder.input("live"), builder.input("depth", wire.DEPTH_BITS)
    varying = iter(builder.input("state", len(fluents) - len(constants)))
    start, depth_limit = builder.input("start", len(fluents)), builder.input("depth_limit", wire.DEPTH_BITS)
    state = [int(constants[fluent]) if fluent in constants else next(varying) for fluent in fluents]
    random, dither = (builder.input(port, len(step.inputs[port])) for port in ("random", "dither"))
    stepped = builder.embed(step, {"state": state, "random": random, "dither": dither})
    scored = builder.embed(playout.score.circuit, {"evidence": stepped["evidence"]})

    (terminal,), (stuck,), deeper = stepped["terminal"], stepped["stuck"], builder.any_of(depth)
    ends, wants_move = builder.and_(live, terminal), builder.and_(live, terminal ^ 1)
    moves = builder.and_(wants_move, stuck ^ 1)
    goes_on = builder.and_(moves, deeper)
    one_less = add(builder, depth, [TRUE] * len(depth))[:-1]
    signals = [builder.and_(ends, signal) for signal in scored["signals"]]
    circuit = builder.finish(
        {
            "goes_on": [goes_on],
            "next": [builder.mux(goes_on, stepped["next"][i], start[i]) for i in fluents if i not in later],
            "next_depth": [builder.mux(goes_on, *bits) for bits in zip(one_less, depth_limit, strict=True)],
            "scores": _scores(builder, list(zip(signals, playout.score.worth, strict=True)), vocabulary),
            "cut": [builder.and_(moves, deeper ^ 1)],
            "fault": [builder.or_(builder.and_(ends, *scored["fault"]), builder.and_(wants_move, stuck))],
        }
    )
    return narrow(circuit)


def _scores(builder: Builder, signals: list[tuple[int, tuple[int, int]]], vocabulary: Vocabulary) -> Number:
    """Each role's score in two's complement. Signals that hold together never share a binary digit."""
    width = wire.score_bits(vocabulary)

    def magnitude(role: int, sign: int) -> Number:
        own = [(signal, sign * points) for signal, (owner, points) in signals if owner == role]
        return [
            builder.any_of(signal if points > 0 and points >> digit & 1 else FALSE for signal, points in own)
            for digit in range(width)
        ]

    bits = []
    for role in range(len(vocabulary.roles)):
        bits += add(builder, magnitude(role, 1), [bit ^ 1 for bit in magnitude(role, -1)], TRUE)[:width]
    return bits
