"""Columns that name a row, and do not describe it."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from hornbeam.data.columns import Column
from hornbeam.data.kinds import Kind
from hornbeam.validation.findings import Floats, Rows
from hornbeam.validation.ranked import Ranked, Target, middle_ranks

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ID_WORDS = {"id", "uid", "uuid", "guid"}
_NUMBERING_WORDS = {"code", "index", "key", "no", "nr", "number", "ref", "row", "serial", "unnamed"}
_OWNER_WORDS = {"account", "client", "customer", "member", "patient", "person", "subject", "user"}
# Quantities that may well run in even steps, as ids do.
_MEASURING_WORDS = {
    *("year", "yr", "quarter", "month", "week", "day", "date", "hour", "minute", "second"),
    *("years", "months", "weeks", "days", "hours", "minutes", "seconds", "ms"),
    *("time", "timestamp", "epoch", "age", "duration", "dose", "temperature", "temp", "speed"),
    *("depth", "height", "length", "width", "distance", "area", "size", "weight", "volume"),
    *("altitude", "elevation", "pressure", "frequency", "sqft", "km", "cm", "mm", "kg", "mg"),
    *("price", "cost", "amount", "income", "salary", "revenue", "population", "mileage"),
}
_NEARLY_ALL = 0.95
_FEW_ROWS = 10  # so few may be consecutive by chance
_LONG = 500_000
_SLICES = 10


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)] or [""]


def is_named_as_id(name: str) -> bool:
    words = _words(name)
    return bool(_ID_WORDS & {words[0], words[-1]})


def is_named_as_owner(name: str) -> bool:
    """Whether the name is that of someone, or something, that may have several rows."""
    words = [word for word in _words(name) if word not in {*_NUMBERING_WORDS, "name"}]
    return is_named_as_id(name) or (len(words) == 1 and words[0] in _OWNER_WORDS)


def why_an_id(name: str, column: Column) -> str | None:
    """A reason to take a column for an id, where there is no target to go by."""
    ranked = Ranked.of(name, column)
    is_named = is_named_as_id(name) and is_code(ranked)
    return why_a_row_id(ranked, None) or ("it is named as an id" if is_named else None)


def is_code(column: Ranked) -> bool:
    """Whether it holds text or whole numbers."""
    if column.kind is not Kind.NUMBER:
        return column.kind is Kind.CATEGORY
    known = column.values[column.is_known]
    return bool(len(known) and np.isfinite(known).all() and (known == np.floor(known)).all())


def why_a_row_id(column: Ranked, target: Target | None) -> str | None:
    """A reason to think that a column has a value for each row, and no meaning."""
    n_known, words = column.is_known.sum(), _words(column.name)
    is_filled = n_known >= len(column.values) / 2  # or else its gaps may be what matters
    if not (is_filled and is_code(column) and column.n_distinct > max(2, _NEARLY_ALL * n_known)):
        return None
    values = column.values[column.is_known]
    if column.kind is Kind.CATEGORY:
        example = column.levels[int(values[0])]
        return f"its text, such as {example!r:.40}, is different in nearly every row"
    if is_named_as_id(column.name) or words[-1] in _NUMBERING_WORDS:
        return "it gives each row a number of its own"
    if n_known <= _FEW_ROWS or _MEASURING_WORDS & set(words):
        return None
    return _why_numbers_are_ids(values, target and target.take(np.flatnonzero(column.is_known)))


def _why_numbers_are_ids(values: NDArray[Any], target: Target | None) -> str | None:
    """Being distinct or sorted is not enough: many measurements are both."""
    distinct, order = np.unique(values), np.argsort(values, kind="stable")
    # As unsigned numbers, integers too long for a float still differ exactly, and never overflow.
    gaps = np.diff(distinct if distinct.dtype.kind == "f" else distinct.astype(np.uint64))
    gaps = gaps.astype(np.float64)
    is_in_order = _is_sorted(values)
    is_unrelated = target is not None and not _moves_with(target, order)
    follows_target = target is not None and _is_sorted_by(target, order)
    if _is_too_even(gaps):
        counts_rows = distinct[0] in (0, 1) and (gaps == 1).all()
        is_plain = target is None and (gaps == 1).all()
        if counts_rows or is_plain or is_in_order or is_unrelated or follows_target:
            return "it only numbers the rows"
    if _is_flat(gaps):
        if is_in_order and follows_target:
            return "it numbers the rows of a file that is sorted by the target"
        is_long = distinct[0] >= 0 and int(distinct[-1]) >= _LONG
        if is_long and is_unrelated:
            return "it gives each row a long number of its own, unrelated to the target"
    return None


def _is_sorted(values: NDArray[Any]) -> bool:
    rises, falls = (values[1:] >= values[:-1]).mean(), (values[1:] <= values[:-1]).mean()
    return bool(max(rises, falls) > _NEARLY_ALL)


def _is_too_even(gaps: Floats) -> bool:
    """Between values drawn at random, two gaps in a row differ by half their sum, on average."""
    contrasts = abs(np.diff(gaps)) / (gaps[1:] + gaps[:-1])
    return bool(contrasts.mean() < min(0.42, 0.5 - 1.2 / np.sqrt(len(contrasts))))


def _is_flat(gaps: Floats) -> bool:
    """Whether values are spread evenly over their range, as few measurements are."""
    places = np.append(0, gaps.cumsum()) / gaps.sum()
    strays = abs(places - np.linspace(0, 1, len(places)))
    return bool(strays.max() < 0.02 + 1.6 / np.sqrt(len(places)))


def _is_sorted_by(target: Target, order: Rows) -> bool:
    steps = np.diff(target.values[order])
    n_runs = np.count_nonzero(steps) + 1
    is_one_way = not target.is_class and min((steps > 0).sum(), (steps < 0).sum()) == 0
    return bool(is_one_way or (target.is_class and n_runs == len(np.unique(target.values))))


def _moves_with(target: Target, order: Rows) -> bool:
    """Whether the target differs among slices of the rows, in this order, by more than chance."""
    slices = np.arange(len(order)) * _SLICES // len(order)
    sizes = np.bincount(slices)
    if target.is_class:
        commonest = np.argsort(-np.bincount(target.values.astype(np.intp)))[:_SLICES]
        views = [1.0 * (target.values == each) for each in commonest]
    else:
        views = [middle_ranks(target.values)]
    for view in views:
        sums = np.bincount(slices, view[order] - view.mean())
        spread = (sums**2 / sizes).sum() / (view.var() or 1)  # chi-squared, if by chance
        if chdtrc(_SLICES - 1, spread) < 0.01 / len(views):
            return True
    return False
