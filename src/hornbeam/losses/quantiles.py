"""Weighted quantiles of groups of values, in linear time."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, kernel, routine
from hornbeam.runtime.memory import unsigned
from hornbeam.runtime.random import draw
from hornbeam.runtime.team import Board, in_parallel

Floats = NDArray[np.float64]
_TIE = 1e-11  # of the total weight


@inlined
def _keep(values: Floats, weights: Floats, count: int, pivot: float, side: float) -> int:
    """Move the values on one side of the pivot to the front, and count them."""
    kept = 0
    for i in range(count):
        value = values[i]
        values[unsigned(kept)], weights[unsigned(kept)] = value, weights[i]
        kept += side * value > side * pivot
    return kept


@routine
def _select(values: Floats, weights: Floats, quantile: float) -> float:
    """Quickselect. Where the quantile falls between two values, their mean. Scrambles its input."""
    count, total = len(values), 0.0
    for i in range(count):
        total += weights[i]
    wanted, next_up = quantile * total, np.inf
    while count:
        pivot = values[draw(count, 0) % count]
        below = through = 0.0
        for i in range(count):
            below += weights[i] if values[i] < pivot else 0.0
            through += weights[i] if values[i] <= pivot else 0.0
        if below > 0 and wanted <= below + _TIE * total:
            count, next_up = _keep(values, weights, count, pivot, -1.0), pivot
        elif wanted < through - _TIE * total:
            return pivot
        else:
            count = _keep(values, weights, count, pivot, 1.0)
            if count == 0 or wanted <= through + _TIE * total:
                for i in range(count):
                    next_up = min(next_up, values[i])
                return pivot if next_up == np.inf else pivot / 2 + next_up / 2
            wanted -= through
    return 0.0


@routine
def _select_share(
    seat: int,
    n_seats: int,
    grouped: Floats,
    starts: NDArray[np.intp],
    quantile: float,
    out: Floats,
) -> None:
    for group in range(seat, len(out), n_seats):
        span = slice(starts[group], starts[group + 1])
        out[group] = _select(grouped[0, span], grouped[1, span], quantile)


@kernel
def _group_and_select(
    board: Board,
    values: Floats,
    weights: Floats,
    groups: NDArray[np.uint32],
    quantile: float,
    grouped: Floats,  # (2, n_rows): scratch for values and weights
    starts: NDArray[np.intp],  # (n_groups + 2,), zeros
    out: Floats,
) -> None:
    for row in range(len(values)):
        starts[groups[row] + 2] += weights[row] > 0
    for group in range(len(out)):
        starts[group + 2] += starts[group + 1]
    for row in range(len(values)):
        if weights[row] > 0:
            place = unsigned(starts[groups[row] + 1])
            grouped[0, place], grouped[1, place] = values[row], weights[row]
            starts[groups[row] + 1] += 1
    in_parallel(board, _select_share, (len(board), grouped, starts, quantile, out))


def group_quantiles(
    board: Board,
    values: Floats,
    weights: Floats,
    quantile: float,
    groups: NDArray[np.uint32] | None = None,
    n_groups: int = 1,
) -> Floats:
    """The weighted quantile of each group; 0 for a group with no weight."""
    groups = np.zeros(len(values), np.uint32) if groups is None else groups
    out, scratch = np.empty(n_groups), np.empty((2, len(values)))
    starts = np.zeros(n_groups + 2, np.intp)
    _group_and_select(board, values, weights, groups, quantile, scratch, starts, out)
    return out
