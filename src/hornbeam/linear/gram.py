"""XᵀX and Xᵀy, from one pass. They are all that least squares needs, unless they round too much."""

from dataclasses import dataclass

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.linear.shard import Centre, Request, Rows, total
from hornbeam.linear.summary import Glance, Summary, without_intercept
from hornbeam.linear.sums.sweep import GRAM
from hornbeam.runtime.jit import kernel


@dataclass(frozen=True)
class Gram:
    """Weighted, and about the means if there is an intercept."""

    summary: Summary
    has_intercept: bool
    columns: Floats  # XᵀX
    targets: Floats  # Xᵀy, with a column for each target
    target_means: Floats
    target_squares: float  # Σ y², over all the targets


@kernel
def _recentre(lower: Floats, intercept: int, less: Floats, more: Floats, out: Floats) -> None:
    """The symmetric matrix less·lessᵀ under, and more·moreᵀ over, one with an intercept's row."""
    for i in range(len(out)):
        for j in range(i + 1):
            cell = lower[i + (i >= intercept), j + (j >= intercept)]
            out[i, j] = out[j, i] = cell - less[i] * less[j] + more[i] * more[j]


def measure_gram(rows: Rows, seen: Glance, has_intercept: bool, uses_targets: bool = True) -> Gram:
    """The gradient of the squared error at the best constant is −Xᵀy."""
    size, weight, at = seen.size, seen.weight, seen.size.n_dense
    target_means = seen.target_sums / weight if uses_targets else np.zeros(1)
    coefs = np.zeros((size.n_columns + 1, len(target_means)))
    coefs[at] = target_means
    request = Request(Centre(seen.origin, True), coefs, curvature=GRAM, uses_targets=uses_targets)
    loss, gradient, (lower,) = total(rows, request)

    sums = np.concatenate([lower[at, :at], lower[at + 1 :, at]])
    summary = Summary.from_sums(seen, sums, without_intercept(lower.diagonal(), size))
    if nearer := summary.nearer_look():
        return measure_gram(rows, nearer, has_intercept, uses_targets)

    excess = gradient[at] / weight  # of the target's mean, which was rounded
    targets = sums[:, None] * excess - without_intercept(gradient, size)
    target_means, squares = target_means - excess, 2 * loss - weight * float(excess @ excess)
    columns, root = np.empty((size.n_columns,) * 2), weight**0.5
    restored = summary.means * (0.0 if has_intercept else root)
    _recentre(np.ascontiguousarray(lower), at, sums / root, restored, columns)
    if not has_intercept:
        targets += weight * summary.means[:, None] * target_means
        target_means, squares = 0 * target_means, squares + weight * target_means @ target_means
    return Gram(summary, has_intercept, columns, targets, target_means, squares)
