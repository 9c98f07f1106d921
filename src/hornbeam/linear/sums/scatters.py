"""The Hessian, as weighted scatter matrices Σ w x xᵀ of the rows that matter to it.

With one output there is one scatter, and w is a row's bend. The softmax Hessian is made of a
scatter for each pair of classes, with w = pₖpₗ; its diagonal blocks are one for each class.

A row joins a scatter with a chance that grows with its share of the Hessian's diagonal, and its
weight is divided by that chance. So the estimate is unbiased, rows with a rare level or a rare
class are all kept, and the work does not grow with the number of rows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Floats
from hornbeam.linear.sums.cells import TILE, Cells, Reals, add_to, centred, fetch
from hornbeam.linear.sums.terms import Terms
from hornbeam.runtime.float_lanes import (
    converted,
    load_like,
    lowest_bit,
    true_bits,
    width,
    zeros_for,
)
from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import (
    REGISTER_BYTES,
    WORD_LANES,
    Lanes,
    lane_numbers,
    load,
    repeat,
    store,
    where,
)
from hornbeam.runtime.memory import unsigned
from hornbeam.runtime.tiles import add_products, new_tile

BATCH_ROWS = 64

# Multiples of an irrational number spread evenly over [0, 1), and depend only on the row's number.
_PER_ROW, _PER_OUTPUT, _PER_OTHER = (5**0.5 - 1) / 2, 2**0.5 - 1, 3**0.5 - 1


class Scatters(NamedTuple):
    sums: Floats  # (n_scatters, side, side); only the lower triangles are completed
    n_waiting: NDArray[np.int64]  # for each scatter: rows are added a batch at a time
    rows: NDArray[np.int64]  # (n_scatters, BATCH_ROWS)
    roots: Floats  # of those rows' weights
    batch: Reals  # (BATCH_ROWS, padded dense columns), scratch


@inlined
def of_seat(of_all: Scatters, seat: int) -> Scatters:
    sums, n_waiting, rows, roots, batch = of_all
    return Scatters(sums[seat], n_waiting[seat], rows[seat], roots[seat], batch[seat])


@inlined
def _gather(
    table: Reals, origin: Floats, rows: NDArray[np.int64], roots: Floats, out: Reals
) -> None:
    for column in range(0, len(origin), WORD_LANES):
        for i in range(len(rows)):
            steps, at = (
                roots[i] * centred(table, rows[i], column, origin),
                i * out.shape[1] + column,
            )
            store(out, at, converted(steps, load_like(out, at, steps)))


@routine
def gather(cells: Cells, rows: NDArray[np.int64], roots: Floats, batch: Reals) -> None:
    """These rows' dense cells, centred, and each times its root."""
    if len(cells.single):
        _gather(cells.single, cells.origin, rows, roots, batch)
    else:
        _gather(cells.double, cells.origin, rows, roots, batch)


@routine
def add_batch(
    cells: Cells, rows: NDArray[np.int64], roots: Floats, batch: Reals, out: Floats, next_row: int
) -> None:
    """Add the rows just gathered to one scatter. Fetch those from `next_row` on, unless it is 0."""
    gap, side, zero = batch.shape[1], len(out), zeros_for(batch, REGISTER_BYTES)
    n_dense, zeros = max(cells.single.shape[1], cells.double.shape[1]), new_tile(zero, TILE)
    ahead = next_row * n_dense
    end = ahead + len(rows) * n_dense * (next_row > 0)
    per_tile = 2 * len(rows) // (len(cells.origin) // width(zero) + 1) + 1
    for line in range(0, len(cells.origin), TILE):
        for column in range(0, line + TILE, width(zero)):
            if ahead < end and len(cells.single):
                ahead = fetch(cells.single, ahead, per_tile)
            elif ahead < end:
                ahead = fetch(cells.double, ahead, per_tile)
            tile = add_products(zeros, (batch, line, gap), 1, (batch, column, gap), len(rows))
            for place in range(TILE):
                add_to(out, (line + place) * side + column, tile[place])

    for i in range(len(rows) if len(cells.starts) else 0):
        start, root = cells.starts[rows[i]], roots[i]
        for at in range(start, cells.starts[rows[i] + 1]):
            line, value = cells.first_sparse + cells.columns[at], root * cells.entries[at]
            for column in range(0, cells.first_sparse, WORD_LANES):
                add_to(out, line * side + column, value * load(batch, i * gap + column, WORD_LANES))
            among, value = out[line, cells.first_sparse :], root * value
            for other in range(unsigned(start), unsigned(at + 1)):
                among[cells.columns[other]] += value * cells.entries[other]


