"""One kernel calling another by its address, so that the other is not compiled a second time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from hornbeam.runtime.jit import kernel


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


def prepare(callee: Any, arguments: tuple[Any, ...], rest: tuple[Any, ...], result: Any) -> Call:
    """`rest` has examples of the remaining arguments. `call` must be given the very same types."""
    key = callee, _kind_of((*arguments, *rest))
    if key not in _addresses:
        signature = tuple(map(numba.typeof, (*arguments, *rest)))
        callee.compile(signature)
        compiled = callee.overloads[signature]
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


def _place(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    words = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(words.data, values[1].type.as_pointer())


@intrinsic
def _put(_: Any, words: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[1], _place(context, builder, signature, values))

    return types.none(words, value), emit


@intrinsic
def _count_words(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.intp_t(-(-context.get_abi_sizeof(values[0].type) // 8))

    return types.intp(value), emit


@kernel
def _stow_one(words: NDArray[np.int64], value: Any) -> int:
    """Write the value if there is room, and return the words that it needs."""
    if len(words) >= _count_words(value):
        _put(words, value)
    return _count_words(value)


def stow(values: Sequence[Any]) -> NDArray[np.int64]:
    """Tuples of one type, a row for each, so that one compilation serves any number of them.

    A row only points to its tuple's arrays, which the caller must keep alive.
    """
    n_words = _stow_one(np.zeros(0, np.int64), values[0]) if values else 0
    rows = np.zeros((len(values), n_words), np.int64)
    for words, value in zip(rows, values, strict=True):
        _stow_one(words, value)
    return rows


@intrinsic
def unstow(_: Any, words: Any, like: Any) -> Any:
    """In a kernel: the tuple in one row of `stow`, which has the very type of `like`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_place(context, builder, signature, values))

    return like(words, like), emit
