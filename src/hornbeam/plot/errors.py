"""How far a regressor's predictions are from the truth."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hornbeam.plot.canvas import MAIN, SECOND, SQUARE, graph, in_percent, legend, reference
from hornbeam.plot.dots import draw_dots, some_rows, usual_range
from hornbeam.plot.outcomes import Outcomes, outcomes_of
from hornbeam.plot.text import abridged

_N_GROUPS, _ROWS_PER_GROUP = 12, 40
_ERROR = "Error: true − predicted"


def predicted(
    estimator: Any, X: Any, y: Any, sample_weight: Any = None, *, ax: Axes | None = None
) -> Axes:
    """The true values against the predicted ones."""
    return draw_predicted(
        outcomes_of(estimator, X, y, sample_weight, "predicted", of_classes=False), ax
    )


def residuals(
    estimator: Any, X: Any, y: Any, sample_weight: Any = None, *, ax: Axes | None = None
) -> Axes:
    """The errors against the predictions, with their mean among like predictions."""
    return draw_residuals(
        outcomes_of(estimator, X, y, sample_weight, "residuals", of_classes=False), ax
    )


def error_sizes(
    estimator: Any, X: Any, y: Any, sample_weight: Any = None, *, ax: Axes | None = None
) -> Axes:
    """A histogram of the errors. The bar at each end takes in any that are far beyond it."""
    return draw_error_sizes(
        outcomes_of(estimator, X, y, sample_weight, "error_sizes", of_classes=False), ax
    )


def draw_predicted(seen: Outcomes, ax: Axes | None = None) -> Axes:
    name, rows = abridged(seen.target, 13), some_rows(len(seen.targets))
    ax = graph(ax, f"Predicted {name}", f"True {name}", SQUARE)
    limits = usual_range(np.append(seen.predicted[rows], seen.targets[rows]))
    reference(ax, limits, limits)
    draw_dots(ax, seen.predicted[rows], seen.targets[rows], limits=limits)
    return ax


def draw_residuals(seen: Outcomes, ax: Axes | None = None) -> Axes:
    ax = graph(ax, f"Predicted {abridged(seen.target, 16)}", _ERROR, SQUARE)
    errors, rows = seen.targets - seen.predicted, some_rows(len(seen.targets))
    draw_dots(ax, seen.predicted[rows], errors[rows])
    reference(ax, ax.get_xlim(), [0, 0])
    if (n_groups := min(len(errors) // _ROWS_PER_GROUP, _N_GROUPS)) > 1:
        edges = np.quantile(seen.predicted, np.arange(1, n_groups) / n_groups)
        groups = np.unique(np.searchsorted(edges, seen.predicted), return_inverse=True)[1]
        sums = [np.bincount(groups, seen.weights * each) for each in (1, seen.predicted, errors)]
        trend = ax.plot(sums[1] / sums[0], sums[2] / sums[0], color=SECOND, linewidth=2)
        legend(ax, trend, ["mean error"])
    return ax


def draw_error_sizes(seen: Outcomes, ax: Axes | None = None) -> Axes:
    ax, errors = graph(ax, _ERROR, "Share of rows"), seen.targets - seen.predicted
    limits, n_bars = usual_range(errors), int(np.clip(len(errors) ** 0.5, 5, 50))
    shares = seen.weights / seen.weights.sum()
    heights, edges = np.histogram(np.clip(errors, *limits), n_bars, limits, weights=shares)
    ax.stairs(heights, edges, fill=True, color=MAIN)
    reference(ax, [0, 0], [0, 1.05 * heights.max()])
    in_percent(ax.yaxis)
    return ax
