"""Python objects inside compiled loops, for calls so short that numba's conversions would dominate them.

These are functions of CPython's stable ABI, with its rules: `new_` ones give a reference, or null if memory
has run out; the others borrow. A loop that uses them must keep the GIL.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, box, models, register_model, unbox

from propnet.support.loops import intrinsic


class _ObjectType(types.Opaque):  # type: ignore[misc]
    """As an argument, it is borrowed. As a result, it must be a new reference."""


OBJECT = _ObjectType("Object")
register_model(_ObjectType)(models.OpaqueModel)
unbox(_ObjectType)(lambda kind, value, context: NativeValue(value))
box(_ObjectType)(lambda kind, value, context: value)


def _c_function(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = zip(cgutils.unpack_tuple(builder, arguments[0]), signature.args[0], parameters, strict=True)
        values = [context.cast(builder, *each) for each in given]
        returned = ir.VoidType() if result is types.void else context.get_value_type(result)
        kind = ir.FunctionType(returned, [value.type for value in values])
        call = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)
        return context.get_dummy_value() if result is types.void else call

    return intrinsic(lambda _, *arguments: (result(types.StarArgTuple.from_types(arguments)), emit))


new_tuple = _c_function("PyTuple_New", OBJECT, types.intp)  # this one may start a garbage collection
new_bytes = _c_function("PyBytes_FromStringAndSize", OBJECT, types.voidptr, types.intp)
new_int = _c_function("PyLong_FromLongLong", OBJECT, types.int64)
new_bool = _c_function("PyBool_FromLong", OBJECT, types.long_)
item_of = _c_function("PyTuple_GetItem", OBJECT, OBJECT, types.intp)
give_item = _c_function("PyTuple_SetItem", types.intc, OBJECT, types.intp, OBJECT)  # takes the reference
words_in = _c_function("PyBytes_AsString", types.CPointer(types.uint64), OBJECT)
value_of = _c_function("PyDict_GetItem", OBJECT, OBJECT, OBJECT)  # null, and no error, if there is none
length_of = _c_function("PyTuple_Size", types.intp, OBJECT)
int_of = _c_function("PyLong_AsLongLong", types.int64, OBJECT)
retain = _c_function("Py_IncRef", types.void, OBJECT)
release = _c_function("Py_DecRef", types.void, OBJECT)  # of null too


@intrinsic
def is_null(_: Any, value: Any) -> Any:
    return types.boolean(OBJECT), lambda c, b, s, a: cgutils.is_null(b, a[0])


@intrinsic
def null(_: Any) -> Any:
    """Returned to Python, it raises the error that is pending."""
    return OBJECT(), lambda c, b, s, a: c.get_constant_null(OBJECT)
