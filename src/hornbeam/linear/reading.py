"""From a user's table to rows that the solvers can take."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design, Floats
from hornbeam.data.encoding import known_means
from hornbeam.data.layout import Layout
from hornbeam.data.matrix import Matrix
from hornbeam.data.schema import infer_schema, plain_schema
from hornbeam.data.table import Table
from hornbeam.model.linear import linear_layout

_MANY_COLUMNS = 20_000


def read_matrix(table: Table, categorical_features: Any, is_wary: bool) -> tuple[Layout, Matrix]:
    """Unless `is_wary`, an array is taken to have no gaps. The first pass will tell if it has."""
    if table.matrix is None or categorical_features is not None or is_wary or not table.n_columns:
        schema = infer_schema(table, categorical_features)
        return linear_layout(schema), schema.encode(table)
    return linear_layout(plain_schema(table.n_columns)), table.matrix


def complete_design(
    layout: Layout, matrix: Matrix, weights: Floats | None, is_wary: bool
) -> Design:
    """With its column's mean in each gap."""
    if is_wary:
        design = layout.arrange(matrix).in_double()
        return design.filled(known_means(layout, design, weights))
    fields = layout.schema.fields
    gapped = {at for at in matrix.loose if fields[at].has_missing} - set(layout.schema.categories)
    loose = matrix.loose | {at: _filled(matrix.loose[at], weights) for at in gapped}
    return layout.arrange(replace(matrix, loose=loose))


def _filled(column: Any, weights: Floats | None) -> Floats:
    column = column.astype(np.float64)
    is_known = ~np.isnan(column)
    known, shares = column[is_known], None if weights is None else weights[is_known]
    # Taken about one of its cells, a constant column's mean is that very constant.
    column[~is_known] = known[0] + np.average(known - known[0], weights=shares) if len(known) else 0
    return column


def without_empty_columns(design: Design) -> tuple[Design, NDArray[np.bool_] | None]:
    """Hashed words leave most columns empty, and every step would still pay for each.

    Gives a flag for each column that is kept, or None if all are.
    """
    sparse = design.sparse
    if design.n_dense or design.n_columns < max(_MANY_COLUMNS, design.n_entries / 8):
        return design, None
    is_used = np.zeros(design.n_columns, np.bool_)
    is_used[sparse.indices] = is_used[0] = True
    places = np.cumsum(is_used, dtype=np.int32) - 1
    if places[-1] > design.n_columns / 2:
        return design, None
    parts = sparse.data, places[sparse.indices], sparse.indptr
    return Design(design.dense, type(sparse)(parts, (design.n_rows, places[-1] + 1))), is_used
