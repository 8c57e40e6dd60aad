"""Lanes: 64 floats that a kernel holds in registers as one value.

numba keeps a running sum of arrays in memory, which makes a sparse product slower than a dense one. LLVM turns these
operations into whatever vector instructions the processor has.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 64

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_FLOATS, None)


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, _FLOATS)


_LANES = _LanesType("Lanes")
_MATRIX = types.Array(types.float32, 2, "C")

Typed = tuple[Any, Callable[..., Any]]  # an operation's signature, and the function that emits its code


def _address(context: Any, builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    array = context.make_array(_MATRIX)(context, builder, matrix)
    return builder.bitcast(
        cgutils.get_item_pointer(context, builder, _MATRIX, array, [row, column]), _FLOATS.as_pointer()
    )


@intrinsic
def zeros(_: Any) -> Typed:
    return _LANES(), lambda *_: _ZEROS


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Typed:
    """`matrix[row, column : column + LANES]`, unchecked."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, *arguments), align=4)

    return _LANES(_MATRIX, types.intp, types.intp), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Typed:
    """`matrix[row, column : column + LANES] = lanes`, unchecked."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[-1], _address(context, builder, *arguments[:-1]), align=4)

    return types.void(_MATRIX, types.intp, types.intp, _LANES), emit


@intrinsic
def add_scaled(_: Any, total: Any, scale: Any, lanes: Any) -> Typed:
    """`total + scale * lanes`"""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        total, scale, lanes = arguments
        first = builder.insert_element(_ZEROS, scale, ir.IntType(32)(0))
        spread = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))
        return builder.fadd(total, builder.fmul(spread, lanes, flags=["contract"]), flags=["contract"])

    return _LANES(_LANES, types.float32, _LANES), emit


@intrinsic
def dot(_: Any, left: Any, right: Any) -> Typed:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOATS])
        total = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(total, [ir.FloatType()(0), builder.fmul(*arguments, flags=["fast"])], fastmath=["fast"])

    return types.float32(_LANES, _LANES), emit


@intrinsic
def where_positive(_: Any, test: Any, lanes: Any) -> Typed:
    """`np.where(test > 0, lanes, 0)`"""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", arguments[0], _ZEROS), arguments[1], _ZEROS)

    return _LANES(_LANES, _LANES), emit


@intrinsic
def nonzero_bits(_: Any, lanes: Any) -> Typed:
    """A bit for each lane that isn't zero."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(builder.fcmp_unordered("!=", arguments[0], _ZEROS), ir.IntType(LANES))

    return types.int64(_LANES), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Typed:
    """The place of the lowest bit that is set. There must be one."""
    return types.int64(types.int64), lambda context, builder, _, arguments: builder.cttz(*arguments, cgutils.true_bit)
