"""A multiply and an add in one instruction.

That rounds once on processors that can fuse them and twice on others, so the last bits of a result
depend on the machine.
"""

from typing import Any

from numba.extending import intrinsic

from hornbeam.runtime.float_lanes import call_llvm
from hornbeam.runtime.lanes import _common_type, _spread


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, where at least one is a vector."""
    lanes: Any = _common_type(a, b, c)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(values, signature.args, strict=True)
        vectors = [_spread(context, builder, value, kind, lanes) for value, kind in given]
        return call_llvm(builder, "fmuladd", lanes, *vectors)

    return lanes(a, b, c), emit
