"""Counts, numbers and lists as a sentence has them. `--help` imports it, so it needs no NumPy."""

import datetime
import math
from collections import Counter
from collections.abc import Iterable, Sequence

_EPOCH = datetime.datetime(1970, 1, 1)
_YEARS_1_TO_9999 = -62_135_596_800, 253_402_300_799


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float, digits: int = 5) -> str:
    """To so many digits, but a large number whole.

    >>> figure(0.123456), figure(1234.56, 3), figure(123456.7)
    ('0.12346', '1,235', '123,457')
    """
    is_large = 10 ** (digits - 1) <= abs(value) < 10**12
    return f"{value:,.0f}" if is_large else f"{value:.{digits}g}"


def moment(seconds: float, with_time: bool = False) -> str:
    """A date that is held as seconds since 1970."""
    first, last = _YEARS_1_TO_9999
    instant = _EPOCH + datetime.timedelta(seconds=round(min(max(seconds, first), last)))
    return str(instant if with_time else instant.date())


def joined(phrases: Sequence[str]) -> str:
    """
    >>> joined(["age", "sex", "height"])
    'age, sex and height'
    """
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def decimals_for(value: float, margin: float) -> int:
    """Enough to show two digits of the margin, or four of a value that has none."""
    scale = margin if margin > 0 else abs(value) / 100
    return max(1 - math.floor(math.log10(scale)), 0) if 0 < scale < math.inf else 0


def rounded(value: float, decimals: int) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:z,.{decimals}f}" if decimals <= 6 and abs(value) < 1e12 else f"{value:.4g}"


def with_margin(value: float, margin: float) -> str:
    """
    >>> with_margin(0.27481, 0.0093), with_margin(2.5, math.nan)
    ('0.2748 ± 0.0093', '2.500')
    """
    decimals = decimals_for(value, margin)
    return rounded(value, decimals) + f" ± {rounded(margin, decimals)}" * (margin == margin)


def file_size(n_bytes: int) -> str:
    return f"{n_bytes / 1e6:,.1f} MB" if n_bytes >= 1e6 else f"{math.ceil(n_bytes / 1e3)} kB"


def by_kind(kinds: Iterable[str]) -> str:
    """
    >>> by_kind(["date", "number", "number"])
    '2 number, 1 date'
    """
    return ", ".join(f"{count:,} {kind}" for kind, count in Counter(kinds).most_common())


def duration(seconds: float) -> str:
    return f"{seconds:,.{decimals_for(seconds, seconds)}f} s"
