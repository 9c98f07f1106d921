"""A radix sort. Its time is linear, and alike on any processor, which that of NumPy's is not."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import bits_of, float_from_bits
from hornbeam.runtime.memory import stack_integers, unsigned

_MAX_DIGIT_BITS = 11
_MAX_DIGITS = 2**_MAX_DIGIT_BITS
_WITHOUT_SIGN = np.iinfo(np.int64).max


@inlined
def bit_length(number: int) -> int:
    return max((bits_of(float(number)) >> 52) - 1022, 0)


@inlined
def count_passes(count: int, n_bits: int) -> int:
    return -(-n_bits // min(bit_length(count) + 1, _MAX_DIGIT_BITS))


@inlined
def sort_by_bits(entries: NDArray[np.int64], count: int, first_bit: int, n_bits: int) -> None:
    """Order `count` entries by some of their bits, keeping ties in order.

    Each pass moves them to the other row. They start in row `count_passes & 1`, and end in row 0.
    """
    n_passes = count_passes(count, n_bits)
    digit_bits = -(-n_bits // max(n_passes, 1))
    mask, starts = (1 << digit_bits) - 1, stack_integers(_MAX_DIGITS)
    for remaining in range(n_passes, 0, -1):
        source, target = entries[remaining & 1, :count], entries[1 - (remaining & 1)]
        shift = unsigned(first_bit + digit_bits * (n_passes - remaining))
        starts[: mask + 1] = 0
        for i in range(count):
            starts[(unsigned(source[i]) >> shift) & unsigned(mask)] += 1
        before = 0
        for digit in range(mask + 1):
            starts[digit], before = before, before + starts[digit]
        for i in range(count):
            place = (unsigned(source[i]) >> shift) & unsigned(mask)
            target[unsigned(starts[place])] = source[i]
            starts[place] += 1


@inlined
def _key_of(value: float) -> int:
    """An integer in the same order as the floats, which keeps their trailing zero bits."""
    size = bits_of(value) & _WITHOUT_SIGN
    return -size if value < 0 else size


@kernel
def _sort_floats(values: NDArray[np.float64], entries: NDArray[np.int64]) -> int:
    count, used, low, high = 0, 0, _WITHOUT_SIGN, -_WITHOUT_SIGN
    for i in range(len(values)):
        values[unsigned(count)] = value = values[i]
        count += value == value
    for i in range(count):
        key = _key_of(values[i])
        used, low, high = used | key, min(low, key), max(high, key)
    # Keys are counted from the lowest, without sign. A float32 or a whole number ends in zeros.
    first_bit = max(bit_length(used & -used) - 1, 0)
    n_bits = min(bit_length(unsigned(high - low)), 64) - first_bit if high > low else 0
    unsorted = entries[count_passes(count, n_bits) & 1]
    for i in range(count):
        unsorted[i] = _key_of(values[i]) - low
    sort_by_bits(entries, count, first_bit, n_bits)
    for i in range(count):
        key = entries[0, i] + low
        values[i] = -float_from_bits(-key) if key < 0 else float_from_bits(key)
    return count


def sorted_numbers(values: NDArray[np.floating]) -> NDArray[np.float64]:
    """Those that are not NaN, in ascending order.

    >>> sorted_numbers(np.array([2.5, np.nan, -np.inf, -1.0]))
    array([-inf, -1. ,  2.5])
    """
    ordered = np.array(values, np.float64)
    return ordered[: _sort_floats(ordered, np.empty((2, len(values)), np.int64))]
