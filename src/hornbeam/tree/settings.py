"""What a boosted tree may do: as a caller says it, and in the integer units of one tree."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hornbeam.runtime.jit import inlined
from hornbeam.tree.cells import Units, choose_units
from hornbeam.tree.dataset import Dataset
from hornbeam.tree.gain import Criterion
from hornbeam.tree.growth import Limits, limit


class Rules(NamedTuple):
    min_rows: int
    min_hessian: float
    min_gain: float
    l2: float
    level_prior: float
    row_share: float
    is_bounded: bool
    has_random_cuts: bool
    focus: float


@dataclass(frozen=True)
class TreeSettings:
    max_leaves: int | None = 31
    max_depth: int | None = None
    min_rows: int = 20  # in a leaf
    min_hessian: float = 0.0  # in a leaf
    min_gain: float = 0.0  # where the mean hessian of a row is under `min_hessian`
    l2: float = 0.0
    level_prior: float = 0.0  # a hessian; see `levels`
    row_share: float = 1.0  # drawn for each tree
    feature_share: float = 1.0  # drawn for each node
    has_random_cuts: bool = False  # a node tries one cut of each number, not all
    focus: float = 0.0  # if not 0, rows are drawn by the size of their derivatives; see `shards`

    def limits(self, data: Dataset) -> Limits:
        return Limits(
            limit(self.max_leaves),
            limit(self.max_depth),
            2 * limit(self.min_rows),
            max(1, math.ceil(self.feature_share * len(data.features) - 1e-9)),
        )

    def rules(self, data: Dataset) -> Rules:
        return Rules(
            limit(self.min_rows),
            float(self.min_hessian),
            float(self.min_gain),
            float(self.l2),
            float(self.level_prior),
            float(self.row_share),
            bool(data.features["monotone"].any()),
            self.has_random_cuts,
            float(self.focus),
        )


@inlined
def choose_terms(
    rules: Rules, gradients: float, hessians: float, n_rows: int
) -> tuple[Units, Criterion, tuple[float, float]]:
    """From the summed sizes of all rows' derivatives: units, a criterion, and `Draw.by_size`."""
    room = 1 + 2 / rules.focus if rules.focus else 1.0  # for the weights of rows drawn by size
    units = choose_units(room * gradients, room * hessians, n_rows)
    criterion = Criterion(
        units.count_bits,
        rules.min_rows,
        rules.min_hessian * units.hessian,
        rules.min_gain * units.gradient / units.hessian * units.gradient,
        np.rint(rules.l2 * units.hessian),
        rules.level_prior * units.hessian,
        rules.is_bounded,
    )
    pull = rules.focus * n_rows / 2
    return units, criterion, (pull / max(gradients, 1e-200), pull / max(hessians, 1e-200))
