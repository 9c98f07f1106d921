"""Giving a routine the processor's registers to itself."""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def stay_apart(_: Any) -> Any:
    """In a routine: never merge it into its caller.

    Inside a very large function, a loop would read its own constants from the stack on every turn,
    and code that is seldom run would crowd out the rest.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.function.attributes.discard("alwaysinline")  # inherited from an `inlined` caller
        builder.function.attributes.add("noinline")

    return types.none(), emit
