"""Putting a node's rows in order of their keys, by a radix sort."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.radix import bit_length, count_passes, sort_by_bits

Keys = NDArray[np.int32]
HALF_BITS = 32


@inlined
def entry_of(key: Any, place: Any) -> Any:
    """One integer for both, which sorts by the key."""
    return (key << HALF_BITS) | place


@inlined
def key_in(entry: int) -> int:
    return entry >> HALF_BITS


@inlined
def place_in(entry: int) -> int:
    return entry & 0xFFFFFFFF


@routine
def sort_keys(keys: Keys, low: int, high: int, entries: NDArray[np.int64]) -> None:
    """Fill `entries[0]` with each key less `low`, above its place. `entries[1]` is scratch."""
    n_bits = bit_length(high - low)
    unsorted = entries[count_passes(len(keys), n_bits) & 1]
    for i in range(len(keys)):
        unsorted[i] = entry_of(keys[i] - low, i)
    sort_by_bits(entries, len(keys), HALF_BITS, n_bits)
