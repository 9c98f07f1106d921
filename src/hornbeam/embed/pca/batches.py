"""Adding a batch of rows to the moments of those before it."""

from dataclasses import replace

import numpy as np

from hornbeam.data.columns import Numbers
from hornbeam.data.design import Floats
from hornbeam.data.encoding import Survey, known_means
from hornbeam.data.fields import infer_field, is_blank
from hornbeam.data.kinds import Kind
from hornbeam.data.layout import Layout
from hornbeam.data.matrix import UNSEEN
from hornbeam.data.moments import Moments
from hornbeam.data.scatter import require_room_for_scatter, scatter_moments
from hornbeam.data.schema import Schema
from hornbeam.data.table import Table
from hornbeam.embed.pca.projection import NAME
from hornbeam.errors import InputError
from hornbeam.runtime.team import Team


def _with_new_levels(schema: Schema, table: Table, owner: str) -> Schema:
    fields, places = list(schema.fields), schema.places(table, owner)
    for index in schema.categories:
        known, column = fields[index], table.column(places[index])
        if not known.levels and isinstance(column, Numbers) and not is_blank(column):
            raise InputError(
                f"Column {known.name!r} was empty until now, so its {column.kind}s cannot be used. "
                "Start with a batch in which it has values."
            )
        found = infer_field(known.name, column, is_category=True)
        new = tuple(level for level in found.levels if known.encode_cell(level) == UNSEEN)
        fields[index] = replace(
            known, levels=known.levels + new, has_missing=known.has_missing or found.has_missing
        )
    return replace(schema, fields=tuple(fields))


def _rearranged(moments: Moments, old: Layout, new: Layout) -> Moments:
    """Earlier rows had 0 in the column of any new level."""
    targets = np.empty(len(old.sources), np.intp)
    for field, before, after in zip(old.schema.fields, old.places, new.places, strict=True):
        targets[before] = np.arange(before.stop - before.start) + after.start
        if field.kind is Kind.CATEGORY and field.has_missing:
            targets[before.stop - 1] = after.stop - 1
    mean, scatter = np.zeros(len(new.sources)), np.zeros((len(new.sources),) * 2)
    mean[targets], scatter[np.ix_(targets, targets)] = moments.mean, moments.scatter
    return replace(moments, mean=mean, scatter=scatter)


def with_batch(
    old: Layout, earlier: Moments, table: Table, weights: Floats | None, team: Team
) -> Survey:
    if not table.n_rows:
        raise InputError("X has 0 sample(s) while a minimum of 1 is required.")
    layout = Layout(_with_new_levels(old.schema, table, NAME))
    design = layout.arrange(layout.schema.encode(table, NAME))
    if layout != old:
        require_room_for_scatter(design.n_columns, team)
        earlier = _rearranged(earlier, old, layout)
    double = design.in_double()
    if not double.is_complete():
        design = double = double.filled(known_means(layout, double, weights, earlier))
    return Survey(layout, design, earlier.merged(scatter_moments(double, weights, team)))
