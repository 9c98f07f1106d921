"""Whole numbers of one to four bytes, packed without gaps."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

SLACK_BYTES = 3  # that a buffer needs after its last number


@intrinsic
def read_four(_: Any, buffer: Any, offset: Any) -> Any:
    """The little-endian number in `buffer[offset : offset + 4]`. Mask it for a narrower one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(buffer)(context, builder, values[0])
        first = context.cast(builder, values[1], offset, types.intp)
        if context.enable_boundscheck:
            for index in first, builder.add(first, first.type(SLACK_BYTES)):
                cgutils.do_boundscheck(context, builder, index, array.nitems)
        address = builder.bitcast(builder.gep(array.data, [first]), ir.IntType(32).as_pointer())
        return builder.zext(builder.load(address, align=1), ir.IntType(64))

    return types.int64(buffer, offset), emit
