"""What a worker keeps of a partition for boosting: its bins and targets, and none of its floats."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.dask.sample import places_in
from hornbeam.dask.slabs import Floats, Slab
from hornbeam.dask.splits import HoldOut
from hornbeam.dask.statistics import Deriver
from hornbeam.losses.evaluation import Rows
from hornbeam.tree.dataset import Dataset, RowBins, bin_like, with_bins

# A row's target, its two derivatives, its places in two lists, its leaf, and a flag.
_ROW_BYTES = 8 + 16 + 8 + 4 + 1


class Piece(NamedTuple):
    first_row: int
    by_column: NDArray[np.uint8] | None  # None where the bins are kept only by row
    by_row: RowBins
    rows: Rows
    offsets: Floats | None
    judged: NDArray[np.intp]  # the held-out rows whose scores the driver may ask for

    def dataset(self, layout: Dataset) -> Dataset:
        by_row = RowBins(*map(writable, self.by_row))
        by_column = by_row.dense.T if self.by_column is None else writable(self.by_column)
        return replace(layout, by_column=by_column, by_row=by_row)


def writable(array: Any) -> NDArray[Any]:
    """What came over the network may be read-only, for which kernels would be compiled again."""
    return np.require(array, requirements=["C", "A", "W"])


@dataclass(frozen=True)
class Cutter:
    layout: Dataset  # with no rows
    deriver: Deriver
    hold_out: HoldOut | None
    sampled: NDArray[np.int64]  # the numbers of the rows that the driver has
    is_lean: bool = False  # one copy of the bins, for some time lost in partitioning

    def row_bytes(self, example: Dataset) -> float:
        """Without its scores, weight and offsets. `example` has a sample's bins."""
        by_row = sum(each.nbytes for each in example.by_row[:3]) / example.n_rows
        return _ROW_BYTES + by_row + len(example.features) * (not self.is_lean)


def cut_piece(slab: Slab, cutter: Cutter) -> Piece:
    data = with_bins(cutter.layout, bin_like(cutter.layout, cutter.deriver.inner(slab)))
    held_out, judged = np.zeros(0, np.bool_), np.zeros(0, np.intp)
    if cutter.hold_out:
        held_out, sampled = cutter.hold_out(slab), places_in(slab, cutter.sampled)
        judged = sampled[held_out[sampled]]
    rows = Rows(slab.targets, np.zeros(0) if slab.weights is None else slab.weights, held_out)
    by_column = None if cutter.is_lean else data.by_column
    return Piece(slab.first_row, by_column, data.by_row, rows, slab.offsets, judged)
