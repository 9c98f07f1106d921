"""Rows, as Lloyd's algorithm sees them: given centres, they answer with sums that can be added."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.cluster.assignment.kernel import assign
from hornbeam.cluster.assignment.state import (
    CHUNK_ROWS,
    PANEL_ROWS,
    Bounds,
    Rows,
    new_centres,
    new_desks,
)
from hornbeam.cluster.distances import Labels, Ruler
from hornbeam.data.design import Design, Entries, Floats
from hornbeam.data.moments import NO_WEIGHTS, Moments
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.elementary import whole
from hornbeam.runtime.float_lanes import SINGLE_LANES, padded
from hornbeam.runtime.jit import bound, kernel
from hornbeam.runtime.memory import aligned_zeros
from hornbeam.runtime.team import Team

# With fewer of either, a scan costs less than keeping a bound for each centre.
_COLUMNS_FOR_FLOORS, _CENTRES_FOR_FLOORS = 80, 24
_SPAN_STEPS = 1 << 33  # between two chances to hear Ctrl-C

# By the table's type. To work out those of so many arrays takes longer than labelling a few rows.
_kernels: dict[np.dtype, Callable[..., None]] = {}


class Totals(NamedTuple):
    """By cluster. Those of several shards on one `Grid` add up to the whole table's."""

    sums: NDArray[np.int64]  # of weight × (row − origin), in ticks
    weights: NDArray[np.int64]  # in ticks


class Strays(NamedTuple):
    """The rows that are farthest from their centres, farthest first."""

    errors: Floats
    rows: Floats
    weights: Floats
    labels: Labels


def _power_of_two_below(numbers: Any) -> Any:
    return np.ldexp(0.5, np.frexp(numbers)[1])


@dataclass(frozen=True)
class Grid:
    """Where a table lies, and how finely its sums can be counted in integers."""

    mean: Floats
    origin: Floats  # the mean as the table's type holds it; 0 in sparse columns
    spread: float  # the root mean square distance from the mean
    ticks: Floats
    weight_ticks: float

    @classmethod
    def of(cls, design: Design, moments: Moments, heaviest: float) -> "Grid":
        """A term must stay under 2⁵¹, and a sum under 2⁶³. Cauchy and Schwarz bound both."""
        origin = moments.mean.astype(design.dtype).astype(np.float64)
        origin[design.n_dense :] = 0
        spreads = np.sqrt(moments.variances + (moments.mean - origin) ** 2)
        mass = max(math.sqrt(heaviest * moments.weight), moments.weight / 2**12)
        ticks = _power_of_two_below(2**50 / (mass * np.where(spreads > 1e-140, spreads, 1)))
        weight_ticks = _power_of_two_below(2**50 / max(heaviest, moments.weight / 2**12))
        return cls(
            moments.mean, origin, math.sqrt(moments.variances.sum()), ticks, float(weight_ticks)
        )

    @classmethod
    def around(cls, centres: Floats) -> "Grid":
        """For rows that are only to be labelled."""
        mean = centres.mean(axis=0)
        return cls(mean, mean, math.sqrt(centres.var(axis=0).sum()), NO_WEIGHTS, 0.0)


@dataclass(frozen=True)
class Points:
    design: Design
    weights: Floats | None
    grid: Grid
    is_sample: bool = False  # drawn for a search, which need not draw again

    @classmethod
    def of(cls, design: Design, weights: Floats | None, moments: Moments) -> "Points":
        return cls(
            design, weights, Grid.of(design, moments, 1 if weights is None else weights.max())
        )

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def rows(self, chosen: NDArray[np.intp]) -> Floats:
        return self.design.take(chosen).to_array().astype(np.float64)


class Shard(ABC):
    def __init__(self, points: Points, team: Team) -> None:
        self.points, self.team = points, team
        self.labels: Labels = np.full(points.design.n_rows, -1, np.int32)

    @abstractmethod
    def assign(self, centres: Floats) -> None:
        """Give each row to its nearest centre; to the first, if several are as near."""

    @abstractmethod
    def totals(self) -> Totals: ...

    def squared_errors(self, centres: Floats) -> Floats:
        design = self.points.design
        return Ruler(centres, design.n_dense).to_own(design, self.labels, self.team)

    def strays(self, centres: Floats, count: int) -> Strays:
        points, errors = self.points, self.squared_errors(centres)
        worst = np.argpartition(-errors, min(count, len(errors)) - 1)[:count]
        worst = worst[np.argsort(-errors[worst], kind="stable")]
        weights = np.ones(len(worst)) if points.weights is None else points.weights[worst]
        return Strays(errors[worst], points.rows(worst), weights, self.labels[worst])


