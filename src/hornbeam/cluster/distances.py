"""Squared distances from rows to centres, in float64."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.cluster.sparse_distances import (
    add_sparse_squares,
    by_column,
    label_sparse_rows,
    measure_sparse_rows,
)
from hornbeam.data.design import Design, Floats
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.float_lanes import converted, load_cells, padded
from hornbeam.runtime.jit import inlined, kernel, routine
from hornbeam.runtime.lanes import WORD_LANES, repeat, sum_lanes
from hornbeam.runtime.team import Team

Labels = NDArray[np.int32]
Reals = NDArray[np.floating]

_SPAN_STEPS = 1 << 21


@inlined
def squared_distance(table: Reals, row: int, others: Reals, other: int) -> float:
    total = zero = repeat(0.0, WORD_LANES)
    for column in range(0, table.shape[1], WORD_LANES):
        step = converted(load_cells(table, row, column, zero), zero)
        step -= converted(load_cells(others, other, column, zero), zero)
        total += step * step
    return sum_lanes(total)


@routine
def nearest_centre(table: Reals, row: int, centres: Floats) -> int:
    """The first, if several are as near."""
    least, nearest = np.inf, 0
    for centre in range(len(centres)):
        square = squared_distance(table, row, centres, centre)
        if square < least:
            least, nearest = square, centre
    return nearest


@kernel
def label_rows(table: Reals, centres: Floats, out: Labels) -> None:
    for row in range(len(table)):
        out[row] = nearest_centre(table, row, centres)


@kernel
def _to_each(table: Reals, centres: Floats, out: Floats) -> None:
    for row in range(len(table)):
        for centre in range(len(centres)):
            out[row, centre] = squared_distance(table, row, centres, centre)


@kernel
def _to_own(table: Reals, centres: Floats, labels: Labels, out: Floats) -> None:
    for row in range(len(table)):
        out[row] = squared_distance(table, row, centres, labels[row])


def _by_spans(design: Design, k: int, team: Team, work: Callable[[slice], None]) -> None:
    steps_per_row = k * (design.n_entries // max(design.n_rows, 1) + WORD_LANES)
    n_spans = padded(design.n_rows * steps_per_row // _SPAN_STEPS + 1, team.size)
    team.map(lambda span, _: work(slice(*span)), spans(design.n_rows, design.n_rows // n_spans + 1))


class Ruler:
    """Measures every distance to these centres, from designs with so many dense columns."""

    def __init__(self, centres: Reals, n_dense: int) -> None:
        whole = np.require(centres, np.float64, ["C", "W"])
        self._k, self._dense = len(whole), np.ascontiguousarray(whole[:, :n_dense])
        self._sparse = by_column(whole, n_dense) if n_dense < whole.shape[1] else None

    def _fill(self, for_dense: Any, for_sparse: Any, design: Design, out: Any, team: Team) -> Any:
        table, entries = design.dense, design.entries

        def fill(rows: slice) -> None:
            if self._sparse:
                scratch = np.empty(self._sparse.cells.shape[1])
                for_sparse(table[rows], entries, rows.start, self._sparse, scratch, out[rows])
            else:
                for_dense(table[rows], self._dense, out[rows])

        _by_spans(design, self._k, team, fill)
        return out

    def to_each(self, design: Design, team: Team) -> Floats:
        out = np.empty((design.n_rows, self._k))
        return self._fill(_to_each, measure_sparse_rows, design, out, team)

    def nearest(self, design: Design, team: Team) -> Labels:
        out = np.empty(design.n_rows, np.int32)
        return self._fill(label_rows, label_sparse_rows, design, out, team)

    def to_own(self, design: Design, labels: Labels, team: Team) -> Floats:
        table, entries, out = design.dense, design.entries, np.empty(design.n_rows)

        def fill(rows: slice) -> None:
            _to_own(table[rows], self._dense, labels[rows], out[rows])
            if self._sparse:
                add_sparse_squares(entries, rows.start, self._sparse, labels[rows], out[rows])

        _by_spans(design, 1, team, fill)
        return out
