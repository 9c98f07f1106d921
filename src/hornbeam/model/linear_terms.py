"""Adding up a linear model's terms, for each way that cells lie. See `Linear._terms`."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Floats
from hornbeam.runtime.float_lanes import converted, load_cells
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import WORD_LANES, Lanes, repeat, sum_lanes, where
from hornbeam.runtime.memory import unsigned


@inlined
def _entry(code: float) -> int:
    return int(code) + 2 if code == code else 0


@kernel
def add_row(
    starts: NDArray[np.int64], means: Floats, table: Floats, row: Floats, out: Floats
) -> bool:
    """Whether the scores are finite."""
    is_finite = True
    for output in range(len(table)):
        score = 0.0
        for column in range(len(means)):
            cell, mean = row[0, column], means[column]
            if mean != mean:
                score += table[output, starts[column] + _entry(cell)]
            elif cell == cell:
                score += (cell - mean) * table[output, starts[column]]
        out[0, output] += score
        is_finite &= np.isfinite(score)
    return is_finite


@inlined
def _steps(cells: NDArray[np.floating], row: int, column: int, centre: Lanes) -> Lanes:
    steps = converted(load_cells(cells, min(row, len(cells) - 1), column, centre), centre) - centre
    return where(steps == steps, steps, 0.0)


@kernel
def add_cells(cells: NDArray[np.floating], means: Floats, table: Floats, out: Floats) -> None:
    """For an array of numbers, four rows abreast. `means` is a table of one row."""
    zero = repeat(0.0, WORD_LANES)
    for row in range(0, len(cells), 4):
        for output in range(len(table)):
            a = b = c = d = zero
            for column in range(0, cells.shape[1], WORD_LANES):
                centre = load_cells(means, 0, column, zero)
                coefs = load_cells(table, output, column, zero)
                a += coefs * _steps(cells, row, column, centre)
                b += coefs * _steps(cells, row + 1, column, centre)
                c += coefs * _steps(cells, row + 2, column, centre)
                d += coefs * _steps(cells, row + 3, column, centre)
            sums = sum_lanes(a), sum_lanes(b), sum_lanes(c), sum_lanes(d)
            for place in range(min(4, len(cells) - row)):
                out[row + place, output] += sums[place]


@kernel
def add_column(
    cells: NDArray[np.floating], start: int, mean: float, table: Floats, out: Floats
) -> None:
    """`cells` is a table of one column, and `out` has a row for each output."""
    for output in range(len(table)):
        if mean != mean:
            for row in range(len(cells)):
                out[output, row] += table[output][start + _entry(cells[row, 0])]
        else:
            coef = table[output, start]
            for row in range(len(cells)):
                step = cells.flat[row] - mean
                out[output, row] += coef * step if step == step else 0.0


@kernel
def add_entries(
    starts: NDArray[np.integer],
    columns: NDArray[np.integer],
    cells: Floats,
    means: Floats,
    coefs: Floats,
    out: Floats,
) -> None:
    """`out += X @ coefs` for compressed rows, with its column's mean in each gap."""
    for row in range(len(out)):
        even = odd = 0.0  # two sums, so that neither waits for the last addition
        for at in range(unsigned(starts[row]), unsigned(starts[row + 1])):
            column = unsigned(columns[at])
            cell = cells[at] if cells[at] == cells[at] else means[column]
            if out.shape[1] == 1:
                even, odd = odd, even + cell * coefs[column, 0]
            else:
                for output in range(out.shape[1]):
                    out[row, output] += cell * coefs[column, output]
        out[row, 0] += even + odd
