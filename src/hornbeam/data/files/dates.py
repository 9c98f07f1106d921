"""Dates and times as people write them: 2026-03-04T05:06Z or 4/3/26 5:06 PM or 4 March 2026."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hornbeam.data.files.arrays import (
    count,
    from_numpy,
    matches,
    only_where,
    replace,
    text,
    texts,
    to_numpy,
)

_MANY_CELLS = 200
_MONTHS = "january february march april may june july august september october november december"
_ABBREVIATIONS = [month[:3] for month in _MONTHS.split()]
_MONTH = "(?:" + "|".join([*_MONTHS.split(), "sept", *_ABBREVIATIONS]) + ")"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_ORDINAL = "(?:st|nd|rd|th)?"
_GAP = "[-/., ]+"

# Loose enough to take any date apart; `_SHAPES` says which of its matches are dates.
_FIELDS = (
    rf"^{_WEEKDAY}(?P<first>\d+|[a-z]+){_ORDINAL}{_GAP}(?P<second>\d+|[a-z]+){_ORDINAL}{_GAP}"
    r"(?P<third>\d{1,4})(?:[t, ]+(?P<hours>\d\d?)(?::(?P<minutes>[0-5]\d))?"
    r"(?::(?P<seconds>[0-5]\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)?\p{Zs}?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<zone_hours>[-+]\d\d):?(?P<zone_minutes>[0-5]\d)?)?)?$"
)
_SHAPES = (
    rf"\d{{4}}[-/.](?:\d\d?|{_MONTH})[-/.]\d\d?",
    r"\d\d?(?:/\d\d?/|-\d\d?-|\. ?\d\d?\. ?)\d{4}",
    r"\d\d?/\d\d?/\d\d|\d\d-\d\d-\d\d|\d\d\.\d\d\.\d\d",  # but 1.2.10 is a version
    rf"(?:\d\d?{_ORDINAL}{_GAP}{_MONTH}|{_MONTH}{_GAP}\d\d?{_ORDINAL}){_GAP}(?:\d\d){{1,2}}",
)
_DATE = rf"^{_WEEKDAY}(?:{'|'.join(_SHAPES)})(?:$|[t, ])"


def read_dates(cells: pa.Array) -> dict[str, pa.Array]:
    """For each order of day and month, lower-case `cells` as times; null where they do not fit."""
    return (_by_day_and_clock(cells) if len(cells) >= _MANY_CELLS else None) or _read_whole(cells)


def _by_day_and_clock(cells: pa.Array) -> dict[str, pa.Array] | None:
    """Many instants share few days and times of day. None unless each cell is both."""
    n_fitting = count(matches(cells, r"^[-/.\d]+ \d"))
    if not n_fitting or n_fitting + cells.null_count < len(cells):
        return None
    halves = pc.split_pattern(cells, " ", max_splits=1)
    places = from_numpy(np.arange(2))
    days, clocks = (pc.list_element(halves, place).dictionary_encode() for place in places)
    on_first_day = pc.binary_join_element_wise(text("1970-01-01"), clocks.dictionary, text(" "))
    times, dates = _read_whole(on_first_day)["dmy"], _read_whole(days.dictionary)
    if times.null_count or pc.coalesce(*dates.values()).null_count:
        return None
    offsets = times.cast(pa.int64()).take(clocks.indices)
    return {
        order: pc.add(each.cast(pa.int64()).take(days.indices), offsets).cast(times.type)
        for order, each in dates.items()
    }


def _read_whole(cells: pa.Array) -> dict[str, pa.Array]:
    if count(pc.match_substring(cells, "年")):
        cells = replace(cells, r"^(\d{4})年(\d\d?)月(\d\d?)日", r"\1-\2-\3")
    cells = only_where(matches(cells, _DATE), cells)
    if cells.null_count == len(cells):
        return dict.fromkeys(("dmy", "mdy"), pa.nulls(len(cells), pa.timestamp("us")))
    parts = pc.extract_regex(cells, _FIELDS)
    fields = dict(zip((field.name for field in parts.type), parts.flatten(), strict=True))
    first, second, third = (_number(fields[name]) for name in ("first", "second", "third"))
    first_named, second_named = _month(fields["first"]), _month(fields["second"])
    first, second = first + first_named, second + second_named
    year_first = _has(fields["first"], r"\d{4}")
    century = np.where(third < 69, 2000, 1900) * ~_has(fields["third"], r"\d{4}")  # as POSIX
    year = np.where(year_first, first, century + third)
    clock, valid_clock = _microseconds(fields)
    zoned = count(matches(fields["utc"], ".")) or count(matches(fields["zone_hours"], "."))

    readings = {}
    for order in ("dmy", "mdy"):
        month_first = ~year_first & (second_named == 0) & ((first_named > 0) | (order == "mdy"))
        month = np.where(month_first, first, second)
        day = np.select([year_first, month_first], [third, second], first)
        months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
        exists = (month >= 1) & (month <= 12) & (days.astype(months.dtype) == months)
        instants = days.astype("datetime64[us]").view(np.int64) + clock
        dtype = pa.timestamp("us", "UTC" if zoned else None)
        readings[order] = from_numpy(instants, exists & valid_clock).cast(dtype)
    return readings


def _microseconds(fields: dict[str, pa.Array]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """The time since midnight UTC, and whether a clock can show it."""
    hours = _number(fields["hours"])
    twelve_hour = _has(fields["half"], ".")
    valid = hours <= np.where(twelve_hour, 12, 23)
    hours = np.where(twelve_hour, hours % 12 + 12 * _has(fields["half"], "p"), hours)
    zone = 60 * _number(pc.utf8_ltrim(fields["zone_hours"], "-+")) + _number(fields["zone_minutes"])
    zone = np.where(_has(fields["zone_hours"], "-"), -zone, zone)
    seconds = 60 * (60 * hours + _number(fields["minutes"]) - zone) + _number(fields["seconds"])
    return 10**6 * seconds + _number(pc.utf8_rpad(fields["fraction"], 6, "0")), valid


def _number(field: pa.Array) -> NDArray[np.int64]:
    """0 where the field is absent, or a word."""
    return to_numpy(only_where(pc.ascii_is_decimal(field), field))


def _month(field: pa.Array) -> NDArray[np.int64]:
    """1 to 12 where the field names a month, else 0."""
    return to_numpy(pc.index_in(pc.utf8_slice_codeunits(field, 0, 3), texts("", *_ABBREVIATIONS)))


def _has(field: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return to_numpy(matches(field, pattern)).astype(bool)
