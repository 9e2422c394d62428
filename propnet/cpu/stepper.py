"""Single steps from Python. Each is one native call, on a scalar propnet that remembers the last state.

A call keeps the GIL, so threads can share that net. But making a tuple can run any Python code, through the
garbage collector, so each call has copied all that it needs out of the net by then.
"""

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numpy.typing import NDArray

from propnet.circuit.rules import Vocabulary
from propnet.cpu.lower.scalar_net import (
    AFTER_MOVE,
    AT_END,
    BEFORE_MOVE,
    DOES,
    END,
    GOAL,
    LEGAL,
    NEXT,
    STATE,
    TERMINAL,
    ScalarNet,
)
from propnet.cpu.scalar import bits_between, set_inputs, settle
from propnet.state import BITS, FIRST_LEGAL, HASH, HASH_MASK, IS_TERMINAL, Facts
from propnet.support.bits import Numbers, Words
from propnet.support.loops import compiled_with_gil, inlined_no_alloc, intrinsic, lowest_bit, ones_in
from propnet.support.objects import (
    OBJECT,
    give_item,
    int_of,
    is_null,
    item_of,
    length_of,
    new_bool,
    new_bytes,
    new_int,
    new_tuple,
    null,
    release,
    retain,
    value_of,
    words_in,
)

_ONE = np.uint64(1)


class _Tables(NamedTuple):
    zones: Numbers
    move_offsets: Numbers
    hashes: Numbers  # of each fluent's text
    first_wire: NDArray[np.uint32]
    wires: NDArray[np.uint32]
    false_inputs: NDArray[np.int32]
    values: Words
    stale: Words
    does: Words


class Stepper:
    """A state's *bits* are the bytes of its row of words. Their length is not checked."""

    look: Callable[[bytes], Facts]
    step: Callable[[bytes, tuple[str, ...]], Facts]
    """The facts after a move for each role. Empty unless each is legal, and has the sheet's spelling."""
    goals: Callable[[bytes], tuple[int, ...]]
    """The numbers of all that hold."""
    spell: Callable[[bytes], tuple[str, ...]]

    def __init__(self, net: ScalarNet, vocabulary: Vocabulary) -> None:
        zones, fluents = net.zones[0].astype(np.int64), vocabulary.fluents
        tables = _Tables(
            zones=zones,
            move_offsets=net.move_offsets,
            hashes=np.array([hash(fluent) for fluent in fluents], np.int64),
            first_wire=net.first_wire,
            wires=net.wires,
            false_inputs=net.false_inputs.copy(),
            values=net.values.copy(),
            stale=np.zeros_like(net.values),
            does=np.zeros(zones[BEFORE_MOVE] - zones[DOES], np.uint64),
        )
        # numba would unpack each array again at every call. This way it is given one address.
        unpacked = np.zeros(_WORDS_PER_ARRAY * len(tables), np.uint64)
        _unpack(tables, unpacked)

        def bound(loop: Any, names: tuple[object, ...], arguments: int) -> Callable[..., Any]:
            entry = loop.compile(OBJECT(types.intp, *[OBJECT] * (1 + arguments)))
            call = functools.partial(entry, unpacked.ctypes.data, names)
            vars(call)["memory"] = tables, unpacked
            return (
                call if getattr(sys, "_is_gil_enabled", lambda: True)() else functools.partial(_alone, call)
            )

        moves, seats = vocabulary.moves, range(len(vocabulary.roles))
        self.numbers = [{moves[move]: move for move in vocabulary.moves_of(seat)} for seat in seats]
        self.look, self.step = bound(_look, moves, 1), bound(_step, (moves, *self.numbers), 2)
        self.goals = bound(_goals, tuple(range(len(vocabulary.goals))), 1)
        self.spell = bound(_spell, fluents, 1)


def load_loops() -> None:
    """They are the same for every game."""
    for loop, objects in ((_look, 2), (_step, 3), (_goals, 2), (_spell, 2)):
        loop.compile(OBJECT(types.intp, *[OBJECT] * objects))  # type: ignore[union-attr]


_IN_PLACE_OF_THE_GIL = threading.RLock()


def _alone(call: Callable[..., Any], *arguments: object) -> Any:
    with _IN_PLACE_OF_THE_GIL:
        return call(*arguments)


_WORDS_PER_ARRAY = 7  # in numba's record of a flat array
_KINDS = np.int64, np.int64, np.int64, np.uint32, np.uint32, np.int32, np.uint64, np.uint64, np.uint64
_TABLES = numba.typeof(_Tables._make(np.zeros(1, kind) for kind in _KINDS))


