"""A block of rows times a vector, and its transpose times one. Lanes run along the columns.

The two products take turns on each block, so the second finds it in cache. Each also fetches half
of the next block. With `is_squared`, every cell is squared first.
"""

from hornbeam.data.design import Floats
from hornbeam.linear.sums.cells import Cells, Reals, Span, add_to, centred, fetch, stored
from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import WORD_LANES, Lanes, load, repeat, sum_lanes


@inlined
def _four_rows(
    table: Reals, row: int, column: int, origin: Floats, is_squared: bool
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The table's last row stands in for any beyond it."""
    last = len(table) - 1
    a, b = centred(table, row, column, origin), centred(table, min(row + 1, last), column, origin)
    c = centred(table, min(row + 2, last), column, origin)
    d = centred(table, min(row + 3, last), column, origin)
    return (a * a, b * b, c * c, d * d) if is_squared else (a, b, c, d)


@inlined
def _multiply_dense(
    table: Reals, origin: Floats, rows: Span, by: Floats, is_squared: bool, out: Floats
) -> None:
    start, count = rows
    ahead = (start + count) * table.shape[1]
    for i in range(0, count, 4):
        first = second = third = fourth = repeat(0.0, WORD_LANES)
        for column in range(0, len(origin), WORD_LANES):
            a, b, c, d = _four_rows(table, start + i, column, origin, is_squared)
            factors, ahead = load(by, column, WORD_LANES), fetch(table, ahead, 2)
            first, second = first + factors * a, second + factors * b
            third, fourth = third + factors * c, fourth + factors * d
        out.flat[i], out.flat[i + 1] = sum_lanes(first), sum_lanes(second)
        out.flat[i + 2], out.flat[i + 3] = sum_lanes(third), sum_lanes(fourth)


@inlined
def _add_dense(
    table: Reals, origin: Floats, rows: Span, by: Floats, is_squared: bool, out: Floats
) -> None:
    start, count = rows
    ahead = (start + count + count // 2) * table.shape[1]
    for i in range(0, count, 4):
        first, second, third, fourth = by.flat[i], by.flat[i + 1], by.flat[i + 2], by.flat[i + 3]
        for column in range(0, len(origin), WORD_LANES):
            a, b, c, d = _four_rows(table, start + i, column, origin, is_squared)
            add_to(out, column, (first * a + second * b) + (third * c + fourth * d))
            ahead = fetch(table, ahead, 2)


@routine
def multiply(cells: Cells, rows: Span, by: Floats, is_squared: bool, out: Floats) -> None:
    """`out = X[rows] @ by`."""
    if len(cells.single):
        _multiply_dense(cells.single, cells.origin, rows, by, is_squared, out)
    else:
        _multiply_dense(cells.double, cells.origin, rows, by, is_squared, out)
    of_sparse = by[cells.first_sparse :]
    for i in range(rows[1] if len(cells.starts) else 0):
        even = odd = 0.0  # two sums, so that neither waits for the last addition
        for at in stored(cells, rows[0] + i):
            value = cells.entries[at] ** 2 if is_squared else cells.entries[at]
            even, odd = odd, even + value * of_sparse[cells.columns[at]]
        out.flat[i] += even + odd


@routine
def add_transposed(cells: Cells, rows: Span, by: Floats, is_squared: bool, out: Floats) -> None:
    """`out += X[rows].T @ by`, where `by` is 0 past the last of the rows."""
    if len(cells.single):
        _add_dense(cells.single, cells.origin, rows, by, is_squared, out)
    else:
        _add_dense(cells.double, cells.origin, rows, by, is_squared, out)
    of_sparse = out[cells.first_sparse :]
    for i in range(rows[1] if len(cells.starts) else 0):
        factor = by.flat[i]
        for at in stored(cells, rows[0] + i):
            value = cells.entries[at] ** 2 if is_squared else cells.entries[at]
            of_sparse[cells.columns[at]] += value * factor
