"""The products of all pairs of columns, the targets among them: all that least squares needs."""

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.linear.sums.cells import Cells, Span
from hornbeam.linear.sums.scatters import Scatters, add_batch, gather, of_seat
from hornbeam.runtime.jit import bound_at_first_call, kernel, routine
from hornbeam.runtime.team import Board, in_parallel


@routine
def _add_share(
    seat: int,
    cells: Cells,
    span: Span,
    targets: Floats,
    shifts: Floats,
    weights: Floats,
    of_all: Scatters,
) -> None:
    own, n_seats = of_seat(of_all, seat), len(of_all.sums)
    first_target = cells.first_sparse - len(shifts)
    stop = span[0] + span[1] * (seat + 1) // n_seats
    for start in range(span[0] + span[1] * seat // n_seats, stop, len(own.batch)):
        count = min(len(own.batch), stop - start)
        rows, roots, shares = own.rows[0, :count], own.roots[0, :count], weights[start:stop]
        for i in range(count):
            rows[i], roots[i] = start + i, np.sqrt(shares[i]) if len(shares) else 1.0
        gather(cells, rows, roots, own.batch)
        for k in range(len(shifts)):
            for i in range(count):
                target = targets[(start + i) * len(shifts) + k] - shifts[k]
                own.batch[i, first_target + k] = roots[i] * target
        add_batch(cells, rows, roots, own.batch, own.sums[0], start + count)


@kernel
def _add_all_rows(
    board: Board,
    cells: Cells,
    span: Span,
    targets: Floats,
    shifts: Floats,
    weights: Floats,
    of_all: Scatters,
) -> None:
    """Add to each seat's one scatter. The targets, less `shifts`, follow the column of ones."""
    in_parallel(board, _add_share, (cells, span, targets, shifts, weights, of_all))


# By the type of the batch, which is the precision of the products.
ADD_ALL_ROWS = {dtype: bound_at_first_call(_add_all_rows) for dtype in (np.float32, np.float64)}
