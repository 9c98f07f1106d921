"""Short vectors for kernels: one instruction works on every lane.

Numba does not vectorise straight-line code, so kernels that need it say so with these.
Arithmetic, comparison and bit operators work lane by lane, and a plain number stands for the
same value in each lane. Everything lowers to LLVM's portable vector types, which it maps to
AVX-512, AVX2, SSE or NEON. Floating-point results do not depend on which.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
REGISTER_BYTES = 64 if "+avx512bw" in _FEATURES else 32
WORD_LANES = REGISTER_BYTES // 8
HAS_COMPRESS = "+avx512f" in _FEATURES

Lanes = Any  # how annotations spell a vector, which exists only in compiled code


class LanesType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype} x {count})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks)
    return builder.shuffle_vector(first, second, mask)


def _spread(context: Any, builder: Any, value: Any, given: Any, lanes: LanesType) -> Any:
    """`value` as a vector of type `lanes`: a plain number goes in every lane."""
    if isinstance(given, LanesType):
        return value
    number = context.cast(builder, value, given, lanes.dtype)
    vector = builder.insert_element(context.get_constant_undef(lanes), number, ir.IntType(32)(0))
    return _shuffle(builder, vector, vector, [0] * lanes.count)


def _common_type(*operands: Any) -> LanesType | None:
    vectors = {each for each in operands if not isinstance(each, types.Number | types.Boolean)}
    if len(vectors) == 1 and isinstance(only := vectors.pop(), LanesType):
        return only
    return None


def _compare(builder: Any, symbol: str, dtype: Any, a: Any, b: Any) -> Any:
    if isinstance(dtype, types.Float):
        return builder.fcmp_ordered(symbol, a, b)
    signed = getattr(dtype, "signed", False)
    return (builder.icmp_signed if signed else builder.icmp_unsigned)(symbol, a, b)


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    is_comparison = not instruction[0].isalpha()

    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, operands: Any, keywords: Any) -> Any:
            if (lanes := _common_type(*operands)) is None:
                return None
            return (LanesType(types.boolean, lanes.count) if is_comparison else lanes)(*operands)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes: Any = _common_type(*signature.args)
        a, b = (_spread(context, builder, values[i], signature.args[i], lanes) for i in (0, 1))
        if is_comparison:
            return _compare(builder, instruction, lanes.dtype, a, b)
        return getattr(builder, "f" * isinstance(lanes.dtype, types.Float) + instruction)(a, b)

    for other in LanesType, types.Number:
        lower_builtin(function, LanesType, other)(lower)
    lower_builtin(function, types.Number, LanesType)(lower)


# `>>` fills with zeros, whatever the sign.
_ARITHMETIC = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "and": "and_"}
_ARITHMETIC |= {"or": "or_", "lshift": "shl", "rshift": "lshr"}
for _name, _instruction in _ARITHMETIC.items():
    _define_operator(getattr(operator, f"__{_name}__"), _instruction)
    _define_operator(getattr(operator, f"__i{_name}__"), _instruction)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define_operator(getattr(operator, _name), _symbol)


def _address(context: Any, builder: Any, signature: Any, values: Any, lanes: LanesType) -> Any:
    """Where `lanes` starts, given a C-ordered array and a flat index as the first arguments."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    first = context.cast(builder, values[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for index in first, builder.add(first, first.type(lanes.count - 1)):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
            negative = builder.icmp_signed("<", index, index.type(0))
            with cgutils.if_unlikely(builder, negative):
                context.call_conv.return_user_exc(builder, IndexError, ("negative index",))
    pointer_type = context.get_value_type(lanes).as_pointer()
    return builder.bitcast(builder.gep(array.data, [first]), pointer_type)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    """`array.flat[index : index + count]`; `count` is a constant."""
    if not isinstance(count, types.IntegerLiteral) or array.layout != "C":
        return None
    lanes = LanesType(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, lanes), align=1)

    return lanes(array, index, count), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write `lanes` to `array.flat[index:]`."""
    if lanes.dtype != array.dtype or array.layout != "C":
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, lanes), align=1)

    return types.none(array, index, lanes), emit


@intrinsic(prefer_literal=True)
def repeat(_: Any, number: Any, count: Any) -> Any:
    """`number` in each of `count` lanes; `count` is a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = LanesType(types.unliteral(number), count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(context, builder, values[0], number, lanes)

    return lanes(number, count), emit


@intrinsic
def lane_numbers(_: Any, like: Any) -> Any:
    """0, 1, 2, … in a vector of the same type as `like`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return ir.Constant(values[0].type, list(range(like.count)))

    return like(like), emit


@intrinsic
def where(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Choose lane by lane. At least one of the two choices is a vector."""
    lanes: Any = _common_type(if_true, if_false)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = (_spread(context, builder, values[i], signature.args[i], lanes) for i in (1, 2))
        return builder.select(values[0], a, b)

    return lanes(condition, if_true, if_false), emit


def _reinterpreter(dtype: Any) -> Any:
    def reinterpret(_: Any, value: Any) -> Any:
        result = LanesType(dtype, value.count) if isinstance(value, LanesType) else dtype

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.bitcast(values[0], context.get_value_type(result))

        return result(value), emit

    return intrinsic(reinterpret)


# The same 64 bits, read as another type. These take plain numbers too.
bits_of = _reinterpreter(types.int64)
float_from_bits = _reinterpreter(types.float64)


@intrinsic
def unzip(_: Any, pairs: Any) -> Any:
    """The even lanes and the odd lanes, as two vectors."""
    halves = types.UniTuple(LanesType(pairs.dtype, pairs.count // 2), 2)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        picks = (list(range(first, pairs.count, 2)) for first in (0, 1))
        parts = [_shuffle(builder, values[0], values[0], each) for each in picks]
        return context.make_tuple(builder, halves, parts)

    return halves(pairs), emit


@intrinsic
def running_sum(_: Any, integers: Any) -> Any:
    """Each lane plus all those before it, in log2(count) steps."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total, count = values[0], integers.count
        for step in (1 << power for power in range(count.bit_length() - 1)):
            picks = list(range(count - step, 2 * count - step))
            total = builder.add(total, _shuffle(builder, total.type(None), total, picks))
        return total

    return integers(integers), emit


@intrinsic
def repeat_last(_: Any, lanes: Any) -> Any:
    """The last lane, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffle(builder, values[0], values[0], [lanes.count - 1] * lanes.count)

    return lanes(lanes), emit


def _reducer(combine: Callable[[Any, Any, Any, Any], Any]) -> Any:
    def reduce(_: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            rest = values[0]
            while half := rest.type.count // 2:
                low, high = ([*range(first, first + half)] for first in (0, half))
                halves = _shuffle(builder, rest, rest, low), _shuffle(builder, rest, rest, high)
                rest = combine(builder, lanes.dtype, *halves)
            return builder.extract_element(rest, ir.IntType(32)(0))

        return lanes.dtype(lanes), emit

    return intrinsic(reduce)


def _larger(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
    return builder.select(_compare(builder, ">", dtype, a, b), a, b)


def _sum(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
    return (builder.fadd if isinstance(dtype, types.Float) else builder.add)(a, b)


largest_lane = _reducer(_larger)
sum_lanes = _reducer(_sum)


@intrinsic
def compress(_: Any, lanes: Any, condition: Any) -> Any:
    """The integers for which a comparison holds, then those of `lanes` from there on.

    It is one instruction only where `HAS_COMPRESS`.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = *values, values[0]
        shape = ir.FunctionType(values[0].type, [each.type for each in given])
        name = f"llvm.experimental.vector.compress.v{lanes.count}i{lanes.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), given)

    return lanes(lanes, condition), emit


@intrinsic
def count_true(_: Any, condition: Any) -> Any:
    """How many lanes of a comparison hold."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(condition.count))
        return builder.ctpop(builder.zext(bits, ir.IntType(64)))

    return types.int64(condition), emit
