"""A number far from all the others in its column: a slip, or a code such as -999 for "unknown"."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.cli.output import note_some
from hornbeam.data.columns import Numbers, read_column
from hornbeam.data.files import TableFile
from hornbeam.data.kinds import Kind
from hornbeam.data.phrases import counted, figure

_FAR = 10  # times the range of the others
_FEWEST_OTHERS = 10  # distinct values
_GLANCE = 1000  # rows


def note_strays(file: TableFile, names: Iterable[str]) -> None:
    """For columns in which size counts, and not only order."""
    kinds = file.kinds
    numeric = (name for name in names if kinds.get(name) is Kind.NUMBER)
    note_some(text for name in numeric for text in _about_strays(file, name))


def _about_strays(file: TableFile, name: str) -> Iterator[str]:
    column = read_column(file.table[name], name)
    if not isinstance(column, Numbers):
        return
    for stray in _strays(column.values):
        rows = np.flatnonzero(column.values == stray)
        yield (
            f"{name!r} is {figure(stray)} in {counted(len(rows), 'row')}, first at "
            f"{file.place(int(rows[0]))}. That is far from its other values, and sways the result. "
            "If it stands for a missing value, pass it to --missing."
        )


def _strays(values: NDArray[Any]) -> list[Any]:
    """The least value, the greatest, both or neither."""
    ends = np.fmin.reduce(values), np.fmax.reduce(values)

    def far_from(some: NDArray[Any]) -> list[Any]:
        others = np.unique(some[(ends[0] < some) & (some < ends[1])]).astype(np.float64)
        if len(others) < _FEWEST_OTHERS:
            return []
        reach = _FAR * (others[-1] - others[0])
        return [each for each in ends if not others[0] - reach <= each <= others[-1] + reach]

    return far_from(values[:: len(values) // _GLANCE + 1]) and far_from(values)
