"""How many clusters there are, and what sets each apart."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hornbeam.cluster.description import means_of
from hornbeam.cluster.profile import Profile, profiles
from hornbeam.data.kinds import Kind
from hornbeam.data.table import as_table
from hornbeam.errors import InputError
from hornbeam.plot.bars import Bar, draw_bars
from hornbeam.plot.canvas import (
    MAIN,
    SECOND,
    SQUARE,
    colour,
    graph,
    in_percent,
    in_whole_numbers,
    legend,
)
from hornbeam.plot.outcomes import Floats, fitted_part
from hornbeam.plot.text import abridged


def inertia(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """The loss of k-means against k, as a share of that with one cluster, and the k chosen."""
    curve = fitted_part(estimator, "inertia_curve_", "inertia", "KMeans(n_clusters='auto')")
    k, shares = estimator.n_clusters_, curve / (curve[0] or 1)
    return draw_inertia(shares, k, shares[k - 1], ax)


def draw_inertia(shares: Floats, k: int, share_at_k: float, ax: Axes | None = None) -> Axes:
    ax = graph(ax, "Clusters, k", "Variation left within clusters", SQUARE)
    shares = shares[: max(2 * k + 2, 12)]  # a long flat tail would squash the elbow
    ax.plot(np.arange(len(shares)) + 1, shares, "o-", color=MAIN, linewidth=1.8, markersize=4)
    chosen = ax.plot(k, share_at_k, "o", color=SECOND, markersize=10, mfc="none", mew=2)
    ax.set_ylim(-0.04, 1.06)
    in_whole_numbers(ax.xaxis)
    in_percent(ax.yaxis)
    legend(ax, chosen, [f"k = {k:,}"])
    return ax


def cluster_profile(estimator: Any, X: Any, cluster: int, *, ax: Axes | None = None) -> Axes:
    """The columns in which one cluster's rows of `X` differ most from all its rows.

    A bar's length is the difference in standard deviations.
    """
    k = fitted_part(estimator, "n_clusters_", "cluster_profile", "a KMeans")
    if cluster not in range(k):
        raise InputError(f"cluster is {cluster!r}; the clusters are numbered from 0 to {k - 1}.")
    schema, table = estimator.model_.schema, as_table(X)
    matrix = schema.encode(table)
    by_column = replace(matrix, loose={at: matrix.column(at) for at in range(matrix.n_columns)})
    found = profiles(schema, by_column, estimator.predict(table), k)
    return draw_profile(found[int(cluster)], ax)


def draw_profile(profile: Profile, ax: Axes | None = None, reach: float = 0.0) -> Axes:
    """`reach` is the least that the scale spans each way, so that several plots can share one."""
    bars = []
    for trait in profile.traits:
        name, (own, overall) = trait.column, means_of(trait, 3)
        if trait.kind is Kind.CATEGORY:
            name = f"{abridged(name, 9)}: {trait.level}"
        caption = own if trait.kind is Kind.DATE else f"{own} vs {overall}"
        bars.append(Bar(name, trait.deviation, caption, colour=colour(profile.cluster)))
    measure = "These rows vs all rows" if bars else "Near the average throughout"
    return draw_bars(bars, measure, ax, max([reach, *(abs(bar.value) for bar in bars)]))
