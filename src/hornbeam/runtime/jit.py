"""The decorators that turn Python into machine code.

Compiled code never allocates: its caller owns every array. That lets us switch off Numba's
reference counts, which are atomic, and so would make threads that share an array fight over it.
"""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from hornbeam.runtime.cache import KernelCache
from hornbeam.runtime.pipelines import LinkOnly, ShortLoops

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _explain_the_wait() -> None:
    logging.getLogger("hornbeam").warning(
        "hornbeam is compiling for this processor, which takes some seconds. "
        "The result is kept, so this happens once for each kind of model; "
        "`hornbeam warmup` does it ahead of time."
    )


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    dispatcher._cache = KernelCache(function, on_miss=_explain_the_wait)
    return cast(Function, dispatcher)


def short_loop_kernel(function: Function) -> Function:
    """A kernel whose loops are compiled as they are written."""
    return kernel(function, pipeline_class=ShortLoops)


def routine(function: Function) -> Function:
    """Compile a function that only compiled code calls, as part of its callers."""
    return cast(Function, register_jitable(pipeline_class=LinkOnly, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A routine that is always merged into its caller, so that loops around it vectorise."""
    decorate = register_jitable(forceinline=True, pipeline_class=LinkOnly, **_OPTIONS)
    return cast(Function, decorate(function))


def bound(compiled: Any, *examples: Any) -> Callable[..., Any]:
    """A kernel's machine code for arguments of the same types as `examples`.

    It skips the look-up by type, and so checks nothing: pass only such arguments.
    """
    return compiled.compile(tuple(map(numba.typeof, examples)))


def bound_at_first_call(compiled: Function) -> Function:
    """As `bound`, for a kernel with many arguments that always have the same types."""
    code: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        if not code:
            code.append(bound(compiled, *arguments))
        return code[0](*arguments)

    return cast(Function, call)
