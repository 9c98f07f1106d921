"""What threads need to hand work to each other inside a kernel."""

import platform
import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
_YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    words = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(words.data, [values[1]])


@intrinsic
def acquire(_: Any, words: Any, index: Any) -> Any:
    """Read `words[index]`, and with it all that was written before its `release`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, values), "acquire", 8)

    return types.int64(words, types.intp), emit


@intrinsic
def release(_: Any, words: Any, index: Any, value: Any) -> Any:
    """Set `words[index]`, after every earlier write."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store_atomic(values[2], _address(context, builder, signature, values), "release", 8)

    return types.none(words, types.intp, types.int64), emit


@intrinsic
def swap_if(_: Any, words: Any, index: Any, expected: Any, value: Any) -> Any:
    """Change `words[index]` from `expected` to `value`, and say whether this thread did."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.extract_value(builder.cmpxchg(address, *values[2:], "acq_rel", "acquire"), 1)

    return types.boolean(words, types.intp, types.int64, types.int64), emit


def _caller(name: str, result: Any) -> Any:
    def call(_: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            if name:
                shape = ir.FunctionType(result, [])
                builder.call(cgutils.get_or_insert_function(builder.module, shape, name), [])

        return types.none(), emit

    return intrinsic(call)


pause = _caller("llvm.x86.sse2.pause" if _IS_X86 else "", ir.VoidType())
yield_core = _caller(_YIELD, ir.IntType(32))


def _entry_type(context: Any) -> Any:
    return context.call_conv.get_function_type(types.none, (types.intp, types.intp))


@intrinsic
def package(typing_context: Any, task: Any, arguments: Any) -> Any:
    """Turn `task(seat, *arguments)` into two addresses that any thread can `invoke`.

    The arguments stay on the caller's stack, so the addresses last until it returns.
    """
    arguments = types.Tuple([types.unliteral(each) for each in arguments])
    call = typing_context.resolve_function_type(task, (types.intp, *arguments), {})

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = cgutils.alloca_once_value(builder, values[1])
        name = builder.module.get_unique_name(f"task_{task.typing_key.__name__}")  # for profilers
        entry = ir.Function(builder.module, _entry_type(context), name)
        entry.linkage = "internal"
        body = ir.IRBuilder(entry.append_basic_block())
        address, seat = context.call_conv.get_arguments(entry)
        unpacked = cgutils.unpack_tuple(body, body.load(body.inttoptr(address, stored.type)))
        context.get_function(task, call)(body, [seat, *unpacked])
        body.ret(ir.IntType(32)(0))
        addresses = [builder.ptrtoint(each, cgutils.intp_t) for each in (entry, stored)]
        return context.make_tuple(builder, signature.return_type, addresses)

    return types.UniTuple(types.intp, 2)(task, arguments), emit


@intrinsic
def invoke(_: Any, code: Any, arguments: Any, seat: Any) -> Any:
    """Run a packaged task, and say whether it ended without an exception."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shape = _entry_type(context)
        outputs = [cgutils.alloca_once(builder, each.pointee) for each in shape.args[:2]]
        entry = builder.inttoptr(values[0], shape.as_pointer())
        return cgutils.is_null(builder, builder.call(entry, [*outputs, *values[1:]]))

    return types.boolean(types.intp, types.intp, types.intp), emit