@routine
def add_waiting(cells: Cells, scatters: Scatters, index: int) -> None:
    count, scatters.n_waiting[index] = scatters.n_waiting[index], 0
    rows, roots = scatters.rows[index, :count], scatters.roots[index, :count]
    for i in range(count):
        roots[i] = np.sqrt(roots[i])
    gather(cells, rows, roots, scatters.batch)
    add_batch(cells, rows, roots, scatters.batch, scatters.sums[index], 0)


@inlined
def _join(cells: Cells, scatters: Scatters, index: int, row: int, weight: float) -> None:
    place = scatters.n_waiting[index]
    scatters.rows[index, place], scatters.roots[index, place] = row, weight
    scatters.n_waiting[index] += 1
    if place + 1 == BATCH_ROWS:
        add_waiting(cells, scatters, index)


@inlined
def _fraction(number: float) -> float:
    return number - np.floor(number)


@inlined
def _winners(chances: Lanes, draw: float, steps: Lanes, n_lanes: int) -> int:
    """A bit for each of the first `n_lanes` whose own draw is under its chance."""
    draws = draw + steps
    draws = where(draws < 1, draws, draws - 1)
    draws = where(draws > 0, draws, 0.5)  # or row 0 would always win, and get a huge weight
    return true_bits(draws < chances) & ((1 << min(n_lanes, WORD_LANES)) - 1)


@inlined
def _steps(step: float) -> Lanes:
    """The fractional parts of 0, step, 2 step, …"""
    steps = lane_numbers(repeat(0.0, WORD_LANES)) * step
    for _ in range(WORD_LANES):
        steps = where(steps < 1, steps, steps - 1)
    return steps


@routine
def pick_for_one(
    cells: Cells, rows: tuple[int, int, int], terms: Terms, reach: Floats, scatters: Scatters
) -> None:
    """`rows` has the block's start, its length, and its first row's number among all shards'.

    A row's chance is its bend times its `reach`.
    """
    (start, count, number), steps = rows, _steps(_PER_ROW)
    for first in range(0, count, WORD_LANES):
        chances = load(terms.bends, first, WORD_LANES) * load(reach, first, WORD_LANES)
        bits = _winners(chances, _fraction((number + first) * _PER_ROW), steps, count - first)
        while bits:
            i, bits = first + lowest_bit(bits), bits & (bits - 1)
            _join(cells, scatters, 0, start + i, max(terms.bends[i, 0], 1 / reach[i, 0]))


@routine
def pick_for_classes(
    cells: Cells, rows: tuple[int, int, int], terms: Terms, reach: Floats, scatters: Scatters
) -> None:
    (start, count, number), steps = rows, _steps(_PER_OUTPUT)
    gap, n_classes = reach.shape[1], len(scatters.sums)
    for i in range(count):
        for first in range(0, n_classes, WORD_LANES):
            at, draw = i * gap + first, _fraction((number + i) * _PER_ROW + first * _PER_OUTPUT)
            chances = load(terms.bends, at, WORD_LANES) * load(reach, at, WORD_LANES)
            bits = _winners(chances, draw, steps, n_classes - first)
            while bits:
                k, bits = first + lowest_bit(bits), bits & (bits - 1)
                _join(cells, scatters, k, start + i, max(terms.bends[i, k], 1 / reach[i, k]))


@routine
def pick_for_pairs(
    cells: Cells,
    rows: tuple[int, int, int],
    n_classes: int,
    terms: Terms,
    reach: Floats,
    scatters: Scatters,
) -> None:
    """The pair of classes k > other is scatter k(k − 1)/2 + other."""
    (start, count, number), steps = rows, _steps(_PER_OTHER)
    gap, p = reach.shape[1], terms.scores
    for i in range(count):
        for k in range(1, n_classes):
            own, draw = terms.weights[i] * p[i, k], (number + i) * _PER_ROW + k * _PER_OUTPUT
            for first in range(0, k, WORD_LANES):
                reaches = load(reach, i * gap + first, WORD_LANES) + reach[i, k]
                chances = own * load(p, i * gap + first, WORD_LANES) * reaches
                bits = _winners(chances, _fraction(draw + first * _PER_OTHER), steps, k - first)
                while bits:
                    other, bits = first + lowest_bit(bits), bits & (bits - 1)
                    weight = max(own * p[i, other], 1 / (reach[i, k] + reach[i, other]))
                    _join(cells, scatters, k * (k - 1) // 2 + other, start + i, weight)
