"""Give each row to its nearest centre, and keep the sums of each cluster's rows.

Most rows keep their centre from one iteration to the next, and their leads show it without a look
at them. Floors, where they are kept, settle most of the others. The rest are scanned.
"""

import numpy as np

from hornbeam.cluster.assignment.floors import clear_by_floors, try_rivals
from hornbeam.cluster.assignment.scanning import scan
from hornbeam.cluster.assignment.state import (
    CHUNK_ROWS,
    PANEL_ROWS,
    Bounds,
    Centres,
    Desk,
    Rows,
)
from hornbeam.cluster.distances import squared_distance
from hornbeam.data.design import Floats
from hornbeam.runtime.jit import inlined, kernel, routine
from hornbeam.runtime.memory import signed, unsigned
from hornbeam.runtime.team import Board, in_parallel

_ROUNDING = 1e-6  # covers a few operations in float32
_UNDERFLOW = 1e-18  # a distance whose square float32 may lose


@routine
def _move_centres(rows: Rows, centres: Centres, moved: Floats) -> None:
    steps, fastest, runner_up = centres.mileage[2], 0.0, 0.0
    for centre in range(len(moved)):
        step = np.sqrt(squared_distance(moved, centre, centres.exact, centre)) * rows.unit
        steps[centre] = step
        fastest, runner_up = max(fastest, step), max(runner_up, min(fastest, step))

    for centre in range(len(moved)):
        for column in range(moved.shape[1]):
            centres.exact[centre, column] = cell = moved[centre, column]
            centres.single[centre, column] = (cell - rows.origin[0, column]) * rows.unit
        for column in range(moved.shape[1]):
            centres.factors[centre, column] = -2 * centres.single[centre, column]
        reach = np.sqrt(squared_distance(moved, centre, rows.origin, 0)) * rows.unit
        centres.norms[centre] = reach**2 * (1 - centres.error)
        slack = centres.slack[centre] = _ROUNDING / 4 * reach + _UNDERFLOW
        step = steps[centre]
        centres.mileage[0, centre] += step
        centres.mileage[1, centre] += step + (runner_up if step == fastest else fastest)
        travelled, worn = centres.mileage[0, centre], centres.mileage[1, centre]
        centres.travelled[centre] = travelled * (1 + _ROUNDING)
        centres.travelled_least[centre] = travelled * (1 - _ROUNDING) - slack
        centres.worn[centre] = worn * (1 + _ROUNDING)
        centres.worn_least[centre] = worn * (1 - _ROUNDING) - 2 * slack


@inlined
def _list_doubtful(centres: Centres, bounds: Bounds, desk: Desk, start: int, stop: int) -> int:
    if bounds.labels[start] < 0:
        for row in range(start, stop):
            desk.doubtful[unsigned(row - start)] = row
        return stop - start
    count = unsigned(0)
    for row in range(unsigned(start), unsigned(stop)):
        desk.doubtful[count] = row
        count += unsigned(not bounds.leads[row] > centres.worn[unsigned(bounds.labels[row])])
    return signed(count)


@routine
def _assign_share(
    seat: int, rows: Rows, centres: Centres, bounds: Bounds, desks: Desk, span: tuple[int, int]
) -> None:
    desk = Desk(
        desks[0][seat], desks[1][seat], desks[2][seat], desks[3][seat],
        desks[4][seat], desks[5][seat], desks[6][seat], desks[7][seat],
    )  # fmt: skip
    n_seats = len(desks.doubtful)
    size = min(CHUNK_ROWS, (span[1] - span[0]) // (4 * n_seats) + PANEL_ROWS)
    for start in range(span[0] + seat * size, span[1], n_seats * size):
        count = _list_doubtful(centres, bounds, desk, start, min(start + size, span[1]))
        if len(bounds.floors) and bounds.labels[start] >= 0:
            count = clear_by_floors(centres, bounds, desk, count)
            count = try_rivals(rows, centres, bounds, desk, count)
        scan(rows, centres, bounds, desk, count)


@kernel
def assign(
    board: Board,
    rows: Rows,
    centres: Centres,
    bounds: Bounds,
    desks: Desk,
    moved: Floats,
    span: tuple[int, int],
) -> None:
    """Assign the rows of `span`. The first span of an iteration brings the centres up to date."""
    if span[0] == 0:
        _move_centres(rows, centres, moved)
    in_parallel(board, _assign_share, (rows, centres, bounds, desks, span))
