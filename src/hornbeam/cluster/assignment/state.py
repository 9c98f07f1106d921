"""The arrays that the assignment kernel works on.

Distances are first taken in float32, from an origin near the mean and in a unit near the spread.
One so computed is within `error × distance + slack[centre]` of the truth. Bounds allow for that,
and a row whose two nearest centres are closer than that is decided in float64. So every label is
the one that exact arithmetic would give.

A bound is stored with the distance that its centres had travelled by then. It therefore ages
without being rewritten: reading it takes off all that they have travelled by now.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.cluster.distances import Labels
from hornbeam.data.design import Floats
from hornbeam.runtime.float_lanes import SINGLE_LANES, padded
from hornbeam.runtime.memory import aligned_zeros

Singles = NDArray[np.float32]

PANEL_ROWS = 2 * SINGLE_LANES  # are scanned together, one in each lane
CHUNK_ROWS = 4096
ZERO, ONE, INFINITY = np.float32(0), np.float32(1), np.float32(np.inf)
FAR = np.float32(1e37)  # a square that overflowed is at least this


class Rows(NamedTuple):
    table: NDArray[np.floating]
    weights: Floats  # or empty
    origin: NDArray[np.floating]  # one row of the table's type, padded to whole vectors
    unit: float  # a power of two, by which shifted cells are multiplied
    ticks: Floats  # integer sums count so many to 1, in each column; empty if none are wanted
    weight_ticks: float


class Centres(NamedTuple):
    exact: Floats  # (k, n_columns)
    mileage: Floats  # (3, k): `travelled` and `worn` before rounding, and the last step
    single: Singles  # shifted and scaled; padded with columns of 0 and with centres at infinity
    factors: Singles  # −2 × single
    norms: Singles  # ‖single‖², rounded down
    slack: Singles
    travelled: Singles  # by each centre since the start, rounded up
    travelled_least: Singles  # rounded down, and less the slack
    worn: Singles  # the most that a member's lead over any other centre can have shrunk
    worn_least: Singles  # rounded down, and less twice the slack
    error: np.float32


class Bounds(NamedTuple):
    labels: Labels  # −1 before the first assignment
    leads: Singles  # the second nearest centre is so much farther than the nearest (Hamerly, 2010)
    ceilings: Singles  # on the distance to the row's own centre; empty if `floors` is
    floors: Singles  # (n_rows or 0, k padded): under that to each other centre (Elkan, 2003)


class Desk(NamedTuple):
    """One thread's scratch and sums. Where there is one for all, each array has a first axis."""

    doubtful: NDArray[np.uint32]  # the rows of a chunk that their bounds do not settle
    staged: Singles  # (width,): one row, shifted and scaled
    panel: Singles  # (width, PANEL_ROWS)
    squares: Singles  # (k padded, PANEL_ROWS): from each centre to each row of the panel
    by_row: Singles  # the same, transposed
    found: Singles  # rows of PANEL_ROWS: labels, ceilings and leads
    sums: NDArray[np.int64]  # (k, width). Integers add up the same in any order
    weights: NDArray[np.int64]


def new_centres(k: int, n_columns: int, width: int) -> Centres:
    single, factors = aligned_zeros((2, padded(k, SINGLE_LANES), width), np.float32)
    norms, *by_centre = np.zeros((6, len(single)), np.float32)
    single[k:] = norms[k:] = np.inf
    exact, error = np.empty((k, n_columns)), np.float32((n_columns + 16) * 2.0**-23)
    return Centres._make([exact, np.zeros((3, k)), single, factors, norms, *by_centre, error])


def new_desks(n_seats: int, k: int, width: int) -> Desk:
    """The small arrays have room to spare, which keeps threads out of each other's cache lines."""
    k_padded = padded(k, SINGLE_LANES)
    desks = Desk(
        doubtful=np.empty((n_seats, CHUNK_ROWS + PANEL_ROWS), np.uint32),
        staged=aligned_zeros((n_seats, width), np.float32),
        panel=aligned_zeros((n_seats, width, PANEL_ROWS), np.float32),
        squares=aligned_zeros((n_seats, k_padded, PANEL_ROWS), np.float32),
        by_row=aligned_zeros((n_seats, PANEL_ROWS, k_padded), np.float32),
        found=aligned_zeros((n_seats, 8, PANEL_ROWS), np.float32),
        sums=aligned_zeros((n_seats, k, width), np.int64),
        weights=np.zeros((n_seats, k + 32), np.int64),
    )
    desks.squares[:, k:] = np.inf
    return desks