@kernel
def _move_rows(
    table: NDArray[np.floating],
    entries: Entries,
    weights: Floats,
    grid: tuple[Floats, Floats, float],
    sources: Labels,
    targets: Labels,
    totals: Totals,
) -> None:
    (origin, ticks, weight_ticks), n_dense = grid, table.shape[1]
    for row in range(len(table)):
        for centre, sign in (sources[row], -1), (targets[row], 1):
            if centre < 0 or sources[row] == targets[row]:
                continue
            weight, sums = sign * (weights[row] if len(weights) else 1.0), totals.sums[centre]
            totals.weights[centre] += whole(weight * weight_ticks)
            for column in range(n_dense):
                step = table[row, column] - origin[column]
                sums[column] += whole(step * (ticks[column] * weight))
            for entry in range(entries.starts[row], entries.starts[row + 1]):
                column = n_dense + entries.columns[entry]
                sums[column] += whole(entries.cells[entry] * (ticks[column] * weight))


class SparseShard(Shard):
    """Takes every distance, every time, and moves only the rows that change cluster."""

    def __init__(self, points: Points, k: int, team: Team) -> None:
        super().__init__(points, team)
        sums = np.zeros((k, points.design.n_columns), np.int64)
        self._totals = Totals(sums, np.zeros(k, np.int64))

    def assign(self, centres: Floats) -> None:
        design, grid, sources = self.points.design, self.points.grid, self.labels
        self.labels = Ruler(centres, design.n_dense).nearest(design, self.team)
        weights = NO_WEIGHTS if self.points.weights is None else self.points.weights
        ticks = grid.origin, grid.ticks, grid.weight_ticks
        _move_rows(design.dense, design.entries, weights, ticks, sources, self.labels, self._totals)

    def totals(self) -> Totals:
        return self._totals


class DenseShard(Shard):
    """Remembers bounds on distances, and moves only the rows that change cluster."""

    def __init__(self, points: Points, k: int, team: Team) -> None:
        super().__init__(points, team)
        table, grid = points.design.dense, points.grid
        n_rows, n_columns = table.shape
        keeps_floors = (
            n_columns >= max(_COLUMNS_FOR_FLOORS, k / 4)
            and k >= _CENTRES_FOR_FLOORS
            and len(grid.ticks) > 0
        )
        width = padded(n_columns, PANEL_ROWS if keeps_floors else SINGLE_LANES)
        k_padded, n_floors = padded(k, SINGLE_LANES), n_rows * keeps_floors

        origin, ticks = np.zeros((1, width), table.dtype), np.zeros(width * bool(len(grid.ticks)))
        origin[0, :n_columns], ticks[:n_columns] = grid.origin, grid.ticks
        weights = NO_WEIGHTS if points.weights is None else points.weights
        unit = math.ldexp(1, -max(math.frexp(grid.spread)[1], -100))
        rows = Rows(table, weights, origin, unit, ticks, grid.weight_ticks)

        floors = aligned_zeros((n_floors, k_padded), np.float32)
        leads = np.empty(n_rows, np.float32)
        bounds = Bounds(self.labels, leads, np.empty(n_floors, np.float32), floors)
        centres, self._desks = new_centres(k, n_columns, width), new_desks(team.size, k, width)
        self._arguments = team.board, rows, centres, bounds, self._desks
        self._spans = spans(n_rows, _SPAN_STEPS // (k * width) + CHUNK_ROWS)
        if table.dtype not in _kernels:
            _kernels[table.dtype] = bound(assign, *self._arguments, centres.exact, (0, 0))
        self._kernel, self._exact = _kernels[table.dtype], centres.exact

    def assign(self, centres: Floats) -> None:
        centres = np.ascontiguousarray(centres, np.float64).reshape(self._exact.shape)
        if (self.labels[:1] < 0).any():
            self._exact[:] = centres
        for span in self._spans:
            self._kernel(*self._arguments, centres, span)

    def totals(self) -> Totals:
        k, n_columns = self._exact.shape
        sums, weights = self._desks.sums[:, :, :n_columns], self._desks.weights[:, :k]
        return Totals(sums.sum(axis=0), weights.sum(axis=0))


def new_shard(points: Points, k: int, team: Team) -> Shard:
    return (DenseShard if points.design.sparse is None else SparseShard)(points, k, team)
