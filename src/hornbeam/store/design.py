"""Encoded rows to arrays, and back."""

import numpy as np

from hornbeam.data.design import Design
from hornbeam.data.layout import Layout
from hornbeam.store.arrays import Arrays, require, take_array


def design_to_arrays(design: Design) -> Arrays:
    if design.sparse is None:
        return {"dense": design.dense}
    starts, columns = design.sparse.indptr.astype(np.int64), design.sparse.indices.astype(np.int32)
    return {
        "dense": design.dense,
        "starts": starts,
        "columns": columns,
        "cells": design.sparse.data,
    }


def design_from_arrays(arrays: Arrays, n_rows: int, layout: Layout) -> Design:
    n_columns = len(layout.sources)
    dtype = np.float32 if arrays["dense"].dtype == np.float32 else np.float64
    design = Design(take_array(arrays, "dense", dtype, n_rows, None))
    require(design.n_dense in (0, layout.n_dense, n_columns), "dense")
    if design.n_dense != n_columns:
        from scipy import sparse  # slow to import, and most models have no use for it

        cells = take_array(arrays, "cells", np.float64, None)
        columns = take_array(arrays, "columns", np.int32, len(cells))
        starts = take_array(arrays, "starts", np.int64, n_rows + 1)
        require(
            starts[0] == 0 and starts[-1] == len(cells) and (np.diff(starts) >= 0).all(), "starts"
        )
        require((columns >= 0) & (columns < n_columns - design.n_dense), "columns")
        design = Design(
            design.dense,
            sparse.csr_array((cells, columns, starts), (n_rows, n_columns - design.n_dense)),
        )
    require(design.is_complete(), "rows")
    return design
