"""What the solvers know about the rows before they start."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hornbeam.data.design import Design, Floats
from hornbeam.data.moments import rough_mean
from hornbeam.errors import InputError
from hornbeam.linear.shard import Centre, Request, Rows, Shard, total
from hornbeam.linear.sums.sweep import DIAGONAL

ROUNDING = 4 * float(np.finfo(np.float64).eps)  # of a cell, as a share of its size
_FAR = 1e4  # a squared mean of so many variances would cost a sparse column's sums four digits


class NotFinite(InputError):
    """The sums show that some cell is a gap, or huge. To look beforehand would take a pass."""


class Size(NamedTuple):
    n_rows: int
    n_dense: int  # columns; this is also the intercept's row among the coefficients
    n_columns: int
    n_sparse_entries: int

    @classmethod
    def of(cls, design: Design) -> "Size":
        n_sparse_entries = design.n_entries - design.n_rows * design.n_dense
        return cls(design.n_rows, design.n_dense, design.n_columns, n_sparse_entries)


@dataclass(frozen=True)
class Glance:
    """What can be had without reading the table."""

    size: Size
    weight: float
    target_sums: Floats  # weighted, for each target; or each class's weight
    origin: Floats  # near the means. See `Centre`
    is_single: bool  # the cells are float32


def _glance_at(shard: Shard, n_classes: int) -> Glance:
    design, weights = shard.design, shard.weights
    targets = shard.targets.reshape(design.n_rows, -1)
    if n_classes:
        sums = np.bincount(shard.targets.astype(np.intp), weights, n_classes).astype(np.float64)
    else:
        sums = targets.sum(axis=0) if weights is None else np.einsum("i,ij->j", weights, targets)
    weight = float(design.n_rows if weights is None else weights.sum())
    origin = rough_mean(design, weights).astype(np.float64)
    return Glance(Size.of(design), weight, sums, origin, design.dtype == np.float32)


def glance(rows: Rows, n_classes: int = 0) -> Glance:
    parts = rows.each(_glance_at, n_classes)
    if len(parts) == 1:
        return parts[0]
    heaviest = max(parts, key=lambda part: part.weight)
    size = heaviest.size._replace(
        n_rows=sum(part.size.n_rows for part in parts),
        n_sparse_entries=sum(part.size.n_sparse_entries for part in parts),
    )
    weight, sums = sum(part.weight for part in parts), [part.target_sums for part in parts]
    return replace(heaviest, size=size, weight=weight, target_sums=np.sum(sums, axis=0))


@dataclass(frozen=True)
class Summary:
    seen: Glance
    means: Floats
    variances: Floats

    @classmethod
    def about_origin(cls, seen: Glance, means: Floats, variances: Floats) -> "Summary":
        """From the means of x − origin, which are changed in place."""
        if not math.isfinite(variances.sum()):
            raise NotFinite("Some cells are so large that their squares overflow. Scale them down.")
        means[: len(seen.origin)] += seen.origin
        return cls(seen, means, np.maximum(variances, 0))

    def nearer_look(self) -> Glance | None:
        """A better origin, if a sparse column lies far from 0, as timestamps do."""
        n_dense = self.seen.size.n_dense
        if len(self.seen.origin) == len(self.means):
            return None
        means = self.means[n_dense:]
        is_far = means * means > _FAR * self.variances[n_dense:]
        if not is_far.any():
            return None
        return replace(self.seen, origin=np.append(self.seen.origin, means * is_far))

    def centre(self, has_intercept: bool) -> Centre:
        origin = self.seen.origin if has_intercept else np.zeros(self.seen.size.n_dense)
        return Centre(origin, has_intercept)

    def means_from(self, centre: Centre) -> Floats:
        means = self.means.copy()
        means[: len(centre.origin)] -= centre.origin
        return means

    def spreads(self, has_intercept: bool) -> Floats:
        """Each column's mean square about what the intercept explains; 0 if that is rounding."""
        if not has_intercept:
            return self.variances + self.means**2
        return np.where(self.variances > (ROUNDING * self.means) ** 2, self.variances, 0.0)


def without_intercept(values: Floats, size: Size) -> Floats:
    return np.concatenate([values[: size.n_dense], values[size.n_dense + 1 :]])


def with_intercept(values: Floats, intercept: float | Floats, size: Size) -> Floats:
    """A row for each column, and one for the intercept where the kernels expect it."""
    middle = np.full((1, *values.shape[1:]), intercept)
    return np.concatenate([values[: size.n_dense], middle, values[size.n_dense :]])


def summarise(rows: Rows, seen: Glance) -> Summary:
    """One pass. With every score 1 and no targets, the gradient is the columns' sums."""
    coefs = np.zeros((seen.size.n_columns + 1, 1))
    coefs[seen.size.n_dense] = 1
    request = Request(Centre(seen.origin, True), coefs, curvature=DIAGONAL, uses_targets=False)
    _, sums, squares = total(rows, request)
    means, squares = (
        without_intercept(each[:, 0], seen.size) / seen.weight for each in (sums, squares)
    )
    summary = Summary.about_origin(seen, means, squares - means * means)
    nearer = summary.nearer_look()
    return summarise(rows, nearer) if nearer else summary
