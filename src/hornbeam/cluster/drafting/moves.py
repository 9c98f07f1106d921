"""Adding centres where they help most, and removing those that are least missed."""

from typing import NamedTuple

import numpy as np

from hornbeam.cluster.distances import squared_distance
from hornbeam.cluster.drafting.miniature import PANEL_ROWS, Miniature, Reals
from hornbeam.cluster.drafting.settling import (
    ERRORS,
    LABELS,
    SECONDS,
    TILE_CENTRES,
    share_of,
    squares_to,
)
from hornbeam.data.design import Floats
from hornbeam.runtime.float_lanes import lesser, padded
from hornbeam.runtime.jit import inlined, kernel, routine
from hornbeam.runtime.lanes import Lanes, load, store, sum_lanes
from hornbeam.runtime.memory import aligned_zeros, signed, unsigned
from hornbeam.runtime.random import uniform
from hornbeam.runtime.team import Board, in_parallel


class Trials(NamedTuple):
    """Candidates for the next centre, and how things would stand with each."""

    centres: Reals  # (n_trials, width)
    errors: Reals  # (n_trials, n_rows)
    inertias: Floats  # (n_trials, n_panels)


def new_trials(small: Miniature, least: int) -> Trials:
    (n_rows, width), dtype, count = small.rows.shape, small.rows.dtype, padded(least, TILE_CENTRES)
    centres, errors = np.zeros((count, width), dtype), aligned_zeros((count, n_rows), dtype)
    return Trials(centres, errors, np.zeros((count, len(small.panels))))


@inlined
def _record(small: Miniature, trials: Trials, trial: int, panel: int, errors: Lanes) -> None:
    store(trials.errors[trial], panel * PANEL_ROWS, errors)
    weights = load(small.weights, panel * PANEL_ROWS, PANEL_ROWS)
    trials.inertias[trial, panel] = sum_lanes(errors * weights)


@routine
def _try_out(seat: int, n_seats: int, small: Miniature, trials: Trials, kept: int) -> None:
    for panel in share_of(seat, n_seats, len(small.panels)):
        errors = load(trials.errors[kept], panel * PANEL_ROWS, PANEL_ROWS)
        for first in range(0, len(trials.centres), TILE_CENTRES):
            tile = squares_to(small, panel, trials.centres, first)
            for place in range(TILE_CENTRES):
                _record(small, trials, first + place, panel, lesser(tile[place], errors))


@routine
def _total(inertias: Floats) -> float:
    total = 0.0
    for panel in range(len(inertias)):
        total += inertias[panel]
    return total


@routine
def _draw_row(small: Miniature, errors: Reals, inertias: Floats, mark: float) -> int:
    """The row at which the inertia, added up in order, passes `mark`."""
    panel = 0
    while panel + 1 < len(inertias) and mark >= inertias[panel]:
        mark, panel = mark - inertias[panel], panel + 1
    row = panel * PANEL_ROWS
    while (row + 1) % PANEL_ROWS and mark >= errors[row] * small.weights[row]:
        mark, row = mark - errors[row] * small.weights[row], row + 1
    return row


@kernel
def add_centres(
    board: Board,
    small: Miniature,
    trials: Trials,
    centres: Reals,
    labels: Reals,
    errors: Reals,
    added: tuple[int, int],
    way: float,
    seed: int,
) -> int:
    """Greedy k-means++: draw a few rows by their errors, and add the one that helps most.

    Every other trial goes only part of the `way` from the row's centre to the row. In many
    dimensions a row is far from every other, and only such a point can split a cluster.
    Returns the trial that has the errors which are left.
    """
    kept, n_trials = 0, len(trials.centres)
    for panel in range(len(small.panels)):
        _record(small, trials, kept, panel, load(errors, panel * PANEL_ROWS, PANEL_ROWS))
    inertia = _total(trials.inertias[kept])
    for centre in range(added[0], added[1]):
        for trial in range(n_trials):
            mark = inertia * uniform(seed, centre * n_trials + trial)
            row = _draw_row(small, trials.errors[kept], trials.inertias[kept], mark)
            home, share = signed(labels[row]), way if trial % 2 else 1.0
            for column in range(centres.shape[1]):
                cell = small.rows[row, column]
                trials.centres[trial, column] = cell + (1 - share) * (centres[home, column] - cell)
        in_parallel(board, _try_out, (len(board), small, trials, kept))
        inertia = np.inf
        for trial in range(n_trials):
            total = _total(trials.inertias[trial])
            if total < inertia:
                inertia, kept = total, trial
        for column in range(centres.shape[1]):
            centres[centre, column] = trials.centres[kept, column]
    return kept


@kernel
def remove_centres(
    weights: Reals, nearest: Reals, centres: Reals, uses: Floats, count: int
) -> None:
    """Those whose rows would lose least by going to their next best. The last take their places.

    Two centres that share a cluster each look useless, so one that goes spares its neighbour.
    `uses` starts as a zero for each centre.
    """
    for row in range(len(weights)):
        loss = weights[row] * (nearest[SECONDS, row] - nearest[ERRORS, row])
        uses[unsigned(signed(nearest[LABELS, row]))] += loss
    for last in range(len(uses) - 1, len(uses) - 1 - count, -1):
        least = neighbour = 0
        for centre in range(last + 1):
            least = centre if uses[centre] < uses[least] else least
        closest = np.inf
        for centre in range(last + 1):
            square = squared_distance(centres, centre, centres, least)
            if centre != least and square < closest:
                closest, neighbour = square, centre
        uses[neighbour] = np.inf
        uses[least] = uses[last]
        for column in range(centres.shape[1]):
            centres[least, column] = centres[last, column]
