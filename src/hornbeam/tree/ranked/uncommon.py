"""Reading the features that are mostly one rank, as in sparse and one-hot tables, from their lists.

A large node looks through the list for its own rows, and the common rank gets what is left of its
totals. Where a thin feature's ranks are needed row by row, they are first spread into a column.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.memory import signed, unsigned
from hornbeam.runtime.registers import stay_apart
from hornbeam.tree.ranked.ranks import THIN, Cursor, Ranks, cursor_for, put_rank
from hornbeam.tree.ranked.sorting import entry_of, key_in, place_in
from hornbeam.tree.ranked.survey import TINY

Cells = NDArray[np.int64]
Rows = NDArray[np.uint32]

_ROWS_PER_CELL = 3  # a node reads so many packed ranks in the time that it takes over a listed cell
_CELLS_PER_SEARCH = 8  # and so many listed cells in the time that it takes to bisect for a row


@inlined
def is_worth_listing(feature: Any, n_node_rows: int) -> bool:
    is_thin = feature["width"] == THIN
    most = n_node_rows * _CELLS_PER_SEARCH if is_thin else n_node_rows // _ROWS_PER_CELL
    is_short = unsigned(feature["n_listed"]) <= unsigned(most)
    return is_short & (n_node_rows > TINY) & (not feature["has_missing"])


@inlined
def find_listed(ranks: Ranks, feature: Any, rows: Rows, place_of_row: Rows, found: Cells) -> int:
    """Write an entry for each listed cell in the node, with its place there, and count them."""
    count = 0
    for cell in ranks.uncommon[feature["first_listed"] :][: feature["n_listed"]]:
        row = place_in(cell)
        place = min(unsigned(place_of_row[unsigned(row)]), unsigned(len(rows) - 1))
        found[unsigned(count)] = entry_of(key_in(cell), signed(place))
        count += rows[place] == row
    return count


@routine
def _spread(cells: Cells, common: int, rows: Rows, column: NDArray[np.uint8]) -> None:
    """Write the ranks of these rows, and perhaps of others."""
    stay_apart()
    if len(cells) <= _CELLS_PER_SEARCH * len(rows):
        for row in rows:
            put_rank(column, 4 * row, common)
        for cell in cells:
            put_rank(column, 4 * place_in(cell), key_in(cell))
        return
    for row in rows:
        at, count = 0, len(cells)
        while count > 1:
            at += (count // 2) * (place_in(cells[unsigned(at + count // 2)]) <= row)
            count -= count // 2
        cell = cells[unsigned(at)]
        put_rank(column, 4 * row, key_in(cell) if place_in(cell) == row else common)


@inlined
def cursor_over(ranks: Ranks, feature: Any, rows: Rows, column: NDArray[np.uint8]) -> Cursor:
    """For these rows of any feature. `column` is scratch, with four bytes for each of all rows."""
    if feature["width"] != THIN:
        return cursor_for(ranks, feature, len(rows))
    cells = ranks.uncommon[feature["first_listed"] :][: feature["n_listed"]]
    _spread(cells, feature["common"], rows, column)
    return column, 0, 4, 0xFFFFFFFF
