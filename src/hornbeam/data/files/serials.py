"""Dates as a spreadsheet keeps them, and saves them once their format is lost: 46106.5."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.buffers import null_flags, stored_values
from hornbeam.data.files.arrays import from_numpy, matches, only_where

_DAY_ZERO = np.datetime64("1899-12-30", "us")
_FIRST, _LAST = 10_000, 80_000  # 1927 and 2119
_LATEST = 30_000, 55_000  # of a table's dates, 1982 to 2050; other programs count days otherwise
_RECENT = 40_179, 49_310  # 2010 to 2035
_FEWEST_DAYS = 5
_SPELLED = r"^[1-7]\d{4}(?:[.,]\d+)?$"
_DATE_WORD = re.compile(
    r"\b(?:(?:birth|start|end)?date(?:time)?|dob|birthday|fecha)\b|datum\b|日期|日付"
)
_MOMENT_WORD = re.compile(r"\btimestamp\b|ed (?:at|on)$")  # also of seconds, and in "valued at"
_QUANTITY = re.compile(
    r"\b(?:to|from|at|on|by|per|since|until|before|after|above) "
    r"|\b(?:count|sum|total|amount|price|sales|balance|diff|delta|days|seconds|secs?|ms|id)$"
)


def names_a_date(name: str) -> bool:
    """
    >>> [names_a_date(each) for each in ("OrderDate", "created_at", "update", "Sales to date")]
    [True, True, False, False]
    """
    words = _words_of(name)
    return bool(_DATE_WORD.search(words) or _MOMENT_WORD.search(words)) and not _QUANTITY.search(
        words
    )


def _words_of(name: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def can_be_serials(values: pa.ChunkedArray) -> bool:
    least, most = _range(values)
    return least >= _FIRST and most < _LAST


def are_named_serials(values: pa.ChunkedArray, name: str) -> bool:
    """Whether numbers are called dates, and fit as usual ones."""
    if not names_a_date(name):
        return False
    if not _DATE_WORD.search(_words_of(name)):
        return resemble_serials(values)
    least, most = _range(values)
    return least >= _FIRST and _LATEST[0] <= most < _LATEST[1]


def resemble_serials(values: pa.ChunkedArray) -> bool:
    """Whether numbers all lie among those of recent years."""
    start = values[0].as_py()
    if start is not None and not _RECENT[0] <= start < _RECENT[1]:
        return False  # which spares nearly every column the rest
    least, most = _range(values)
    return _RECENT[0] <= least <= most < _RECENT[1] and len(pc.unique(values)) >= _FEWEST_DAYS


def _range(values: pa.ChunkedArray) -> tuple[float, float]:
    ends = pc.min_max(values).as_py()
    return (0, 0) if ends["min"] is None else (ends["min"], ends["max"])


def as_dates(serials: pa.Array) -> pa.Array:
    """To the second, since a day's fraction is seldom saved to more."""
    days, is_known = stored_values(serials.cast(pa.float64())), ~null_flags(serials)
    seconds = np.where(is_known, days, 0) * 86_400
    return from_numpy(_DAY_ZERO + seconds.round().astype("timedelta64[s]"), is_known)


def read_serials(cells: pa.Array) -> pa.Array:
    """Text as times; null where it is no serial."""
    spelled = only_where(matches(cells, _SPELLED), cells)
    return as_dates(pc.replace_substring(spelled, ",", "."))
