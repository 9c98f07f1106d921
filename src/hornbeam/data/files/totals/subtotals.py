"""Rows among the data that add up the group above them: "North Total", or one with no label."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, compress, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hornbeam.data.files.arrays import bytes_of, chunks_of, matches, to_numpy
from hornbeam.data.files.blocks import Block
from hornbeam.data.files.records import Shape, record_at
from hornbeam.data.files.totals.ends import FOOT_ROWS
from hornbeam.data.files.totals.summary import says_total
from hornbeam.data.files.totals.sums import ANY_TOTAL, STEMS, Verdicts, agree, figures

Mask = NDArray[np.bool_]
Values = NDArray[np.float64]  # (n_columns, 2, n_rows): by each decimal mark, and 0 for no figure
Marker = Callable[[Block], Mask]  # finds the rows that may be subtotals

# These bound what the search costs a file that has no subtotals.
_SEARCHED_ROWS, _SEARCHED_COLUMNS, _LABEL_BYTES = 20_000, 30, 60
_TRIED_COLUMNS, _TRIED_GAPS, _SUMMED_COLUMNS = 3, 12, 12
_LONG_GROUP = 30  # cells, whose sum is no chance even once
_RARE = 0.02  # a figure that more of the rows have is often their sum by chance
_LABEL_SHAPES = Shape.WORD, Shape.DATE
_DIGIT = re.compile(r"\d")
_STEMS = [stem.encode() for stem in STEMS]


def without_subtotals(start: Block, blocks: Iterator[Block], verdicts: Verdicts) -> Iterator[Block]:
    """`start` and then `blocks`, which are searched only if `start` has subtotals."""
    shapes, searched = record_at(start, 0, _SEARCHED_COLUMNS).shapes, start[:_SEARCHED_ROWS]
    labels = [at for at, shape in enumerate(shapes) if not at or shape in _LABEL_SHAPES]
    labelled = _by_labels(searched, labels, verdicts)
    if (marker := labelled or _by_gaps(searched, labels, verdicts)) is None:
        yield from chain([start], blocks)
        return
    groups = _Groups(searched, marker(searched), is_wary=labelled is None)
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
        n_parts = _n_proving(tried, marker(tried))
        sure = rows[n_parts > 0]
        goes_on = len(sure) > 1 and (len(rows) == _TRIED_GAPS or 2 * len(tried) > len(start))
        is_long = n_parts[0] >= _LONG_GROUP and rows[0] < len(start) - FOOT_ROWS
        if (goes_on or is_long) and 2 * len(sure) >= len(rows):
            groups = (tried[above + 1 : row + 1] for above, row in pairwise([-1, *rows]))
            if not any(map(_ends_with_a_label, compress(groups, n_parts))):
                return marker
        if 3 * len(sure) >= len(rows):
            verdicts.doubted += start.lines[sure].tolist()
    return None


def _n_proving(block: Block, is_marked: Mask) -> NDArray[np.intp]:
    """For each marked row, how many cells it adds up; 0 if that may be chance.

    Small counts often add up. So a sum must exceed each of its parts, and be rare in its column.
    """
    groups, rows = _Groups(block, is_marked), np.flatnonzero(is_marked)
    n_parts = np.zeros(len(rows), np.intp)
    if not (is_total := groups.are_totals(block, is_marked)).any():
        return n_parts
    values = groups.values_in(block)
    others = values[..., ~is_marked]
    for at, (above, row) in enumerate(pairwise([-1, *rows])):
        stated, parts = values[..., row], values[..., above + 1 : row]
        proves = is_total[row] & agree(stated, parts.sum(axis=2))
        proves &= np.abs(stated) > np.abs(parts).max(axis=2, initial=0)
        proves &= agree(stated[..., None], others).sum(axis=2) <= _RARE * others.shape[2]
        n_parts[at] = np.count_nonzero(parts, axis=2)[proves].max(initial=0)
    return n_parts


def _ends_with_a_label(group: Block) -> bool:
    """A word or a date that the rows above lack, as on a payment below the charges it settles."""
    last = len(group) - 1
    row = record_at(group, last, _SEARCHED_COLUMNS)
    columns = (group.cells[at] for at, shape in enumerate(row.shapes) if shape in _LABEL_SHAPES)
    return not says_total(row) and any(
        pc.index(cells, cells[last]).as_py() == last and np.isnan(figures(cells[last:])).all()
        for cells in columns
    )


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
    """Running sums of the rows, in the columns that the first marked ones fill.

    Half of a total's figures may be rates or means. If `is_wary`, as where rows of data may be
    marked too, those must lie within their group's range, and a zero counts against a row whose
    group has something there.
    """

    def __init__(self, start: Block, is_marked: Mask, is_wary: bool = False) -> None:
        marked = [record_at(start, row) for row in np.flatnonzero(is_marked)[:3]]
        filled = {at for row in marked for at, cell in enumerate(row.filled) if _DIGIT.search(cell)}
        self._places, self._is_wary = sorted(filled)[:_SUMMED_COLUMNS], is_wary
        self._sums = self._unclosed = np.zeros((len(self._places), 2))  # by each decimal mark
        self._range = np.zeros((len(self._places), 2, 0))  # of the rows since the last total
        # Of totals that follow one another, each closes a wider group than the one before.
        self._depth, self._closed_at = 0, dict[int, NDArray[np.float64]]()

    def values_in(self, block: Block) -> Values:
        return np.nan_to_num([figures(block.cells[place]) for place in self._places])

    def are_totals(self, block: Block, is_marked: Mask) -> Mask:
        """For one block after another."""
        is_total = np.zeros(len(block), bool)
        if not self._places:
            return is_total
        values = self.values_in(block)
        running = self._sums[..., None] + np.cumsum(values * ~is_marked, axis=2)
        after = unseen = 0  # the row after the last mark, and the first that `_range` lacks
        for row in np.flatnonzero(is_marked).tolist():
            self._depth, after = 1 + self._depth * (row == after), row + 1
            stated, sums = values[..., row], running[..., row]
            group = sums - self._closed_at.get(self._depth, 0)
            # A marked row that did not add up may have been data, and so be part of this sum.
            with_kept = self._unclosed + sums - self._closed_at.get(1, 0)
            agrees = agree(stated, group) | agree(stated, with_kept) | agree(stated, sums)
            is_stated = stated.any(axis=1) | (self._is_wary & group.any(axis=1))
            is_total[row] = 2 * agrees.any(axis=1).sum() >= max(1, is_stated.sum())
            if self._is_wary:
                ends = _range_of(self._range, values[..., unseen:row])
                is_total[row] &= (agrees | (stated == 0) | _within(stated, ends)).any(axis=1).all()
                self._range, unseen = (ends[..., :0], after) if is_total[row] else (ends, row)
            self._unclosed = (with_kept + stated) * (not is_total[row])
            self._closed_at[self._depth] = sums.copy()
        self._range = _range_of(self._range, values[..., unseen:])
        self._sums, self._depth = running[..., -1], self._depth * bool(is_marked[-1])
        return is_total


def _range_of(*parts: Values) -> Values:
    """The least and the greatest, as two rows; no rows if there are none."""
    values = np.concatenate(parts, axis=2)
    return np.stack([values.min(axis=2), values.max(axis=2)], axis=2) if values.size else values


def _within(stated: NDArray[np.float64], ends: Values) -> Mask | bool:
    """A total of totals has no rows of its own to go by."""
    return not ends.size or np.isclose(stated, stated.clip(ends[..., 0], ends[..., 1]), 1e-9)
