"""One kernel calling another by its address, so that the other is not compiled a second time."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic


class Call(NamedTuple):
    address: int
    arguments: tuple[Any, ...]  # the first ones
    result: Any  # any value of the type that it returns


_addresses: dict[Any, int] = {}


def _kind_of(value: Any) -> Any:
    """Tells types apart as `numba.typeof` does, which takes milliseconds for nested tuples."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return (type(value), *map(_kind_of, value)) if isinstance(value, tuple) else type(value)


def prepare(kernel: Any, arguments: tuple[Any, ...], rest: tuple[Any, ...], result: Any) -> Call:
    """`rest` has examples of the remaining arguments. `call` must be given the very same types."""
    key = kernel, _kind_of((*arguments, *rest))
    if key not in _addresses:
        signature = tuple(map(numba.typeof, (*arguments, *rest)))
        kernel.compile(signature)
        compiled = kernel.overloads[signature]
        assert compiled.signature.return_type == numba.typeof(result)
        _addresses[key] = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    return Call(_addresses[key], arguments, result)


@intrinsic
def call(_: Any, prepared: Any, rest: Any) -> Any:
    """In a kernel: run a `Call`, with a tuple of the remaining arguments."""
    result, kinds = prepared[2], [*prepared[1], *rest]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, first, _ = cgutils.unpack_tuple(builder, values[0])
        arguments = cgutils.unpack_tuple(builder, first) + cgutils.unpack_tuple(builder, values[1])
        convention = context.call_conv
        entry = builder.inttoptr(address, convention.get_function_type(result, kinds).as_pointer())
        status, returned = convention.call_function(builder, entry, result, kinds, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return returned

    return result(prepared, rest), emit
