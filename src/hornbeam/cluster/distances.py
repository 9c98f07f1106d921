"""Squared distances from rows to centres, in float64."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design, Floats
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.float_lanes import converted, load_cells
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import WORD_LANES, repeat, sum_lanes
from hornbeam.runtime.team import Team

Labels = NDArray[np.int32]

_SPAN_STEPS = 1 << 21


@inlined
def squared_distance(
    table: NDArray[np.floating], row: int, others: NDArray[np.floating], other: int
) -> float:
    total = zero = repeat(0.0, WORD_LANES)
    for column in range(0, table.shape[1], WORD_LANES):
        step = converted(load_cells(table, row, column, zero), zero)
        step -= converted(load_cells(others, other, column, zero), zero)
        total += step * step
    return sum_lanes(total)


@kernel
def _to_each(table: NDArray[np.floating], centres: Floats, out: Floats) -> None:
    for row in range(len(table)):
        for centre in range(len(centres)):
            out[row, centre] = squared_distance(table, row, centres, centre)


@kernel
def _to_own(table: NDArray[np.floating], centres: Floats, labels: Labels, out: Floats) -> None:
    for row in range(len(table)):
        out[row] = squared_distance(table, row, centres, labels[row])


def _row_spans(n_rows: int, steps_per_row: int) -> list[slice]:
    return [slice(*span) for span in spans(n_rows, _SPAN_STEPS // (steps_per_row + 1) + 1)]


def _set_apart_full(design: Design, centres: Any) -> tuple[Any, Floats, Design, Floats]:
    """The sparse columns and the centres' values in them; then the same for mostly full ones.

    Those may lie far from 0, where ‖x‖² − 2x·c + ‖c‖² would round the distance away.
    """
    sparse, rest = design.sparse, centres[:, design.n_dense :]
    is_full = 2 * np.bincount(sparse.indices, minlength=sparse.shape[1]) > design.n_rows
    if not is_full.any():
        return sparse, rest, Design(np.zeros((design.n_rows, 0))), rest[:, :0]
    return (
        sparse[:, ~is_full],
        rest[:, ~is_full],
        Design(sparse[:, is_full].toarray()),
        rest[:, is_full],
    )


def squared_distances(design: Design, centres: NDArray[np.floating], team: Team) -> Floats:
    """(n_rows, n_centres)."""
    table, out = design.dense, np.empty((design.n_rows, len(centres)))
    dense = np.array(centres[:, : design.n_dense], np.float64, order="C")
    team.map(
        lambda rows, _: _to_each(table[rows], dense, out[rows]),
        _row_spans(design.n_rows, len(centres) * (design.n_dense + WORD_LANES)),
    )
    if design.sparse is not None:
        sparse, rest, full, of_full = _set_apart_full(design, centres)
        norms = sparse.power(2).sum(axis=1)[:, None] + (rest**2).sum(axis=1)
        out += np.maximum(norms - 2 * (sparse @ rest.T), 0)
        if full.n_dense:
            out += squared_distances(full, of_full, team)
    return out


def squared_errors(design: Design, centres: Floats, labels: Labels, team: Team) -> Floats:
    """From each row to its own centre."""
    table, out = design.dense, np.empty(design.n_rows)
    dense = np.array(centres[:, : design.n_dense], np.float64, order="C")
    team.map(
        lambda rows, _: _to_own(table[rows], dense, labels[rows], out[rows]),
        _row_spans(design.n_rows, design.n_dense + WORD_LANES),
    )
    if design.sparse is not None:
        sparse, rest, full, of_full = _set_apart_full(design, centres)
        if full.n_dense:
            out += squared_errors(full, of_full, labels, team)
        entries = sparse.tocoo()
        changes = entries.data * (entries.data - 2 * rest[labels[entries.row], entries.col])
        out += np.maximum(
            (rest**2).sum(axis=1)[labels] + np.bincount(entries.row, changes, len(out)), 0
        )
    return out
