"""How a fit went: the loss as it learned, a forest's floor, and a mixture's experts."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hornbeam.errors import InputError
from hornbeam.forest.diagnostics import Diagnostics
from hornbeam.plot.canvas import (
    MAIN,
    SECOND,
    graph,
    in_percent,
    in_whole_numbers,
    legend,
    reference,
)
from hornbeam.plot.outcomes import Floats, fitted_part, supervised_model

_MOST_POINTS = 400
_MOST_NAMED_EXPERTS = 12
# An attribute that holds a curve, and its name in the legend.
_CURVES = {
    "train_score_": "training rows",
    "loss_curve_": "training rows",
    "validation_loss_": "held-out rows",
    "training_error_bound_": "bound on the vote's",
    "estimator_errors_": "each tree's",
}


def curves_of(estimator: Any) -> dict[str, Floats]:
    curves = ((name, getattr(estimator, attribute, ())) for attribute, name in _CURVES.items())
    return {name: np.asarray(curve) for name, curve in curves if len(curve)}


def learning_curve(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """The loss after each round, epoch or step: on the training rows, and on any held out.

    For AdaBoost it is the error, and for a forest the plot is `variance_floor`.
    """
    supervised_model(estimator, "learning_curve")
    if hasattr(estimator, "diagnostics"):
        return variance_floor(estimator, ax=ax)
    if not (curves := curves_of(estimator)):
        name = type(estimator).__name__
        raise InputError(f"learning_curve needs a model that learns in steps; got a {name}.")
    steps = "Round" if hasattr(estimator, "n_estimators_") else "Step"
    steps = "Epoch" if hasattr(estimator, "expert_load_") else steps
    is_error = hasattr(estimator, "estimator_errors_")
    ax = graph(ax, steps, "Training error" if is_error else "Loss")
    lines = [_draw_curve(ax, *each) for each in zip(curves.values(), (MAIN, SECOND), strict=False)]
    if is_error:
        ax.set_ylim(-0.02, 1.04)
        in_percent(ax.yaxis)
    legend(ax, lines, list(curves))
    return ax


def _draw_curve(ax: Axes, losses: Floats, colour: str) -> Any:
    kept = np.unique(np.geomspace(1, len(losses), _MOST_POINTS).round().astype(np.intp))
    kept = np.arange(1, len(losses) + 1) if len(losses) <= _MOST_POINTS else kept
    marker = "o" if len(losses) < 15 else ""
    in_whole_numbers(ax.xaxis)
    return ax.plot(kept, losses[kept - 1], color=colour, linewidth=2, marker=marker, ms=4)[0]


def variance_floor(
    estimator: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """A forest's loss as trees are added, and the floor that no number of them can pass.

    It is measured out of bag, or on new rows if they are given.
    """
    diagnose = fitted_part(estimator, "diagnostics", "variance_floor", "a forest")
    return draw_variance_floor(diagnose(X, y, sample_weight), ax)


def draw_variance_floor(found: Diagnostics, ax: Axes | None = None) -> Axes:
    ax = graph(ax, "Trees", "Mean squared error" if found.vote_error is None else "Brier score")
    curve = _draw_curve(ax, found.loss_curve, MAIN)
    n_measured = len(found.loss_curve)
    if n_measured < found.n_trees:  # a small forest stood in, and the formula gives the rest
        counts = np.geomspace(n_measured, found.n_trees, 50)
        losses = found.variance_floor + found.removable_variance * found.n_trees / counts
        ax.plot(counts, losses, color=MAIN, linewidth=2, linestyle=":")
    floor = reference(ax, [1, max(n_measured, found.n_trees)], [found.variance_floor] * 2)
    ax.set_ylim(min(found.variance_floor, 0), 1.06 * ax.get_ylim()[1])
    legend(ax, [curve, floor], ["the forest", "endless forest"])
    return ax


def expert_load(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """Each expert's share of the training rows' routing."""
    loads = fitted_part(estimator, "expert_load_", "expert_load", "a mixture of experts")
    loads = np.asarray(loads) / np.sum(loads)
    ax = graph(ax, "Expert", "Share of the work")
    ax.bar(range(len(loads)), loads, 0.7, color=MAIN)
    even = reference(ax, [-0.5, len(loads) - 0.5], [1 / len(loads)] * 2)
    ax.grid(False, axis="x")
    in_whole_numbers(ax.xaxis)
    if len(loads) <= _MOST_NAMED_EXPERTS:
        ax.set_xticks(range(len(loads)))
    in_percent(ax.yaxis)
    legend(ax, [even], ["an even share"])
    return ax
