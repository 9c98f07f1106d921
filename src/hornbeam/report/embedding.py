"""The report of `hornbeam embed`."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.cluster.profile import Profile, profiles
from hornbeam.data.phrases import counted, joined
from hornbeam.data.table import Table
from hornbeam.embed.pca.estimator import PCA
from hornbeam.plot.centres import draw_profile
from hornbeam.plot.components import explained_variance, loadings
from hornbeam.plot.dots import some_rows
from hornbeam.plot.maps import axis_names, draw_embedding
from hornbeam.plot.outcomes import Floats
from hornbeam.report.explored import Explored, cautions_of, in_brief, method_of
from hornbeam.report.page import Caution, Chart, Page, Section, Stat
from hornbeam.report.words import dots_are, named

_MOST_DESCRIBED, _MOST_COLOURED = 4, 3
_END = 0.2  # the share of rows at each end of a coordinate that describe it
_CLEARLY_MORE = 1.5
_AXES = "What the axes mean"
_FAITHFUL = 0.5  # of the variance; a map with less misleads about distances


class _End(NamedTuple):
    number: int  # of the coordinate
    side: str
    profile: Profile


def _strength(profile: Profile) -> float:
    return abs(profile.traits[0].deviation) if profile.traits else 0.0


def _marked_ends(explored: Explored, table: Table, points: Floats) -> list[_End]:
    """For each of the first coordinates, the end whose rows stand out more."""
    schema, ends = explored.estimator.model_.schema, []
    matrix = schema.encode(table)
    for number, values in enumerate(points.T[:_MOST_DESCRIBED], 1):
        low, high = np.quantile(values, [_END, 1 - _END])
        is_low, is_high = (values <= low) & (values < high), (values >= high) & (values > low)
        lowest, _, highest = profiles(schema, matrix, (1 - is_low + is_high).astype(np.int32), 3)
        # Where the ends mirror each other, the high one is easier to read.
        is_by_low = _strength(lowest) > _CLEARLY_MORE * _strength(highest)
        side, profile = ("low", lowest) if is_by_low else ("high", highest)
        ends.append(_End(number, side, replace(profile, cluster=0)))
    return ends


def _sketch(end: _End) -> str:
    if not end.profile.traits:
        return f"Component {end.number} follows no one column."
    traits = joined([in_brief(each) for each in end.profile.traits[:3]])
    return f"Rows at the {end.side} end of component {end.number} have {traits}."


def embedding_page(explored: Explored, points: Floats) -> Page:
    (n_rows, n_dims), rows = points.shape, some_rows(len(points))
    ends = _marked_ends(explored, explored.table.take(rows), points[rows])
    is_pca = isinstance(explored.estimator, PCA)
    own = _about_pca(explored) if is_pca else _about_eigenmap(explored, ends)
    n_columns = explored.table.n_columns
    sizes = [
        Stat("Rows", f"{n_rows:,}", "each has a place on the map"),
        Stat("Coordinates", f"{n_dims:,}", f"in place of {counted(n_columns, 'column')}"),
    ]
    lead = "To colour it by a column of your own, add --keep COL."
    return replace(
        own,
        points=list(map(_sketch, ends)),
        stats=[*sizes, *own.stats],
        cautions=[*own.cautions, *cautions_of(explored)],
        sections=[Section("The map", lead, _maps(explored, points, rows, ends)), *own.sections],
    )


def _maps(
    explored: Explored, points: Floats, rows: NDArray[np.intp], ends: list[_End]
) -> list[Chart]:
    """A plain map, then one for each kept column and for the one that each axis follows most."""
    table, names = explored.table, explored.estimator.model_.schema.names
    keys = dict(explored.kept)
    for end in ends[:2]:
        for trait in [each for each in end.profile.traits if each.column not in keys][:1]:
            keys[trait.column] = table.column(names.index(trait.column))
    draw = partial(draw_embedding, points[rows], axis_names(explored.estimator))
    reading = "Rows that are alike lie close together, so look for clumps, arms and stragglers."
    return [Chart("All rows", f"{dots_are(table.n_rows)}. {reading}", draw)] + [
        Chart(
            f"Coloured by {named(name)}",
            "Where the colours part cleanly, the map follows this column.",
            partial(draw, column.take(rows)),
        )
        for name, column in list(keys.items())[:_MOST_COLOURED]
    ]


def _about_pca(explored: Explored) -> Page:
    fitted, cautions = explored.estimator, []
    shares, n_dims = fitted.explained_variance_ratio_, fitted.n_components_
    coordinates = "One coordinate keeps" if n_dims == 1 else f"{n_dims:,} coordinates keep"
    if (on_map := shares[:2].sum()) < _FAITHFUL:
        text = (
            f"It shows {on_map:.0%} of the variation. Rows that are far apart on it do differ, but "
            "rows that are close may differ too. --method eigenmap keeps neighbours together."
        )
        cautions.append(Caution("The map is a partial view", text))
    reading = "Columns on the same side rise together along this axis; opposite ones trade off."
    charts = [
        Chart(f"Component {index + 1}", reading, partial(loadings, fitted, index))
        for index in range(min(n_dims, _MOST_DESCRIBED))
    ]
    if n_dims > 2:
        reading = "Once the bars level off, further components add little."
        charts.append(Chart("Variation kept", reading, partial(explained_variance, fitted)))
    return Page(
        "embed",
        explored.source,
        f"{coordinates} {shares.sum():.0%} of the table's variation",
        [],
        [
            Stat(f"Component {number}", f"{share:.1%}", "of the variation")
            for number, share in enumerate(shares[:2], 1)
        ],
        cautions,
        [Section(_AXES, "Each is a weighted sum of the columns.", charts)],
        method_of(explored, "PCA, which finds the straight directions in which rows vary most."),
    )


def _about_eigenmap(explored: Explored, ends: list[_End]) -> Page:
    fitted = explored.estimator
    n_pieces, headline = int(fitted.pieces_.max()) + 1, "The rows form one connected shape"
    text = "An eigenmap keeps neighbours together. Its long distances and its units mean little."
    if n_pieces > 1:
        headline = f"The rows form {n_pieces:,} separate islands"
        text += " Each island is mapped on its own; a larger --neighbors may join them."
    charts = [
        Chart(
            f"The {end.side} end of component {end.number}",
            f"How the {_END:.0%} of rows at that end differ from all, in standard deviations.",
            partial(draw_profile, end.profile, None, 1.0),
        )
        for end in ends
    ]
    return Page(
        "embed",
        explored.source,
        headline,
        [],
        [
            Stat("Neighbours", f"{fitted.n_neighbors_:,}", "linked to each row"),
            Stat("Pieces", f"{n_pieces:,}", "that no link joins" if n_pieces > 1 else "all linked"),
        ],
        [Caution("Only nearness counts", text)],
        [Section(_AXES, "Each follows a curve through the columns.", charts)],
        method_of(explored, "A Laplacian eigenmap, which unfolds the graph of nearest neighbours."),
    )
