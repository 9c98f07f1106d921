"""Putting a node's rows in order of their keys, by a radix sort."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import bits_of
from hornbeam.runtime.memory import stack_integers, unsigned

Keys = NDArray[np.int32]
_MAX_DIGIT_BITS = 11
_MAX_DIGITS = 2**_MAX_DIGIT_BITS


@inlined
def bit_length(number: int) -> int:
    return max((bits_of(float(number)) >> 52) - 1022, 0)


@inlined
def key_in(entry: int) -> int:
    return entry >> 32


@inlined
def place_in(entry: int) -> int:
    return entry & 0xFFFFFFFF


@routine
def sort_keys(keys: Keys, low: int, high: int, entries: NDArray[np.int64]) -> None:
    """Fill `entries[0]` with each key less `low`, above its place. `entries[1]` is scratch."""
    n_bits = bit_length(high - low)
    n_passes = -(-n_bits // min(bit_length(len(keys)) + 1, _MAX_DIGIT_BITS))
    digit_bits = -(-n_bits // n_passes)
    mask, starts = (1 << digit_bits) - 1, stack_integers(_MAX_DIGITS)
    for i in range(len(keys)):
        entries[n_passes & 1, i] = ((keys[i] - low) << 32) | i

    for remaining in range(n_passes, 0, -1):
        source, target = entries[remaining & 1, : len(keys)], entries[1 - (remaining & 1)]
        shift = 32 + digit_bits * (n_passes - remaining)
        starts[: mask + 1] = 0
        for i in range(len(source)):
            starts[unsigned((source[i] >> shift) & mask)] += 1
        before = 0
        for digit in range(mask + 1):
            starts[digit], before = before, before + starts[digit]
        for i in range(len(source)):
            digit = unsigned((source[i] >> shift) & mask)
            target[unsigned(starts[digit])] = source[i]
            starts[digit] += 1
