"""The columns of a wide sparse matrix. Each is a sparse input, so a row costs what it holds."""

from typing import NamedTuple

import numpy as np

from hornbeam.data.matrix import Matrix
from hornbeam.model.mixture.codebook import Floats, append
from hornbeam.model.mixture.networks import Indices, Inputs
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.jit import bound_at_first_call, kernel

_BLOCK_CELLS = 2**20
_MOST_SIZES = 10.0  # an entry counts as at most so many times its column's usual size


class Entries(NamedTuple):
    """Cells that are not 0, in compressed rows, by ascending column."""

    starts: Indices
    columns: Indices
    values: Floats


def entries_of_row(row: Floats) -> Entries:
    columns = (row != 0).nonzero()[0]
    return Entries(np.array([0, len(columns)]), columns, row[columns])


def entries_of_rows(matrix: Matrix, start: int, stop: int, scattered: Indices) -> Entries:
    """Those of the scattered columns, and maybe of others."""
    from scipy import sparse  # slow to import, and most tables have no use for it

    if matrix.is_sparse and not np.isin(scattered, list(matrix.loose)).any():
        rows = matrix.by_row[start:stop]
    else:
        blocks = spans(stop - start, _BLOCK_CELLS // matrix.n_columns + 1)
        parts = (matrix.dense(slice(start + first, start + last)) for first, last in blocks)
        rows = sparse.vstack([sparse.csr_array(each) for each in parts], format="csr")
    starts, columns = rows.indptr.astype(np.int64), rows.indices.astype(np.int64)
    return Entries(starts, columns, rows.data.astype(np.float64))


@bound_at_first_call
@kernel
def join_entries(
    booked: Inputs,
    entries: Entries,
    inputs: Indices,  # by column. One that is not scattered has NONE, or is past the end
    scales: Floats,
    out: Inputs,
) -> None:
    """Give each row of `out` its sparse inputs in `booked`, and then its entries. A gap is 0."""
    n_entries = 0
    for row in range(len(booked.dense)):
        for at in range(booked.starts[row], booked.starts[row + 1]):
            n_entries = append(out, n_entries, booked.columns[at], booked.values[at])
        for at in range(entries.starts[row], entries.starts[row + 1]):
            column = entries.columns[at]
            size = entries.values[at] * scales[column] if column < len(inputs) else np.nan
            if size == size:
                size = min(max(size, -_MOST_SIZES), _MOST_SIZES)
                n_entries = append(out, n_entries, inputs[column], size)
        out.starts[row + 1] = n_entries
