"""Reading many arrays in one kernel, by their addresses: Numba has no quick list of arrays.

Nothing is checked, and the caller must keep the arrays alive.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from hornbeam.runtime.lanes import LanesType


def addresses_of(arrays: Sequence[NDArray[Any]]) -> NDArray[np.int64]:
    return np.array([array.ctypes.data for array in arrays], np.int64)


@intrinsic(prefer_literal=True)
def load_from(_: Any, address: Any, index: Any, like: Any, count: Any) -> Any:
    """`count` (a constant) cells from `index` on, of a contiguous array of `like`'s dtype."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = LanesType(like.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(lanes)
        first = builder.gep(builder.inttoptr(values[0], vector.element.as_pointer()), [values[1]])
        return builder.load(builder.bitcast(first, vector.as_pointer()), align=1)

    return lanes(types.int64, types.intp, like, count), emit
