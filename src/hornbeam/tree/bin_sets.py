"""Sets of bins, as 256 bits."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined

SET_WORDS = 4
BinSet = NDArray[np.int64]  # (SET_WORDS,)


@inlined
def contains(bins: BinSet, member: int) -> int:
    return (bins[member >> 6] >> (member & 63)) & 1


@inlined
def include(bins: BinSet, member: int) -> None:
    bins[member >> 6] |= 1 << (member & 63)


@inlined
def _below(stop: int, word: int) -> int:
    count = stop - 64 * word
    return -1 if count >= 64 else (1 << max(count, 0)) - 1


@inlined
def set_to_range(bins: BinSet, start: int, stop: int) -> None:
    for word in range(SET_WORDS):
        bins[word] = _below(stop, word) & ~_below(start, word)
