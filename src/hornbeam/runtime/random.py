"""Random numbers without state: each is a hash of a seed and a position.

A row therefore draws the same number whichever thread or machine holds it.
"""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined

# The constants of SplitMix64 (Steele, Lea and Flood, 2014).
_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


@inlined
def draw(seed: Any, position: Any) -> Any:
    """63 random bits, which can serve as a new seed. NumPy calls it with arrays of positions."""
    bits = (np.uint64(position) + np.uint64(1)) * _STRIDE + np.uint64(seed)
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))


@inlined
def uniform(seed: Any, position: Any) -> Any:
    """A number in [0, 1)."""
    return (draw(seed, position) >> 10) * 2.0**-53


def uniforms(seed: int, purpose: str, count: int) -> NDArray[np.float64]:
    """`count` numbers in [0, 1), unrelated to those drawn for any other purpose."""
    return uniform(seed_for(seed, purpose), np.arange(count, dtype=np.uint64))


def seed_for(seed: int, purpose: str) -> int:
    """A seed of its own for each use of randomness."""
    return int(draw(seed, np.array([zlib.crc32(purpose.encode())], np.uint64))[0])
