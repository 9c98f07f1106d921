"""Folds and held-out rows, which each partition finds for itself."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hornbeam.dask.slabs import Floats, Slab
from hornbeam.data.statistics import N_FOLDS
from hornbeam.errors import InputError
from hornbeam.runtime.random import seed_for, uniform
from hornbeam.validation.splits import TIME_STEPS


@dataclass(frozen=True)
class Splits:
    """As `validation.splits.Splitter`, with a row ranked among a sample's and not among all."""

    seed: int
    groups: NDArray[np.int64] | None  # this and `times` are the sample's
    times: Floats | None

    @classmethod
    def of(cls, sample: Slab, seed: int) -> "Splits":
        if sample.groups is not None and sample.times is not None:
            raise InputError("On a cluster, pass groups or time, but not both.")
        for name, labels in ("groups", sample.groups), ("time", sample.times):
            if labels is not None and labels.min() == labels.max():
                raise InputError(f"{name} is the same in every row, so no row can be held out.")
        return cls(seed, sample.groups, sample.times)

    @property
    def is_ordered(self) -> bool:
        return self.times is not None

    @property
    def n_parts(self) -> int:
        return TIME_STEPS if self.is_ordered else N_FOLDS

    def parts(self, slab: Slab) -> NDArray[np.intp]:
        """For target statistics: each row's fold, or its step in time."""
        places, _ = self._places(slab, "folds")
        return np.minimum(places * self.n_parts, self.n_parts - 1).astype(np.intp)

    def hold_out(self, slab: Slab, share: float) -> NDArray[np.bool_]:
        """About `share` of the table's rows: the latest, if they have times."""
        places, (first, last) = self._places(slab, "hold out")
        return (places >= min(1 - share, last)) & (places > first)

    def _places(self, slab: Slab, purpose: str) -> tuple[Floats, Floats]:
        """Line the rows up from 0 to 1. Also give the first and last places in the sample."""
        seed = seed_for(self.seed, purpose)
        if slab.times is not None and self.times is not None:
            keys, known = slab.times, np.sort(self.times)
        elif slab.groups is not None and self.groups is not None:
            keys, known = uniform(seed, slab.groups), np.sort(uniform(seed, self.groups))
        else:
            return uniform(seed, slab.rows), np.array([0.0, 1.0])

        def middle_rank(values: Floats) -> Floats:
            return (known.searchsorted(values) + known.searchsorted(values, "right")) / 2

        return middle_rank(keys) / len(known), middle_rank(known[[0, -1]]) / len(known)


@dataclass(frozen=True)
class HoldOut:
    """Which rows a fit is judged on: a share of them, or all from `first_row` on."""

    splits: Splits
    share: float = 0.0
    first_row: int | None = None

    def __call__(self, slab: Slab) -> NDArray[np.bool_]:
        if self.first_row is not None:
            return slab.rows >= self.first_row
        return self.splits.hold_out(slab, self.share)
