"""Judge a row at either end of a table: is it data, or does it sum up the others?"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import count, text, texts
from hornbeam.data.files.records import Record, Shape
from hornbeam.data.files.stored import as_text
from hornbeam.data.files.totals.sums import ANY_TOTAL, STATISTICS, TOTAL, Figures, agree, figures

_NEAR_ROWS = 20
_MOST_FIGURES = 50
_FEWEST_PARTS, _SURE_PARTS = 3, 5  # of a sum with no label: 1 and 2 are often followed by 3
_TOWERS = 10  # times the largest cell, as a sum does and the last of a rising series does not


class Verdict(Enum):
    DATA = auto()
    DOUBTFUL = auto()
    SUMMARY = auto()


def says_total(row: Record) -> bool:
    return any(re.match(ANY_TOTAL, cell) for cell in _words(row))


def statistic_of(row: Record) -> Callable[..., Any] | None:
    if len(words := _words(row, digits=False)) == 1:
        for names, statistic in STATISTICS.items():
            if re.fullmatch(rf"(?i)(?:{names})[.:]?", words[0]):
                return statistic
    return None


def _words(row: Record, digits: bool = True) -> list[str]:
    """Without `digits`, an amount such as 12 kr is not among them."""
    cells = zip(row.filled, row.shapes, strict=True)
    words = [cell for cell, shape in cells if shape == Shape.WORD]
    return words if digits else [word for word in words if not re.search(r"\d|-$", word)]


@dataclass(frozen=True)
class Others:
    """The rows that a summary would sum up. Of a long file, only some from each end."""

    cells: pa.Table
    is_whole: bool

    def judge(self, row: Record, follows_summary: bool = False) -> Verdict:
        if says_total(row):
            return Verdict.SUMMARY if self._is_total(row) else Verdict.DOUBTFUL
        if (statistic := statistic_of(row)) and not self._has_label_of(row):
            fits = [self._fits(*each, statistic) for each in self._columns(row)]
            if follows_summary or (any(fits) and 2 * sum(fits) > len(fits)):
                return Verdict.SUMMARY
            return Verdict.DOUBTFUL
        if self.is_bare(row):
            return self._judge_bare(row, follows_summary)
        return self._judge_ordinary(row)

    def is_bare(self, row: Record) -> bool:
        """Whether a row has no words, and is empty in a column that the last others all fill."""
        near = self.cells[-_NEAR_ROWS:]
        empty = (place for place, cell in enumerate(row.cells) if not cell.strip())
        return not _words(row, digits=False) and any(not near[at].null_count for at in empty)

    def _is_total(self, row: Record) -> bool:
        """A plain "Total" may be too large, since rows get deleted above it."""
        if len(_words(row, digits=False)) > 1:
            return False
        is_plain = any(map(TOTAL.fullmatch, row.filled))
        for stated, parts in self._columns(row):
            if _n_parts(parts) > 1 and (
                (is_plain and _is_as_large(stated, parts)) or self._fits(stated, parts, np.nansum)
            ):
                return True
        return False

    def _judge_bare(self, row: Record, follows_summary: bool) -> Verdict:
        """As AutoSum leaves it: sums, and perhaps means beside or below them."""
        has_sum, all_fit = False, True
        for stated, parts in self._columns(row):
            if self._fits(stated, parts, np.nansum):
                has_sum |= _n_proving(stated, parts) >= _FEWEST_PARTS
            elif not _is_zero(stated, parts):
                all_fit &= self._fits(stated, parts, np.nanmean)
        if not (has_sum or follows_summary):
            return Verdict.DATA
        return Verdict.SUMMARY if all_fit else Verdict.DOUBTFUL

    def _judge_ordinary(self, row: Record) -> Verdict:
        """The first figure that is no sum ends the search, which keeps it quick."""
        n_parts, all_fit = [], True
        for stated, parts in self._columns(row):
            if self._fits(stated, parts, np.nansum):
                n_parts.append(_n_proving(stated, parts))
            elif not (all_fit := _is_zero(stated, parts)):
                break
        if sum(each >= _SURE_PARTS for each in n_parts) > 1:
            return Verdict.SUMMARY if all_fit and self.is_whole else Verdict.DOUBTFUL
        is_suspect = all_fit and max(n_parts, default=0) >= _FEWEST_PARTS
        return Verdict.DOUBTFUL if is_suspect else Verdict.DATA

    def _fits(self, stated: Figures, parts: Figures, statistic: Callable[..., Any]) -> bool:
        if np.isfinite(parts).sum(axis=1).min() < 2:
            return False
        if self.is_whole:
            return bool(agree(stated, np.array(list(map(statistic, parts)))).any())
        towers = (np.abs(stated) >= _TOWERS * np.nanmax(np.abs(parts), axis=1)).any()
        return statistic is np.nansum and bool(towers) and _is_as_large(stated, parts)

    def _columns(self, row: Record) -> Iterator[tuple[Figures, Figures]]:
        """Each figure of a row, and those of its column, by both decimal marks."""
        places = [
            place
            for place, cell in enumerate(row.filled)
            if row.shapes[place] in (Shape.NUMBER, Shape.WORD) and re.match(r"\D{0,5}\d", cell)
        ]
        for place in places[:_MOST_FIGURES]:
            column = as_text(self.cells[place])
            values = figures(pa.chunked_array([texts(row.cells[place]), *column.chunks]))
            if not np.isnan(values[0, 0]):
                yield values[:, 0], values[:, 1:]

    def _has_label_of(self, row: Record) -> bool:
        """As a rating of "Average" would be."""
        place = row.filled.index(_words(row, digits=False)[0])
        return bool(count(pc.equal(as_text(self.cells[place]), text(row.cells[place]))))


def _is_as_large(stated: Figures, parts: Figures) -> bool:
    sizes = np.abs(np.nan_to_num(parts))
    least = np.maximum(0.99 * sizes.sum(axis=1), sizes.max(axis=1))
    is_same_sign = stated * np.nansum(parts, axis=1) > 0
    return bool(((np.abs(stated) >= least) & is_same_sign).any())


def _n_parts(parts: Figures) -> int:
    return int(np.count_nonzero(np.nan_to_num(parts[0])))


def _n_proving(stated: Figures, parts: Figures) -> int:
    """No parts prove a sum that is one of them, as it often is among 1 and -1."""
    return 0 if stated[0] in parts[0] else _n_parts(parts)


def _is_zero(stated: Figures, parts: Figures) -> bool:
    return not (stated.any() or np.nansum(parts))
