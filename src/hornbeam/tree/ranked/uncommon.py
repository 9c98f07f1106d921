"""Features that are mostly one rank, as in sparse and one-hot tables, list their other cells.

A large node then tallies those few cells, and the common rank gets what is left of its totals.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.memory import signed, unsigned
from hornbeam.runtime.packed import read_four

NOT_LISTED = -1
_ROWS_PER_CELL = 5  # a node tallies so many rows in the time that it takes over a listed cell


@inlined
def _majority(column: NDArray[np.uint8]) -> int:
    """The rank of most of some rows spread over the column, if one has most (Boyer and Moore)."""
    leader, lead = 0, 0
    for row in range(0, len(column), len(column) // 32 + 1):
        leader = leader if lead else signed(column[row])
        lead += 1 if column[row] == leader else -1
    return leader


@kernel
def _list(
    features: NDArray[np.void], packed: NDArray[np.uint8], n_rows: int, cells: NDArray[np.int64]
) -> int:
    count, most = 0, n_rows // (2 * _ROWS_PER_CELL)
    for feature in features:
        feature["first_listed"], feature["n_listed"] = count, NOT_LISTED
        if not feature["is_narrow"]:
            continue
        column, row, stop = packed[feature["by_column"] :], 0, count
        common = feature["common"] = _majority(column[:n_rows])
        while row < n_rows and stop - count <= most:
            if read_four(column, row) == common * 0x01010101:
                row += 4
                continue
            cells[unsigned(stop)] = (row << 8) | column[row]
            stop, row = stop + (column[row] != common), row + 1
        if stop - count <= most:
            feature["n_listed"], count = stop - count, stop
    return count


def list_uncommon(
    features: NDArray[np.void], packed: NDArray[np.uint8], n_rows: int
) -> NDArray[np.int64]:
    """The cells, each as its row above its rank. Each feature is told where its own are."""
    room = int(features["is_narrow"].sum()) * (n_rows // (2 * _ROWS_PER_CELL) + 1)
    cells = np.empty(room, np.int64)  # only the pages that are written take memory
    return cells[: _list(features, packed, n_rows, cells)].copy()


@inlined
def is_worth_listing(feature: Any, n_node_rows: int) -> bool:
    return 0 <= _ROWS_PER_CELL * feature["n_listed"] < n_node_rows
