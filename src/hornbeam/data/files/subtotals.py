"""Rows such as "North Total" among the data, each of which adds up the group above it."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hornbeam.data.files.arrays import bytes_of, chunks_of, matches, to_numpy
from hornbeam.data.files.blocks import Block
from hornbeam.data.files.records import Shape, record_at
from hornbeam.data.files.sums import ANY_TOTAL, STEMS, Verdicts, agree, figures

Mask = NDArray[np.bool_]

# These bound what the search costs a file that has no subtotals.
_SEARCHED_ROWS, _SEARCHED_COLUMNS, _LABEL_BYTES = 20_000, 30, 60
_SUMMED_COLUMNS = 50
_STEMS = [stem.encode() for stem in STEMS]


def without_subtotals(start: Block, blocks: Iterator[Block], verdicts: Verdicts) -> Iterator[Block]:
    """`start` and then `blocks`, which are searched only if `start` has subtotals."""
    shapes = record_at(start, 0, _SEARCHED_COLUMNS).shapes
    searched = start[:_SEARCHED_ROWS]
    labels = [
        place
        for place, shape in enumerate(shapes)
        if (not place or shape == Shape.WORD)
        and searched.cells[place].nbytes < _LABEL_BYTES * len(searched)
    ]
    if (is_labelled := _labelled(searched, labels)).any():
        rows = np.flatnonzero(is_labelled)
        groups = _Groups(searched, rows, labels)
        n_totals = groups.are_totals(searched, is_labelled).sum()
        # Among many rows of a product called Total, a few will add up by chance.
        if 2 * n_totals > len(rows) and rows[-1] > 1:
            yield from _Groups(searched, rows, labels).without_totals(start, blocks, verdicts)
            return
        verdicts.doubted += searched.lines[rows].tolist()
    yield start
    yield from blocks


def _labelled(block: Block, labels: list[int]) -> Mask:
    found = np.zeros(len(block), bool)
    for cells in (block.cells[place] for place in labels):
        if cells.type == pa.string() and any(map(_has_a_stem, chunks_of(cells))):
            distinct = pc.unique(cells)
            if len(totals := distinct.filter(matches(distinct, ANY_TOTAL))):
                found |= to_numpy(pc.is_in(cells, totals)) > 0
    return found


def _has_a_stem(cells: pa.Array) -> bool:
    content = bytes_of(cells)[0].tobytes().lower()
    return any(stem[:1] in content and stem in content for stem in _STEMS)  # one byte is quicker


class _Groups:
    """Running sums of the unlabelled rows, in the columns that the first labelled `rows` fill."""

    def __init__(self, start: Block, rows: NDArray[np.intp], labels: list[int]) -> None:
        filled = {
            place
            for row in rows[:3]
            for place, cell in enumerate(record_at(start, row).filled)
            if cell
        }
        self._labels, self._places = labels, sorted(filled)[:_SUMMED_COLUMNS]
        self._sums = np.zeros((len(self._places), 2))
        # Of totals that follow one another, each closes a wider group than the one before.
        self._depth, self._closed_at = 0, dict[int, NDArray[np.float64]]()

    def without_totals(
        self, start: Block, blocks: Iterator[Block], verdicts: Verdicts
    ) -> Iterator[Block]:
        for block in filter(len, chain([start], blocks)):
            is_labelled = _labelled(block, self._labels)
            is_total = self.are_totals(block, is_labelled)
            verdicts.skipped += block.lines[is_total].tolist()
            verdicts.doubted += block.lines[is_labelled & ~is_total].tolist()
            yield block.where(~is_total)

    def are_totals(self, block: Block, is_labelled: Mask) -> Mask:
        """For one block after another. Half of a total's figures may be rates or means."""
        values = np.nan_to_num([figures(block.cells[place]) for place in self._places])
        running = self._sums[..., None] + np.cumsum(values * ~is_labelled, axis=2)
        is_total = np.zeros(len(block), bool)
        for row in np.flatnonzero(is_labelled):
            self._depth = 1 + self._depth * bool(not row or is_labelled[row - 1])
            stated, sums = values[..., row], running[..., row]
            group = sums - self._closed_at.get(self._depth, 0)
            n_agreeing = (agree(stated, group) | agree(stated, sums)).any(axis=1).sum()
            is_total[row] = 2 * n_agreeing >= max(1, stated.any(axis=1).sum())
            self._closed_at[self._depth] = sums.copy()
        self._sums, self._depth = running[..., -1], self._depth * bool(is_labelled[-1])
        return is_total
