"""Whether new rows are spread very differently from the rows that a model learned from.

Each column is cut into a few regions, whose shares in training are known from its profile. A column
has drifted if some share has changed by much, and by more than chance would explain.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.fields import Field
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import Matrix
from hornbeam.data.profile import Profile
from hornbeam.data.schema import Schema

_FAR_CHANGE = 0.4  # in a share; moving a bell curve by one standard deviation makes 0.38
_FAR_OUTSIDE_CHANGE = 0.2
_FEWEST_ROWS = 100  # fewer are often one customer, day or place, and so lie close together
_FALSE_ALARMS = 1e-3  # the most, for a file that is drawn as the training rows were
_REGIONS = 12  # in a column


class Drift(NamedTuple):
    column: str
    region: str  # such as "above 4.5"
    share: float  # of the new rows
    share_in_training: float


class _Region(NamedTuple):
    name: str
    n_new: int
    n_old: int
    is_outside: bool = False  # far from every training value, so that even a few rows tell


class _Numbers:
    def __init__(self, old: NDArray[np.float64]) -> None:
        self._old = old[~np.isnan(old)]
        finite = old[np.isfinite(old)]
        self._low = self._high = np.empty(0)
        if len(finite):
            marks = finite[np.linspace(0, len(finite) - 1, 5).round().astype(int)]
            # A rare value is not in the profile, so a column that looks constant may not be.
            self._has_range = marks[-1] > marks[0]
            margin = marks[-1] - marks[0]
            self._low = np.append(marks[0] - margin, marks)
            self._high = np.append(marks[-1] + margin, marks[::-1])
        self._n_below, self._n_above = (np.zeros(len(self._low), int) for _ in range(2))

    def add(self, values: NDArray[np.floating]) -> None:
        for place, (low, high) in enumerate(zip(self._low, self._high, strict=True)):
            self._n_below[place] += np.count_nonzero(values < low)
            self._n_above[place] += np.count_nonzero(values > high)

    @property
    def tallies(self) -> tuple[NDArray[np.intp], ...]:
        return self._n_below, self._n_above

    def regions(self) -> Iterator[_Region]:
        for place, (low, high) in enumerate(zip(self._low, self._high, strict=True)):
            is_outside = place == 0 and self._has_range
            n_below, n_above = (self._old < low).sum(), (self._old > high).sum()
            yield _Region(f"below {low:,.6g}", self._n_below[place], n_below, is_outside)
            yield _Region(f"above {high:,.6g}", self._n_above[place], n_above, is_outside)


class _Levels:
    """A level that training never saw is not drift: it has a count of its own."""

    def __init__(self, old: NDArray[np.float64], levels: tuple[str, ...]) -> None:
        self._levels, self._n_new = levels, np.zeros(len(levels), int)
        self._n_old = self._tally(old)

    def _tally(self, codes: NDArray[np.floating]) -> NDArray[np.intp]:
        is_level = (codes >= 0) & (codes < len(self._levels))
        return np.bincount(codes[is_level].astype(np.intp), minlength=len(self._levels))

    def add(self, codes: NDArray[np.floating]) -> None:
        self._n_new += self._tally(codes)

    @property
    def tallies(self) -> tuple[NDArray[np.intp], ...]:
        return (self._n_new,)

    def regions(self) -> Iterator[_Region]:
        for code in sorted({*np.argsort(-self._n_new)[:2], *np.argsort(-self._n_old)[:2]}):
            yield _Region(f"{self._levels[code]!r:.40}", self._n_new[code], self._n_old[code])


class DriftWatch:
    """Takes blocks of rows. Dates are not watched, since new rows are expected to be later."""

    def __init__(self, schema: Schema, profile: Profile) -> None:
        self._fields, self._old = schema.fields, profile.quantiles
        self._columns = {
            index: self._watcher(field, profile.quantiles[:, index])
            for index, field in enumerate(schema.fields)
            if field.kind is not Kind.DATE
        }
        self._n_missing = np.zeros(len(schema.fields), int)
        self._n_rows = 0

    @staticmethod
    def _watcher(field: Field, old: NDArray[np.float64]) -> _Numbers | _Levels:
        if field.kind is Kind.NUMBER:
            return _Numbers(old)
        return _Levels(old, ("false", "true") if field.kind is Kind.BOOLEAN else field.levels)

    def add(self, matrix: Matrix) -> None:
        self._n_rows += matrix.n_rows
        for index, column in self._columns.items():
            column.add(values := matrix.column(index))
            self._n_missing[index] += np.count_nonzero(np.isnan(values))

    def absorb(self, other: "DriftWatch") -> None:
        """Take the rows that a watch of the same model has taken."""
        self._n_rows += other._n_rows
        self._n_missing += other._n_missing
        for index, column in self._columns.items():
            for own, more in zip(column.tallies, other._columns[index].tallies, strict=True):
                own += more

    def drifts(self) -> list[Drift]:
        """For each column that has drifted, the region whose share has changed most."""
        found, n_new, n_old = [], self._n_rows, len(self._old)
        for index, column in self._columns.items():
            regions = list(column.regions())
            if (field := self._fields[index]).has_missing:
                n_gaps = np.isnan(self._old[:, index]).sum()
                regions.append(_Region("missing", self._n_missing[index], n_gaps))
            if far := [region for region in regions if self._is_far(region)]:
                most = max(far, key=lambda region: region.n_new / n_new - region.n_old / n_old)
                found.append(Drift(field.name, most.name, most.n_new / n_new, most.n_old / n_old))
        return found

    def _is_far(self, region: _Region) -> bool:
        n_new, n_old = self._n_rows, len(self._old)
        change = abs(region.n_new / n_new - region.n_old / n_old)
        if region.is_outside:
            is_large = change >= _FAR_OUTSIDE_CHANGE
        else:
            is_large = change >= _FAR_CHANGE and n_new >= _FEWEST_ROWS
        # The log of the likelihood ratio of two shares against one. Chance reaches t under e⁻ᵗ.
        pooled = _log_likelihood(region.n_new + region.n_old, n_new + n_old)
        apart = _log_likelihood(region.n_new, n_new) + _log_likelihood(region.n_old, n_old)
        return is_large and apart - pooled > math.log(_REGIONS * len(self._columns) / _FALSE_ALARMS)


def _log_likelihood(n_inside: int, n_rows: int) -> float:
    return sum(part * math.log(part / n_rows) for part in (n_inside, n_rows - n_inside) if part)