@intrinsic
def _store_tables(_: Any, tables: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        assert context.get_abi_sizeof(arguments[0].type) <= 8 * _WORDS_PER_ARRAY * len(_KINDS)
        builder.store(arguments[0], builder.inttoptr(arguments[1], arguments[0].type.as_pointer()))

    return types.void(_TABLES, types.intp), emit


@intrinsic
def _tables_at(_: Any, address: Any) -> Any:
    return _TABLES(types.intp), lambda c, b, s, a: b.load(
        b.inttoptr(a[0], c.get_value_type(_TABLES).as_pointer())
    )


@compiled_with_gil
def _unpack(tables: _Tables, room: Words) -> None:
    _store_tables(tables, room.ctypes.data)


@compiled_with_gil
def _look(address: int, moves: Any, bits: Any) -> Any:
    net = _tables_at(address)
    _enter(net, words_in(bits), 0)
    return _facts(net, moves)


@compiled_with_gil
def _step(address: int, names: Any, bits: Any, played: Any) -> Any:
    net = _tables_at(address)
    roles, moves = len(net.move_offsets) - 1, item_of(names, 0)
    # Looking a move up can run Python code too, so the numbers wait outside the net.
    numbers = new_bytes(0, 8 * roles)
    if is_null(numbers):
        return numbers
    is_legal, found = length_of(played) == roles, words_in(numbers)
    for role in range(roles * is_legal):
        number = value_of(item_of(names, 1 + role), item_of(played, role))
        is_legal &= not is_null(number)
        found[role] = 0 if is_null(number) else int_of(number)
    _enter(net, words_in(bits), 0)
    for word in range(len(net.does)):
        net.does[word] = 0
    for role in range(roles * is_legal):
        at, bit = np.int64(found[role] >> np.uint64(6)), _ONE << (found[role] & np.uint64(63))
        is_legal &= net.values[net.zones[LEGAL] + at] & bit != 0
        net.does[at] |= bit
    release(numbers)
    if not is_legal:
        return new_tuple(0)
    set_inputs(net, net, net.zones[DOES], net.zones[BEFORE_MOVE], net.does, 0)
    settle(net, net, net.zones[AFTER_MOVE], net.zones[AT_END])
    _enter(net, net.values, net.zones[NEXT])
    return _facts(net, moves)


@compiled_with_gil
def _goals(address: int, numbers: Any, bits: Any) -> Any:
    net = _tables_at(address)
    _enter(net, words_in(bits), 0)
    settle(net, net, net.zones[AFTER_MOVE], net.zones[END])
    held = _copied(net, GOAL)
    if is_null(held):
        return held
    found = _members(numbers, held, 0, 64 * (net.zones[END] - net.zones[GOAL]))
    release(held)
    return found


@compiled_with_gil
def _spell(address: int, fluents: Any, bits: Any) -> Any:
    return _members(fluents, bits, 0, len(_tables_at(address).hashes))


@inlined_no_alloc
def _enter(net: Any, words: Words, offset: int) -> None:
    set_inputs(net, net, net.zones[STATE], net.zones[DOES], words, offset)
    settle(net, net, net.zones[BEFORE_MOVE], net.zones[AFTER_MOVE])


@inlined_no_alloc
def _copied(net: Any, zone: int) -> Any:
    return new_bytes(
        net.values.ctypes.data + np.uint64(8 * net.zones[zone]), 8 * (net.zones[zone + 1] - net.zones[zone])
    )


@inlined_no_alloc
def _facts(net: Any, moves: Any) -> Any:
    total = 0
    for word in range(net.zones[DOES]):
        held = net.values[word]
        while held:
            total += net.hashes[64 * word + lowest_bit(held)]
            held &= held - _ONE
    is_terminal, roles = net.values[net.zones[TERMINAL]] != 0, len(net.move_offsets) - 1
    bits, legal, hashed = _copied(net, STATE), _copied(net, LEGAL), new_int(total & HASH_MASK)
    facts = null() if is_null(bits) or is_null(legal) or is_null(hashed) else new_tuple(FIRST_LEGAL + roles)
    if is_null(facts):
        release(bits)
        release(hashed)
    else:
        give_item(facts, BITS, bits)
        give_item(facts, HASH, hashed)
        give_item(facts, IS_TERMINAL, new_bool(is_terminal))
        for role in range(roles):
            own = _members(moves, legal, net.move_offsets[role], net.move_offsets[role + 1])
            if is_null(own):
                release(facts)
                facts = own
                break
            give_item(facts, FIRST_LEGAL + role, own)
    release(legal)
    return facts


@inlined_no_alloc
def _members(names: Any, bits: Any, start: int, stop: int) -> Any:
    """A tuple of the names whose bits are set, from `start` up to `stop`."""
    words, end, count = words_in(bits), (stop + 63) >> 6, 0
    for word in range(start >> 6, end):
        count += ones_in(bits_between(words, 0, word, start, stop))
    found, place = new_tuple(count), 0
    for word in range(start >> 6, 0 if is_null(found) else end):
        held = bits_between(words, 0, word, start, stop)
        while held:
            name = item_of(names, 64 * word + lowest_bit(held))
            retain(name)
            give_item(found, place, name)
            place += 1
            held &= held - _ONE
    return found
