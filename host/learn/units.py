"""A layer of hidden units as one value for numba. LLVM splits it into whatever vectors the CPU has."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, overload, register_model

from propnet.cpu.runtime.lanes import row_access
from propnet.support.loops import intrinsic

UNITS = 64
_FLOAT = ir.FloatType()
_VECTOR = ir.VectorType(_FLOAT, UNITS)

Layer = Any  # exists only inside compiled code


class _LayerType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Layer")


_LAYER = _LayerType()
register_model(_LayerType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
read, write = row_access(_LAYER, _VECTOR, align=4)


def _shuffled(builder: Any, vector: Any, places: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(places))(list(places)))


@intrinsic
def each(_: Any, number: Any) -> Any:
    """The same number in every unit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return _shuffled(builder, first, [0] * UNITS)

    return _LAYER(types.float32), emit


@intrinsic
def where_below(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return _LAYER(*[_LAYER] * 4), lambda c, b, s, a: b.select(b.fcmp_ordered("<", a[0], a[1]), a[2], a[3])


@intrinsic
def total(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rest = arguments[0]
        while half := rest.type.count // 2:
            rest = builder.fadd(*(_shuffled(builder, rest, range(at, at + half)) for at in (0, half)))
        return builder.extract_element(rest, ir.IntType(32)(0))

    return types.float32(_LAYER), emit


def _define(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _LAYER(_LAYER, _LAYER), lambda c, b, s, a: getattr(b, instruction)(*a, flags=["contract"])

    def applied(left: Any, right: Any) -> Any:
        return apply(left, right)

    def choose(left: Any, right: Any) -> Any:
        return applied if left == _LAYER else None

    for symbol in operators:
        overload(symbol, jit_options={"forceinline": True})(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul)
