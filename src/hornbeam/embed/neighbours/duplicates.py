"""Telling equal rows by 63-bit fingerprints, which are the same for dense and sparse ones.

Two of a million different rows share one about once in twenty million tables.
"""

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design, Entries
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import bits_of
from hornbeam.runtime.random import draw

Fingerprints = NDArray[np.int64]


@inlined
def _mark(cell: float, column: int) -> int:
    return draw(draw(bits_of(np.float64(cell)), 0), column) if cell != 0 else 0


@kernel
def _mark_dense(table: NDArray[np.floating], out: Fingerprints) -> None:
    for row in range(len(table)):
        total = 0
        for column in range(table.shape[1]):
            total += _mark(table[row, column], column)
        out[row] = total


@kernel
def _mark_sparse(entries: Entries, n_dense: int, out: Fingerprints) -> None:
    for row in range(len(out)):
        for entry in range(entries.starts[row], entries.starts[row + 1]):
            out[row] += _mark(entries.cells[entry], n_dense + entries.columns[entry])


def fingerprints(design: Design) -> Fingerprints:
    marks = np.empty(design.n_rows, np.int64)
    _mark_dense(design.dense, marks)
    if design.sparse is not None:
        _mark_sparse(design.entries, design.n_dense, marks)
    return marks


def distinct_rows(marks: Fingerprints) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first of each set of equal rows, in order, and each row's place among those."""
    ordered = np.sort(marks)
    if (ordered[1:] != ordered[:-1]).all():
        return np.arange(len(marks)), np.arange(len(marks))
    _, firsts, places = np.unique(marks, return_index=True, return_inverse=True)
    kept = np.sort(firsts)
    return kept, kept.searchsorted(firsts)[places]
