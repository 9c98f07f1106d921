"""The columns that `--group` and `--time` name, which say how rows may be held out."""

import re
from dataclasses import replace

import numpy as np

from hornbeam.cli.output import note
from hornbeam.cli.reading import blaming, refuse_rows
from hornbeam.data.columns import read_column
from hornbeam.data.files import TableFile
from hornbeam.data.phrases import counted
from hornbeam.errors import InputError
from hornbeam.validation.findings import Rows
from hornbeam.validation.ranked import Ranked

_PERIOD = re.compile(r"\d{4}\D{0,2}\d{1,2}")  # such as 2026-Q1: in the order of time, as text


def _read_labels(file: TableFile, name: str) -> Ranked:
    with blaming(file):
        return Ranked.of(name, read_column(file.table[name], f"Column {name!r}"))


def _require_several(file: TableFile, labels: Ranked, option: str) -> Ranked:
    if labels.n_distinct < 2:
        raise InputError(
            f"{file.name}: {labels.name!r} is the same in every row, so {option} cannot split them."
        )
    return labels


def read_groups(file: TableFile, name: str | None, rows: Rows) -> Ranked | None:
    if name is None:
        return None
    groups = _require_several(file, _read_labels(file, name).take(rows), "--group")
    if n_without := (~groups.is_known).sum():
        note(f"Took {counted(n_without, 'row')} with no {name!r} for groups of one.")
    own_numbers = len(groups.counts) + np.arange(len(rows))
    return replace(groups, values=np.where(groups.is_known, groups.ranks, own_numbers))


def require_times(file: TableFile, name: str, rows: Rows) -> Ranked:
    """The whole column, once each of `rows` is known to have a time."""
    times = _read_labels(file, name)
    is_undated = np.zeros(len(times.values), np.bool_)
    is_undated[rows] = ~times.is_known[rows]
    refuse_rows(file, name, is_undated, "is empty, and --time must place every row")
    return times


def read_times(file: TableFile, name: str | None, rows: Rows) -> Ranked | None:
    if name is None:
        return None
    times = require_times(file, name, rows)
    is_even = len(set(map(len, times.levels))) <= 1
    if odd := [level for level in times.levels if not (is_even and _PERIOD.fullmatch(level))]:
        raise InputError(
            f"{file.name}: --time needs dates or numbers, but {name!r} holds text, "
            f"such as {odd[0]!r:.40}."
        )
    return _require_several(file, times.take(rows), "--time")
