"""Tiles: a few vectors of sums that stay in registers, the heart of any fast matrix product.

A step takes one vector, and one number for each vector of the tile. With four vectors of two
registers each, six loads feed eight multiply-adds. Those round once on processors that can fuse
them and twice on others, so the last bits of a sum depend on the machine.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hornbeam.runtime.float_lanes import call_llvm, load_like
from hornbeam.runtime.jit import inlined
from hornbeam.runtime.lanes import Lanes, LanesType, _address, _shuffle, _spread

Tile = tuple[Lanes, ...]
Walk = tuple[Any, int, int]  # a C-ordered array, a flat index, and how far that moves each step


@intrinsic(prefer_literal=True)
def new_tile(_: Any, lanes: Any, height: Any) -> Any:
    """`height` (a constant) copies of a vector."""
    if not isinstance(height, types.IntegerLiteral):
        return None
    tile = types.UniTuple(lanes, height.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_tuple(builder, tile, [values[0]] * tile.count)

    return tile(lanes, height), emit


@intrinsic(prefer_literal=True)
def tile_of(typing_context: Any, function: Any, height: Any, arguments: Any) -> Any:
    """`function(i, *arguments)` for each i under `height` (a constant), with no loop."""
    if not isinstance(height, types.IntegerLiteral):
        return None
    arguments = types.Tuple([types.unliteral(each) for each in arguments])
    call = typing_context.resolve_function_type(function, (types.intp, *arguments), {})
    tile = types.UniTuple(call.return_type, height.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        compiled, rest = (
            context.get_function(function, call),
            cgutils.unpack_tuple(builder, values[2]),
        )
        vectors = [compiled(builder, [cgutils.intp_t(i), *rest]) for i in range(tile.count)]
        return context.make_tuple(builder, tile, vectors)

    return tile(function, height, arguments), emit


@intrinsic
def store_transposed(_: Any, array: Any, first: Any, gap: Any, tile: Any) -> Any:
    """Write lane i of every vector of a square tile to `array.flat[first + i * gap:]`."""
    size, half = tile.count, tile.count // 2
    zips = [[start + lane // 2 + size * (lane % 2) for lane in range(size)] for start in (0, half)]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        rows, index = cgutils.unpack_tuple(builder, values[3]), values[1]
        for _ in range(size.bit_length() - 1):  # so many perfect shuffles make a transpose
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [_shuffle(builder, *pair, picks) for pair in pairs for picks in zips]
        for row in rows:
            builder.store(
                row, _address(context, builder, signature, (values[0], index), tile.dtype), align=1
            )
            index = builder.add(index, values[2])

    return types.none(array, types.intp, types.intp, tile), emit


def _accumulator(factors: Callable[[Any, Any, Any], tuple[Any, Any]]) -> Callable[..., Tile]:
    """Each step does `tile[i] += a * b`, with `factors` to make those of a number and a vector."""

    @intrinsic
    def add_step(_: Any, numbers: Any, first: Any, gap: Any, lanes: Any, tile: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            sums, index, one = [], values[1], LanesType(numbers.dtype, 1)
            for total in cgutils.unpack_tuple(builder, values[4]):
                place = _address(context, builder, signature, (values[0], index), one)
                number = builder.extract_element(builder.load(place), cgutils.int32_t(0))
                spread = _spread(context, builder, number, numbers.dtype, lanes)
                pair = factors(builder, spread, values[3])
                sums.append(call_llvm(builder, "fmuladd", lanes, *pair, total))
                index = builder.add(index, values[2])
            return context.make_tuple(builder, tile, sums)

        return tile(numbers, types.intp, types.intp, lanes, tile), emit

    @inlined
    def add(tile: Tile, numbers: Walk, gap: int, vectors: Walk, n_steps: int) -> Tile:
        for step in range(n_steps):
            lanes = load_like(vectors[0], vectors[1] + step * vectors[2], tile[0])
            tile = add_step(numbers[0], numbers[1] + step * numbers[2], gap, lanes, tile)
        return tile

    return add


# At each step of both walks, vector i of the tile meets the number that is `i * gap` further on.
add_products = _accumulator(lambda builder, number, lanes: (number, lanes))
add_squared_differences = _accumulator(
    lambda builder, number, lanes: (builder.fsub(lanes, number),) * 2
)
