"""Rows among the data that add up the group above them: "North Total", or one with no label."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hornbeam.data.files.arrays import bytes_of, chunks_of, matches, to_numpy
from hornbeam.data.files.blocks import Block
from hornbeam.data.files.records import Shape, record_at
from hornbeam.data.files.totals.ends import FOOT_ROWS
from hornbeam.data.files.totals.sums import ANY_TOTAL, STEMS, Verdicts, agree, figures

Mask = NDArray[np.bool_]
Marker = Callable[[Block], Mask]  # finds the rows that may be subtotals

# These bound what the search costs a file that has no subtotals.
_SEARCHED_ROWS, _SEARCHED_COLUMNS, _LABEL_BYTES = 20_000, 30, 60
_TRIED_COLUMNS, _TRIED_GAPS, _SUMMED_COLUMNS = 3, 12, 12
_LONG_GROUP = 30  # rows, whose sum is no chance even once
_DIGIT = re.compile(r"\d")
_STEMS = [stem.encode() for stem in STEMS]


def without_subtotals(start: Block, blocks: Iterator[Block], verdicts: Verdicts) -> Iterator[Block]:
    """`start` and then `blocks`, which are searched only if `start` has subtotals."""
    shapes, searched = record_at(start, 0, _SEARCHED_COLUMNS).shapes, start[:_SEARCHED_ROWS]
    labels = [at for at, shape in enumerate(shapes) if not at or shape in (Shape.WORD, Shape.DATE)]
    marker = _by_labels(searched, labels, verdicts) or _by_gaps(searched, labels, verdicts)
    if marker is None:
        yield from chain([start], blocks)
        return
    groups = _Groups(searched, marker(searched))
    for block in filter(len, chain([start], blocks)):
        is_marked = marker(block)
        is_total = groups.are_totals(block, is_marked)
        verdicts.skipped += block.lines[is_total].tolist()
        verdicts.doubted += block.lines[is_marked & ~is_total].tolist()
        yield block.where(~is_total)


def _by_labels(start: Block, labels: list[int], verdicts: Verdicts) -> Marker | None:
    short = [at for at in labels if start.cells[at].nbytes < _LABEL_BYTES * len(start)]
    marker = partial(_labelled, labels=short)
    if len(rows := np.flatnonzero(is_marked := marker(start))):
        # Among many rows of a product called Total, a few will add up by chance.
        is_total = _Groups(start, is_marked).are_totals(start, is_marked)
        if 2 * is_total.sum() > len(rows) and rows[-1] > 1:
            return marker
        verdicts.doubted += start.lines[rows].tolist()
    return None


def _by_gaps(start: Block, labels: list[int], verdicts: Verdicts) -> Marker | None:
    """A subtotal with no label leaves empty some column that tells the rows of its group apart."""
    n_gaps = {at: start.cells[at].null_count for at in labels}
    keys = sorted((at for at in labels if 0 < 2 * n_gaps[at] < len(start)), key=n_gaps.__getitem__)
    for key in keys[:_TRIED_COLUMNS]:
        marker = partial(_empty, place=key)
        rows = np.flatnonzero(marker(start))[:_TRIED_GAPS]
        tried = start[: rows[-1] + 1]
        groups = _Groups(tried, is_marked := marker(tried))
        sure = rows[groups.are_totals(tried, is_marked, is_wary=True)[rows]]
        goes_on = len(sure) > 1 and (len(rows) == _TRIED_GAPS or 2 * len(tried) > len(start))
        is_long = rows[0] in sure and _LONG_GROUP <= rows[0] < len(start) - FOOT_ROWS
        if (goes_on or is_long) and 2 * len(sure) >= len(rows):
            return marker
        if 3 * len(sure) >= len(rows):
            verdicts.doubted += start.lines[sure].tolist()
    return None


def _empty(block: Block, place: int) -> Mask:
    return to_numpy(block.cells[place].is_null()) > 0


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
    """Running sums of the rows, in the columns that the first marked ones fill."""

    def __init__(self, start: Block, is_marked: Mask) -> None:
        marked = [record_at(start, row) for row in np.flatnonzero(is_marked)[:3]]
        filled = {at for row in marked for at, cell in enumerate(row.filled) if _DIGIT.search(cell)}
        self._places = sorted(filled)[:_SUMMED_COLUMNS]
        self._sums = self._unclosed = np.zeros((len(self._places), 2))  # by each decimal mark
        # Of totals that follow one another, each closes a wider group than the one before.
        self._depth, self._closed_at = 0, dict[int, NDArray[np.float64]]()

    def are_totals(self, block: Block, is_marked: Mask, is_wary: bool = False) -> Mask:
        """For one block after another. Half of a total's figures may be rates or means.

        Small counts often add up by chance. So if `is_wary`, a sum must exceed each of its parts,
        and a zero counts against a row whose group has something there.
        """
        is_total = np.zeros(len(block), bool)
        if not self._places:
            return is_total
        values = np.nan_to_num([figures(block.cells[place]) for place in self._places])
        running = self._sums[..., None] + np.cumsum(values * ~is_marked, axis=2)
        first = after = 0  # the first row of the group, and the one after the last mark
        for row in np.flatnonzero(is_marked).tolist():
            self._depth = 1 + self._depth * (row == after)
            first, after = first if row == after else after, row + 1
            stated, sums = values[..., row], running[..., row]
            group = sums - self._closed_at.get(self._depth, 0)
            # A marked row that did not add up may have been data, and so be part of this sum.
            with_kept = self._unclosed + sums - self._closed_at.get(1, 0)
            agrees = agree(stated, group) | agree(stated, with_kept) | agree(stated, sums)
            is_stated = stated.any(axis=1)
            if is_wary:
                agrees &= np.abs(stated) > np.abs(values[..., first:row]).max(axis=2, initial=0)
                is_stated |= group.any(axis=1)
            is_total[row] = 2 * agrees.any(axis=1).sum() >= max(1, is_stated.sum())
            self._unclosed = (with_kept + stated) * (not is_total[row])
            self._closed_at[self._depth] = sums.copy()
        self._sums, self._depth = running[..., -1], self._depth * bool(is_marked[-1])
        return is_total
