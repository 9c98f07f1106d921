"""A column in the one form that the checks for ids, leaks and copies all read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.columns import Column, Numbers
from hornbeam.data.fields import infer_field
from hornbeam.data.kinds import Kind
from hornbeam.validation.findings import Floats, Rows


def ranks_of(values: NDArray[Any]) -> Rows:
    """Each value's place among the distinct ones, with NaN last."""
    return np.unique(values, return_inverse=True)[1]


@dataclass(frozen=True)
class Ranked:
    name: str
    kind: Kind
    values: NDArray[Any]  # numbers as they came, so that long ids stay distinct, or levels' codes
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, column: Column) -> "Ranked":
        if isinstance(column, Numbers):
            return cls(name, column.kind, column.values)
        field = infer_field(name, column, is_category=False)
        return cls(name, field.kind, field.encode(column), field.levels)

    def take(self, rows: Rows) -> "Ranked":
        return Ranked(self.name, self.kind, self.values[rows], self.levels)

    @property
    def is_ordered(self) -> bool:
        return self.kind is not Kind.CATEGORY

    @cached_property
    def is_known(self) -> NDArray[np.bool_]:
        return self.values == self.values

    @cached_property
    def ranks(self) -> Rows:
        return ranks_of(self.values)

    @cached_property
    def counts(self) -> Rows:
        """The rows at each rank."""
        return np.bincount(self.ranks)

    def count(self, values: NDArray[Any]) -> Rows:
        """The rows that hold each of these."""
        ordered = np.sort(self.values)
        return ordered.searchsorted(values, "right") - ordered.searchsorted(values, "left")

    @cached_property
    def n_distinct(self) -> int:
        known = np.sort(self.values[self.is_known])  # far quicker than `ranks`
        return int(np.count_nonzero(known[1:] != known[:-1])) + bool(len(known))


@dataclass(frozen=True)
class Target:
    values: Floats  # numbers, or places among the classes
    is_class: bool

    def take(self, rows: Rows) -> "Target":
        return Target(self.values[rows], self.is_class)


def correlation(first: NDArray[Any], second: NDArray[Any]) -> float:
    """0 if either is constant."""
    if not (len(first) and np.ptp(first) and np.ptp(second)):
        return 0.0
    first, second = ((each - each.mean()) / np.ptp(each) for each in (first, second))
    return float(first @ second / np.sqrt((first @ first) * (second @ second)))


def middle_ranks(values: NDArray[Any]) -> Floats:
    """Places in sorted order, where tied values share the middle of theirs."""
    _, ranks, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[ranks]
