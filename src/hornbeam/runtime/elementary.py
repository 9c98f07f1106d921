"""exp and log as polynomials: they vectorise, and give the same bits on every machine."""

import math

from hornbeam.runtime.jit import inlined
from hornbeam.runtime.lanes import bits_of, float_from_bits

# Adding this to a float under 2**51 rounds it to a whole number, which then sits in the low bits.
ROUNDER = 1.5 * 2.0**52
ROUNDER_BITS = 0x4338000000000000

_LN2 = math.log(2)
_LN2_HIGH = math.floor(_LN2 * 2**32) / 2**32  # short, so that its multiples are exact
_LN2_LOW = 1.9082149292705877e-10
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


@inlined
def whole(number: float) -> int:
    """The nearest integer, for numbers under 2**51. Unlike a cast, it vectorises on AVX2."""
    return bits_of(number + ROUNDER) - ROUNDER_BITS


@inlined
def as_float(integer: int) -> float:
    """The inverse of `whole`; it takes vectors too."""
    return float_from_bits(integer + ROUNDER_BITS) - ROUNDER


@inlined
def exp(x: float) -> float:
    """e**x to 14 digits, with x held to [-300, 300] so that sums and squares stay finite."""
    x = -300.0 if x < -300.0 else 300.0 if x > 300.0 else x
    power = whole(x * (1 / _LN2))
    r = x - as_float(power) * _LN2_HIGH - as_float(power) * _LN2_LOW
    # Taylor's series, in groups that do not wait for each other.
    r2 = r * r
    r4 = r2 * r2
    low = (1 + r) + r2 * (1 / 2 + r * (1 / 6))
    middle = (1 / 24 + r * (1 / 120)) + r2 * (1 / 720 + r * (1 / 5040))
    high = (1 / 40320 + r * (1 / 362880)) + r2 * (1 / 3628800 + r * (1 / 39916800))
    return (low + r4 * (middle + r4 * high)) * float_from_bits((power + 1023) << 52)


@inlined
def log(x: float) -> float:
    """The natural logarithm of a positive number, to 13 digits."""
    power = (bits_of(x) - _SQRT_HALF_BITS) >> 52
    mantissa = float_from_bits(bits_of(x) - (power << 52))  # in [√½, √2)
    s = (mantissa - 1) / (mantissa + 1)  # log(mantissa) = 2 atanh(s)
    s2 = s * s
    s4 = s2 * s2
    low = (1 + s2 * (1 / 3)) + s4 * (1 / 5 + s2 * (1 / 7))
    high = (1 / 9 + s2 * (1 / 11)) + s4 * (1 / 13 + s2 * (1 / 15))
    return as_float(power) * _LN2 + 2 * s * (low + s4 * s4 * high)
