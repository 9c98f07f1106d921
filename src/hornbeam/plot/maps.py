"""Rows as dots on a plane."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from numpy.typing import NDArray
from scipy import sparse

from hornbeam.data.columns import Column
from hornbeam.data.fields import infer_field
from hornbeam.data.kinds import Kind
from hornbeam.data.layout import MISSING_LEVEL
from hornbeam.data.phrases import figure, moment
from hornbeam.data.table import Table, as_table
from hornbeam.data.targets import read_per_row
from hornbeam.embed.eigenmap.estimator import SpectralEmbedding
from hornbeam.embed.pca.estimator import PCA
from hornbeam.errors import InputError
from hornbeam.plot.canvas import FAINT, N_COLOURS, SQUARE, colour, graph, legend, write
from hornbeam.plot.dots import draw_dots, some_rows
from hornbeam.plot.outcomes import Floats, fitted_part

_MOST_NUMBERED = 30
_DAY = 24 * 60 * 60


def embedding(estimator: Any, X: Any = None, *, color: Any = None, ax: Axes | None = None) -> Axes:
    """The rows of `X` on the first two coordinates of a PCA or an eigenmap.

    An eigenmap shows its training rows if there is no `X`. `color` is a label or a number for
    each row. Past 10,000 rows, that many are drawn at random.
    """
    if not isinstance(estimator, PCA | SpectralEmbedding):
        name = type(estimator).__name__
        raise InputError(f"embedding needs a PCA or a SpectralEmbedding; got a {name}.")
    model: Any = estimator._fitted()
    if X is not None:
        points = model.transform(X, estimator.n_jobs)
    elif isinstance(estimator, SpectralEmbedding):
        points = estimator.embedding_
    else:
        raise InputError("embedding needs the rows to draw, as X.")
    column = None if color is None else read_per_row(color, len(points), "color")
    return draw_embedding(points, axis_names(estimator), column, ax)


def clusters(estimator: Any, X: Any, *, ax: Axes | None = None) -> Axes:
    """The rows of `X`, coloured by cluster, on the plane in which they vary most."""
    fitted_part(estimator, "n_clusters_", "clusters", "a KMeans")
    table = as_table(X)
    return draw_clusters(estimator, table, estimator.predict(table), ax)


def axis_names(estimator: Any) -> list[str]:
    if not isinstance(estimator, PCA):
        return ["Component 1", "Component 2"]
    shares = enumerate(estimator.explained_variance_ratio_[:2], 1)
    return [f"Component {number} ({share:.1%})" for number, share in shares]


def _plane(points: Floats, names: list[str], ax: Axes | None) -> tuple[Axes, Floats, Floats]:
    """Rows that have only one coordinate are spread upward at random, so that they can be seen."""
    if points.shape[1] > 1:
        return graph(ax, names[0], names[1], SQUARE), points[:, 0], points[:, 1]
    ax = graph(ax, names[0], "")
    ax.set_yticks([])
    return ax, points[:, 0], np.random.default_rng(0).random(len(points))


def draw_embedding(
    points: Floats, names: list[str], column: Column | None = None, ax: Axes | None = None
) -> Axes:
    rows = some_rows(len(points))
    ax, x, y = _plane(points[rows], names, ax)
    if column is None:
        draw_dots(ax, x, y)
        return ax
    field = infer_field("color", column, False)
    values = field.encode(column)[rows].astype(np.float64)
    distinct = np.unique(values[np.isfinite(values)])
    if field.kind is Kind.CATEGORY:
        _colour_by_level(ax, x, y, values, list(field.levels))
    elif len(distinct) <= N_COLOURS:
        codes = np.where(np.isfinite(values), np.searchsorted(distinct, values), np.nan)
        _colour_by_level(ax, x, y, codes, _spelled(distinct, field.kind))
    else:
        _colour_by_rank(ax, x, y, values, field.kind)
    return ax


def _spelled(values: Floats, kind: Kind) -> list[str]:
    if kind is Kind.DATE:
        return [moment(each, bool((np.diff(values) < _DAY).any())) for each in values]
    return [str(bool(each)).lower() if kind is Kind.BOOLEAN else figure(each) for each in values]


def _key(ax: Axes, colours: list[Any], names: list[str]) -> None:
    legend(ax, [Line2D([], [], marker="o", linestyle="", color=each) for each in colours], names)


def _colour_by_level(ax: Axes, x: Floats, y: Floats, codes: Floats, levels: list[str]) -> None:
    """The commonest levels have a colour each, and the rest are grey."""
    names = [*levels, MISSING_LEVEL]
    places = np.nan_to_num(codes, nan=len(levels)).astype(np.intp)
    counts = np.bincount(places, minlength=len(names))
    commonest = np.argsort(-counts, kind="stable")[:N_COLOURS]
    shown = np.sort(commonest[counts[commonest] > 0])
    colours = np.full(len(names), FAINT)
    colours[shown] = [colour(number) for number in range(len(shown))]
    draw_dots(ax, x, y, colours[places])
    n_others = int(len(shown) < np.count_nonzero(counts))
    _key(
        ax,
        [*colours[shown], *[FAINT] * n_others],
        [names[at] for at in shown] + ["(other)"] * n_others,
    )


def _colour_by_rank(ax: Axes, x: Floats, y: Floats, values: Floats, kind: Kind) -> None:
    """So that a few large values do not leave all the rest one colour."""
    is_known = np.isfinite(values)
    ordered = np.sort(values[is_known])

    def shades(some: Floats) -> Floats:
        ranks = np.searchsorted(ordered, some, "left") + np.searchsorted(ordered, some, "right")
        return colormaps["viridis"](ranks / (2 * len(ordered)))

    draw_dots(ax, x, y, np.where(is_known[:, None], shades(values), to_rgba(FAINT)))
    marked = np.unique(np.quantile(ordered, [0.02, 0.5, 0.98], method="nearest"))
    _key(ax, list(shades(marked)), _spelled(marked, kind))


def draw_clusters(
    estimator: Any, table: Table, labels: NDArray[np.int32], ax: Axes | None = None
) -> Axes:
    rows = some_rows(table.n_rows)
    # So that no cluster is too small to be drawn, each one's first row is added.
    rows = np.append(rows, np.setdiff1d(np.unique(labels, return_index=True)[1], rows))
    design, labels = estimator.model_.encoding.encode(table.take(rows)), labels[rows]
    seen = design.dense
    if design.sparse is not None:
        seen = sparse.hstack([sparse.csr_array(seen), design.sparse], "csr")
    pca = PCA(min(2, *seen.shape), n_jobs=estimator.n_jobs)
    points = pca.fit(seen).model_.transform(seen).astype(np.float64)
    ax, x, y = _plane(points, axis_names(pca), ax)
    draw_dots(ax, x, y, np.array(list(map(colour, range(N_COLOURS))))[labels % N_COLOURS])
    counts = np.bincount(labels)
    largest = np.argsort(-counts, kind="stable")[:_MOST_NUMBERED]
    for cluster in largest[counts[largest] > 0]:
        badge = {"boxstyle": "round,pad=0.2", "fc": "w", "ec": colour(cluster), "lw": 1.4}
        across, up = (float(np.median(each[labels == cluster])) for each in (x, y))
        across, up = np.clip(across, *ax.get_xlim()), np.clip(up, *ax.get_ylim())
        write(ax, across, up, str(cluster), ha="center", bbox=badge)
    return ax
