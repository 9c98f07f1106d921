"""Looking a table over, before any fit, for what would make a score too kind."""

from collections.abc import Collection

import numpy as np

from hornbeam.data.kinds import Kind
from hornbeam.runtime.random import uniforms
from hornbeam.validation.duplicates import combinations, count_duplicates, find_copies
from hornbeam.validation.findings import Audit, Flag, Rows
from hornbeam.validation.identifiers import is_code, is_named_as_id, is_named_as_owner, why_a_row_id
from hornbeam.validation.leaks import find_leaks
from hornbeam.validation.ranked import Ranked, Target
from hornbeam.validation.splits import ranks_in_class

ROWS_TO_SEARCH = 20_000  # for leaks,
_ROWS_OF_EACH_CLASS = 50  # and at least so many of a rare class
ROWS_PER_LEVEL = 20  # from which a column such as `store_id` describes its rows
_MANY_GROUPS = 100  # enough to search for leaks in one row of each
_MOST_COPIES = 10  # of each row, in a table that has ids


def audit_table(
    columns: list[Ranked],
    target: Target,
    trusted: Collection[str],
    groups: Ranked | None,
    times: Ranked | None,
) -> tuple[Audit, Rows | None]:
    """What was found, and a number for each row that only its copies share, if any has one.

    Neither the times nor any column in `trusted` is taken for an id.
    """
    ids = _find_ids(columns, target, [*trusted, times.name] if times else trusted)
    features = [each for each in columns if each.name not in {flag.column for flag in ids}]
    if not features:
        return Audit(tuple(ids)), None
    clock = [times] if times and all(each.name != times.name for each in features) else []
    copies = find_copies(features + clock, target.values)  # the future may well repeat the past
    n_duplicates = count_duplicates(copies, target.values)

    rows = _rows_to_search(target, copies, groups)
    leaks = find_leaks([each.take(rows) for each in features], target.take(rows))

    advice = [] if groups or times else _advice(columns, copies)
    return Audit(tuple(ids), tuple(leaks), n_duplicates, tuple(advice)), copies


def _rows_to_search(target: Target, copies: Rows | None, groups: Ranked | None) -> Rows:
    """In random order, and independent of one another."""
    rows = np.argsort(uniforms(0, "leaks", len(target.values)))
    if copies is not None:
        rows = rows[_firsts(copies[rows])]
    if groups and groups.n_distinct >= _MANY_GROUPS:
        rows = rows[_firsts(groups.ranks[rows])]
    is_taken = np.arange(len(rows)) < ROWS_TO_SEARCH
    if target.is_class:
        classes = target.values[rows].astype(np.intp)
        is_taken |= ranks_in_class(np.linspace(0, 1, len(rows)), classes)[0] < _ROWS_OF_EACH_CLASS
    return rows[is_taken]


def _firsts(numbers: Rows) -> Rows:
    """The first place of each number, in order."""
    return np.sort(np.unique(numbers, return_index=True)[1])


def _find_ids(columns: list[Ranked], target: Target, trusted: Collection[str]) -> list[Flag]:
    n_rows = len(target.values)
    suspects = [
        each
        for each in columns
        if each.name not in trusted and is_code(each) and each.n_distinct * ROWS_PER_LEVEL > n_rows
    ]
    if not suspects:
        return []
    # A row that was exported twice repeats its id. A table of one category has no such excuse.
    rows = _firsts(combinations([*(each.values for each in columns), target.values]))
    if len(columns) == 1 or len(rows) * _MOST_COPIES < n_rows:
        rows = np.arange(n_rows)
    ids = []
    for column in suspects:
        reason = why_a_row_id(column.take(rows), target.take(rows))
        if not reason and is_named_as_id(column.name) and column.n_distinct > ROWS_PER_LEVEL:
            reason = "it is named as an id"
        if not reason and _is_saved_index(column, columns):
            reason = "it only numbers the rows"
        if reason:
            ids.append(Flag(column.name, reason))
    is_only_input = len(columns) == 1 and columns[0].is_ordered  # as x is, in a table of x and y
    return [] if is_only_input and not is_named_as_id(columns[0].name) else ids


def _is_saved_index(column: Ranked, columns: list[Ranked]) -> bool:
    """pandas and R write the rows' labels first, under no name, beside columns that have names."""
    is_unnamed = [each.name for each in columns if each.name.startswith("column_")] == ["column_1"]
    return is_unnamed and column.name == "column_1" and column.n_distinct == len(column.values)


def _advice(columns: list[Ranked], copies: Rows | None) -> list[str]:
    n_rows = len(columns[0].values) if copies is None else copies.max() + 1
    repeating = [
        f"Rows share values of {each.name!r}. If you will predict for new ones, this score is "
        "too kind: name the column with --group."
        for each in columns
        if is_named_as_owner(each.name) and is_code(each)
        if ROWS_PER_LEVEL < each.n_distinct < 0.8 * min(n_rows, each.is_known.sum())
    ]
    dated = [
        f"The rows are in order of {each.name!r}. If you will predict later rows, this score is "
        "too kind: name the column with --time."
        for each in columns
        if each.kind is Kind.DATE and each.n_distinct > 1
        if min((np.diff(each.ranks) > 0).sum(), (np.diff(each.ranks) < 0).sum()) == 0
    ]
    return repeating[:1] + dated[:1]
