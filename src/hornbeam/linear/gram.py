"""XᵀX and Xᵀy, from one pass. They are all that least squares needs, unless they round too much."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Floats
from hornbeam.linear.shard import Rows, Shard
from hornbeam.linear.summary import Glance, Summary
from hornbeam.runtime.jit import kernel


class Gram(NamedTuple):
    """Weighted, and about the means if there is an intercept."""

    summary: Summary
    has_intercept: bool
    columns: Floats  # XᵀX
    targets: Floats  # Xᵀy, with a column for each target
    target_means: Floats
    target_squares: float  # Σ y², over all the targets


@kernel
def _centre(lower: Floats, ones: int, places: NDArray[np.intp], means: Floats, out: Floats) -> None:
    """The means and the scatter about them, from a triangle of products with a column of ones.

    Each other column goes to its place.
    """
    for i in range(len(places)):
        if i != ones:
            total, row = lower[max(i, ones), min(i, ones)], places[i]
            means[row] = total / lower[ones, ones]
            for j in range(i + 1):
                if j != ones:
                    column = places[j]
                    out[row, column] = out[column, row] = lower[i, j] - total * means[column]


def measure_gram(
    rows: Rows,
    seen: Glance,
    has_intercept: bool,
    uses_targets: bool = True,
    dtype: Any = np.float64,
) -> Gram:
    """`dtype` is the precision of the products."""
    n_columns, weight = seen.size.n_columns, seen.weight
    shifts = seen.target_sums / weight if uses_targets else np.empty(0)
    parts = rows.each(Shard.products, seen.origin, shifts, dtype)
    means = np.empty(n_columns + len(shifts))
    scatter = np.empty((len(means), len(means)))
    ones, order = seen.size.n_dense, np.arange(len(means))  # the targets are to come last
    places = np.concatenate([order[:ones], [0], order[n_columns:], order[ones:n_columns]])
    _centre(sum(parts[1:], parts[0]), ones, places, means, scatter)

    summary = Summary.about_origin(seen, means[:n_columns], scatter.diagonal()[:n_columns] / weight)
    if nearer := summary.nearer_look():
        return measure_gram(rows, nearer, has_intercept, uses_targets, dtype)
    target_means = shifts + means[n_columns:]
    if not has_intercept:
        means, target_means = np.append(summary.means, target_means), 0 * target_means
        scatter += weight * means[:, None] * means
    of_columns, squares = scatter[:n_columns], float(scatter[n_columns:, n_columns:].trace())
    columns, targets = of_columns[:, :n_columns], of_columns[:, n_columns:]
    return Gram(summary, has_intercept, columns, targets, target_means, squares)
