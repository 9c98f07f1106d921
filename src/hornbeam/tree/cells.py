"""The sums that a histogram cell holds: two 64-bit integers, so that one vector add updates it.

    word 0   the gradient
    word 1   the hessian, with the row count in its low bits

Each tree picks units in which the sums over all rows just fit. Integer sums are exact, so a
child's histogram is exactly its parent's less its sibling's, and neither the order of the rows nor
the number of threads can change a tree.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.elementary import as_float, whole
from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import float_from_bits
from hornbeam.runtime.memory import unsigned

WORDS = 2
SUM_BITS = 50  # `whole` and `as_float` reach 51, and rounding may add one


class Units(NamedTuple):
    """How many integer steps make a gradient of 1 and a hessian of 1."""

    gradient: float
    hessian: float
    count_bits: int


@inlined
def _steps_to_fill(total: float, bits: int) -> float:
    """The largest power of two that keeps `total` under 2**bits."""
    return math.ldexp(1.0, min(bits - math.frexp(total)[1], 1000))


@routine
def choose_units(sum_abs_gradients: float, sum_hessians: float, n_rows: int) -> Units:
    count_bits = math.frexp(float(n_rows))[1]
    hessian_bits = min(SUM_BITS, 62 - count_bits)
    gradient = _steps_to_fill(sum_abs_gradients, SUM_BITS)
    return Units(gradient, _steps_to_fill(sum_hessians, hessian_bits), count_bits)


@inlined
def quantise(words: NDArray[np.int64], units: Units) -> tuple[int, int]:
    """Turn (gradient, hessian) pairs of floats into cells of one row each, in place; sum them."""
    gradients = hessians = 0
    for row in range(len(words) // WORDS):
        first, second = unsigned(WORDS * row), unsigned(WORDS * row + 1)
        gradient = whole(float_from_bits(words[first]) * units.gradient)
        hessian = max(whole(float_from_bits(words[second]) * units.hessian), 1)
        words[first], words[second] = gradient, (hessian << units.count_bits) | 1
        gradients, hessians = gradients + words[first], hessians + words[second]
    return gradients, hessians


@inlined
def count_in(second_word: Any, count_bits: int) -> Any:
    return second_word & ((1 << count_bits) - 1)


@inlined
def hessian_in(second_word: Any, count_bits: int) -> Any:
    return as_float(second_word >> count_bits)
