"""What a row of totals is called, and whether its figures are those of the other rows."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hornbeam.data.buffers import null_flags, stored_values
from hornbeam.data.files.cleaning import normalised
from hornbeam.data.files.numbers import read_numbers
from hornbeam.data.files.plain import read_plain, survey_marks
from hornbeam.data.files.stored import as_text
from hornbeam.data.kinds import Kind

Figures = NDArray[np.float64]  # (2, n_rows): by each decimal mark, and NaN where there is none

# Every match of `ANY_TOTAL` holds a stem, once its ASCII letters are in lower case.
STEMS = "total", "sum", "gesamt", "ergebnis", "计", "計", "того", "ТОГО"
_WORD = (
    "(?:grand |sub-? ?|sous-)?total[se]?|sum|(?:zwischen|gesamt)?summe|(?:ins)?gesamt"
    "|gesamtergebnis|[合总總小][计計]|итого"
)
TOTAL = re.compile(rf"(?i)(?:{_WORD})(?: g[eé]n[eé]ral)?(?: ?\(.*\))? ?:?")
ANY_TOTAL = rf"(?i)^\s*(?:(?:{_WORD})(?:[ :(].*)?|.* (?:{_WORD}|ergebnis):?)\s*$"  # "North Total"
STATISTICS: dict[str, Callable[..., Any]] = {
    "all|overall": np.nansum,
    "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio": np.nanmean,
    "median": np.nanmedian,
    "min|minimum": np.nanmin,
    "max|maximum": np.nanmax,
    "count|anzahl": lambda values: np.isfinite(values).sum(),
    r"std|st\.? ?dev|standard deviation": lambda values: np.nanstd(values, ddof=1),
}
_ROUNDING = 0.002  # a spreadsheet adds exact values, and saves rounded ones
_MOST_LISTED = 5


def figures(cells: pa.ChunkedArray) -> Figures:
    cells = as_text(cells)
    plain = read_plain(cells, Kind.NUMBER)
    if plain and not (plain.cast.mark and survey_marks(plain, True)[1] is not None):
        return np.stack([_floats(plain.values.combine_chunks())] * 2)
    distinct = pc.unique(cells)
    point, comma = read_numbers(normalised(distinct)).values()
    places = pc.index_in(cells, distinct).combine_chunks()
    readings = pc.coalesce(point, comma), pc.coalesce(comma, point)
    return np.stack([_floats(each.take(places)) for each in readings])


def _floats(numbers: pa.Array) -> NDArray[np.float64]:
    values = numbers.cast(pa.float64(), safe=False)
    if values.null_count == len(values):
        return np.full(len(values), np.nan)
    stored = stored_values(values)
    return np.where(~null_flags(values) & (np.abs(stored) < 1e100), stored, np.nan)


def agree(stated: Any, computed: Any) -> Any:
    """A zero proves nothing, so it never agrees."""
    return np.abs(stated - computed) < _ROUNDING * np.abs(stated)


@dataclass
class Verdicts:
    """The lines of the rows that look like totals."""

    skipped: list[int] = field(default_factory=list)
    doubted: list[int] = field(default_factory=list)

    def notes(self, unit: str) -> list[str]:
        notes = []
        if skipped := sorted(self.skipped):
            what = "are rows" if len(skipped) > 1 else "is a row"
            notes.append(f"Skipped {_places(unit, skipped)}, which {what} of totals.")
        if kept := sorted(set(self.doubted) - set(skipped)):
            verb, cure = ("are", "they are") if len(kept) > 1 else ("is", "it is")
            notes.append(
                f"{_places(unit, kept).capitalize()} {verb} read as data. "
                f"If {cure} totals, delete {'them' if len(kept) > 1 else 'it'}."
            )
        return notes


def _places(unit: str, lines: list[int]) -> str:
    listed = ", ".join(map(str, lines[:_MOST_LISTED]))
    more = f" and {len(lines) - _MOST_LISTED:,} more" * (len(lines) > _MOST_LISTED)
    return f"{unit}{'s' * (len(lines) > 1)} {listed}{more}"
