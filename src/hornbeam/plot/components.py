"""What the components of a PCA hold."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hornbeam.errors import InputError
from hornbeam.plot.bars import Bar, draw_bars
from hornbeam.plot.canvas import MAIN, SECOND, graph, in_percent, in_whole_numbers, legend
from hornbeam.plot.outcomes import fitted_part

_MOST_LOADINGS = 8
_MOST_BARS = 60


def explained_variance(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """Each component's share of the variance, and their running total."""
    shares = fitted_part(estimator, "explained_variance_ratio_", "explained_variance", "a PCA")
    ax, numbers = graph(ax, "Component", "Share of the variance"), np.arange(len(shares)) + 1
    bars = ax.bar(numbers[:_MOST_BARS], shares[:_MOST_BARS], 0.7, color=MAIN)
    size = 4 if len(shares) <= _MOST_BARS / 2 else 0
    (total,) = ax.plot(numbers, shares.cumsum(), "o-", color=SECOND, linewidth=1.8, markersize=size)
    ax.set_ylim(0, 1.04)
    ax.grid(False, axis="x")
    in_whole_numbers(ax.xaxis)
    in_percent(ax.yaxis)
    legend(ax, [bars[0], total], ["each", "so far"])
    return ax


def loadings(estimator: Any, component: int = 0, *, ax: Axes | None = None) -> Axes:
    """The columns that weigh most in one row of a PCA's `components_`."""
    components = fitted_part(estimator, "components_", "loadings", "a PCA")
    if component not in range(len(components)):
        raise InputError(f"component is {component!r}; they run from 0 to {len(components) - 1}.")
    weights, names = components[int(component)], estimator.encoded_names_
    largest = np.argsort(-abs(weights), kind="stable")[:_MOST_LOADINGS]
    bars = [Bar(names[at], weights[at], f"{weights[at]:+z.2f}") for at in largest]
    return draw_bars(bars, "Weight in the component", ax, abs(weights).max())
