"""What linear algebra needs beyond `lanes`, for vectors of either float type.

Where a function takes `like`, that vector gives the number of lanes, so that one kernel serves
float32 and float64 at the full width of a register.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hornbeam.runtime.jit import inlined
from hornbeam.runtime.lanes import (
    REGISTER_BYTES,
    Lanes,
    LanesType,
    _address,
    _spread,
    where,
)

SINGLE_LANES = REGISTER_BYTES // 4


@inlined
def padded(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def call_llvm(builder: Any, name: str, lanes: LanesType, *values: Any) -> Any:
    """Call the LLVM function of this name whose arguments and result are all such vectors."""
    shape = ir.FunctionType(values[0].type, [each.type for each in values])
    name = f"llvm.{name}.v{lanes.count}f{lanes.dtype.bitwidth}"
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)


@intrinsic(prefer_literal=True)
def zeros_for(_: Any, array: Any, n_bytes: Any) -> Any:
    """A vector of zeros of the array's type, `n_bytes` (a constant) long."""
    if not isinstance(n_bytes, types.IntegerLiteral):
        return None
    lanes = LanesType(array.dtype, 8 * n_bytes.literal_value // array.dtype.bitwidth)
    return lanes(array, n_bytes), lambda context, *_: context.get_constant_null(lanes)


@intrinsic
def width(_: Any, lanes: Any) -> Any:
    """The number of lanes."""
    return types.intp(lanes), lambda *_: cgutils.intp_t(lanes.count)


@intrinsic
def load_like(_: Any, array: Any, index: Any, like: Any) -> Any:
    """As many of `array.flat[index:]` as `like` has lanes."""
    lanes = LanesType(array.dtype, like.count)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, lanes), align=1)

    return (lanes(array, index, like), emit) if array.layout == "C" else None


@intrinsic
def _load_first(_: Any, array: Any, index: Any, count: Any, like: Any) -> Any:
    lanes, word = LanesType(array.dtype, like.count), ir.IntType(32)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(lanes)
        first = _address(context, builder, signature, values, LanesType(array.dtype, 1))
        limit = _spread(context, builder, values[2], count, LanesType(types.int32, like.count))
        mask = builder.icmp_signed("<", limit.type(list(range(like.count))), limit)
        given = builder.bitcast(first, vector.as_pointer()), word(1), mask, vector(None)
        shape = ir.FunctionType(vector, [each.type for each in given])
        name = f"llvm.masked.load.v{lanes.count}f{lanes.dtype.bitwidth}.p0"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), given)

    return (lanes(array, index, count, like), emit) if array.layout == "C" else None


@inlined
def load_cells(table: Any, row: int, column: int, like: Lanes) -> Lanes:
    """`table[row, column:]` in as many lanes as `like` has, with zeros past the end of the row."""
    index, n_left = row * table.shape[1] + column, table.shape[1] - column
    if n_left >= width(like):
        return load_like(table, index, like)
    return _load_first(table, index, n_left, like)


@intrinsic
def converted(_: Any, lanes: Any, like: Any) -> Any:
    """Floats in the precision of `like`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        change = builder.fpext if like.dtype.bitwidth > lanes.dtype.bitwidth else builder.fptrunc
        return change(values[0], values[1].type)

    return like(lanes, like), emit


@intrinsic
def square_root(_: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda _, builder, __, values: call_llvm(builder, "sqrt", lanes, *values)


@inlined
def lesser(a: Lanes, b: Lanes) -> Lanes:
    return where(a < b, a, b)


@inlined
def greater(a: Lanes, b: Lanes) -> Lanes:
    return where(a > b, a, b)


@intrinsic
def true_bits(_: Any, condition: Any) -> Any:
    """A comparison as an integer, with lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(condition.count)), cgutils.intp_t)

    return types.intp(condition), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set. `bits &= bits - 1` then clears it."""
    return bits(bits), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)
