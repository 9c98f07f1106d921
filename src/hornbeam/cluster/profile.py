"""What sets each cluster apart, in the user's own columns and units."""

from dataclasses import dataclass

import numpy as np

from hornbeam.cluster.distances import Labels
from hornbeam.data.design import Floats
from hornbeam.data.fields import Field
from hornbeam.data.kinds import Kind
from hornbeam.data.layout import MISSING_LEVEL
from hornbeam.data.matrix import Matrix
from hornbeam.data.schema import Schema

_MOST_TRAITS = 4
_NOTABLE = 0.2  # standard deviations


@dataclass(frozen=True)
class Trait:
    column: str
    kind: Kind
    level: str | None  # of a category; the next two are then its shares of the rows
    mean: float  # in the cluster, gaps aside
    overall: float
    deviation: float  # from one to the other, in standard deviations


@dataclass(frozen=True)
class Profile:
    cluster: int
    rows: int
    traits: list[Trait]  # the most telling first


def _number_traits(field: Field, values: Floats, labels: Labels, k: int) -> list[Trait]:
    is_known = ~np.isnan(values)
    values, labels = values[is_known], labels[is_known]
    overall, spread = (values.mean(), values.std()) if len(values) else (0.0, 0.0)
    steps = np.bincount(labels, values - overall, k) / np.maximum(np.bincount(labels, None, k), 1)
    spread = spread if len(values) and values.min() < values.max() else np.inf
    return [
        Trait(field.name, field.kind, None, overall + step, overall, step / spread)
        for step in steps
    ]


def _level_traits(field: Field, values: Floats, labels: Labels, k: int) -> list[Trait]:
    """For each cluster, the level whose share has risen most."""
    levels, traits = [*field.levels, MISSING_LEVEL], []
    codes = np.nan_to_num(values, nan=len(field.levels)).astype(np.intp)
    overall = np.bincount(codes, minlength=len(levels)) / len(codes)
    for members in np.split(codes[labels.argsort()], np.bincount(labels, None, k).cumsum()[:-1]):
        shares = np.bincount(members, minlength=len(levels)) / max(len(members), 1)
        best = (shares - overall).argmax()
        mean, usual = shares[best], overall[best]
        deviation = (mean - usual) / (np.sqrt(usual * (1 - usual)) or np.inf) * bool(len(members))
        traits.append(Trait(field.name, field.kind, levels[best], mean, usual, deviation))
    return traits


def profiles(schema: Schema, matrix: Matrix, labels: Labels, k: int) -> list[Profile]:
    """`matrix` is a frame that `schema` has read."""
    by_column = [
        (_level_traits if field.kind is Kind.CATEGORY else _number_traits)(
            field, matrix.loose[index].astype(np.float64), labels, k
        )
        for index, field in enumerate(schema.fields)
    ]
    found = []
    for cluster, size in enumerate(np.bincount(labels, None, k).tolist()):
        traits = sorted(
            (each[cluster] for each in by_column), key=lambda each: -abs(each.deviation)
        )
        notable = [each for each in traits[:_MOST_TRAITS] if abs(each.deviation) >= _NOTABLE]
        found.append(Profile(cluster, size, notable))
    return found
