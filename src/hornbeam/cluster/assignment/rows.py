"""What is done to one row: reading it in float32, and recording its centre."""

from typing import Any

from hornbeam.cluster.assignment.state import INFINITY, ZERO, Bounds, Centres, Desk, Rows
from hornbeam.cluster.distances import nearest_centre
from hornbeam.runtime.elementary import whole
from hornbeam.runtime.float_lanes import SINGLE_LANES, converted, load_cells, load_like
from hornbeam.runtime.jit import inlined
from hornbeam.runtime.lanes import WORD_LANES, Lanes, repeat, store
from hornbeam.runtime.memory import signed, unsigned


@inlined
def shifted(rows: Rows, row: int, column: int) -> Lanes:
    """A vector of a row's cells in float32, from the origin and in the unit."""
    like = repeat(ZERO, SINGLE_LANES)
    step = load_cells(rows.table, row, column, like) - load_like(rows.origin, column, like)
    return converted(step * rows.unit, like)


@inlined
def _add_row(rows: Rows, row: int, desk: Desk, centre: int, sign: int) -> None:
    zero = repeat(0.0, WORD_LANES)
    weight = sign * (rows.weights[row] if len(rows.weights) else 1.0)
    desk.weights[centre] += whole(weight * rows.weight_ticks)
    for column in range(0, rows.table.shape[1], WORD_LANES):
        step = converted(load_cells(rows.table, row, column, zero), zero)
        step -= converted(load_like(rows.origin, column, zero), zero)
        ticks = whole(step * (load_like(rows.ticks, column, zero) * weight))
        at = centre * desk.sums.shape[1] + column
        store(desk.sums, at, load_like(desk.sums, at, zero) + ticks)


@inlined
def settle(
    rows: Rows, row: int, label: int, lead: Any, centres: Centres, bounds: Bounds, desk: Desk
) -> None:
    """Record that `label` seems nearest by `lead`, and move the row if that is news."""
    at, own = unsigned(row), unsigned(label)
    if lead > centres.slack[own] + centres.slack[own]:
        bounds.leads[at] = lead + centres.worn_least[own]
    else:
        bounds.leads[at], label = -INFINITY, nearest_centre(rows.table, row, centres.exact)
    earlier = signed(bounds.labels[at])
    if earlier != label:
        bounds.labels[at] = label
        if len(rows.ticks):
            _add_row(rows, row, desk, label, 1)
            if earlier >= 0:
                _add_row(rows, row, desk, earlier, -1)
