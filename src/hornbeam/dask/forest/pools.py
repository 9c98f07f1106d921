"""The rows that workers exchange for a forest, and a tree grown on some of them.

A number is replaced by the nearest of at most 65,535 of its column's values, and so takes one or
two bytes. Thresholds lie midway between such values, so a row goes the same way as its stand-in.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.dask.sample import Sample, places_in
from hornbeam.dask.slabs import Floats, Slab
from hornbeam.dask.statistics import Deriver
from hornbeam.data.edges import column_edges
from hornbeam.data.matrix import Matrix
from hornbeam.forest.bagging import PILOT_SHARE
from hornbeam.runtime.team import Team
from hornbeam.tree.ranked.ranking import build_ranks
from hornbeam.tree.ranked.ranks import Ranks

MAX_VALUES = 2**16 - 1  # and 0 is for a gap

Codes = list[NDArray[np.unsignedinteger]]  # for each column in use


@dataclass(frozen=True)
class Codebook:
    in_use: Mapping[int, int]  # inner columns, with their numbers of levels
    values: list[Floats]  # ascending, for each of them

    @classmethod
    def of(cls, sample: Sample, inner: Matrix, in_use: Mapping[int, int]) -> "Codebook":
        def values_of(column: int) -> Floats:
            if in_use[column]:
                return np.arange(in_use[column], dtype=np.float64)
            rare = sample.summaries[column][0] if column in sample.summaries else np.zeros(0)
            found = np.unique(np.append(inner.column(column), rare))
            found = found[~np.isnan(found)]
            kept = np.linspace(0, len(found) - 1, min(len(found), MAX_VALUES))
            return found[kept.round().astype(np.intp)] if len(found) else np.zeros(1)

        return cls(in_use, list(map(values_of, in_use)))

    def encode(self, inner: Matrix) -> Codes:
        codes = []
        for column, values in zip(self.in_use, self.values, strict=True):
            cells, edges = inner.column(column), column_edges(values, None, len(values))
            order = np.argsort(cells)  # searching in order is several times faster
            own = np.empty(len(cells), np.min_scalar_type(len(values)))
            own[order] = edges.searchsorted(cells[order]) + 1
            own[np.isnan(cells)] = 0
            codes.append(own)
        return codes

    def ranks(self, codes: Codes) -> Ranks:
        columns: dict[int, Any] = {
            column: np.append(np.nan, values)[own]
            for column, values, own in zip(self.in_use, self.values, codes, strict=True)
        }
        matrix = Matrix(len(codes[0]), max(columns) + 1, None, columns)
        return build_ranks(matrix, self.in_use, Team(1))


class Piece(NamedTuple):
    """A partition as a worker keeps it, or all of them end to end."""

    first_row: int
    codes: Codes
    targets: Floats
    weights: Floats  # or empty
    is_in_pilot: NDArray[np.bool_]
    judged: NDArray[np.intp]  # the rows that the driver has

    def weights_or_ones(self) -> Floats:
        return self.weights if len(self.weights) else np.ones(len(self.targets))


def cut_piece(
    slab: Slab, deriver: Deriver, codebook: Codebook, sampled: NDArray[np.int64]
) -> Piece:
    return Piece(
        slab.first_row,
        codebook.encode(deriver.inner(slab)),
        slab.targets,
        np.zeros(0) if slab.weights is None else slab.weights,
        ~deriver.splits.hold_out(slab, PILOT_SHARE),
        places_in(slab, sampled),
    )


def joined_codes(parts: Sequence[Codes]) -> Codes:
    return [np.concatenate(each) for each in zip(*parts, strict=True)]


def pool_all(codebook: Codebook, *pieces: Piece) -> tuple[Piece, Ranks]:
    """The whole table as one piece, with ranks in place of its codes."""
    whole = Piece(
        0,
        [],
        np.concatenate([each.targets for each in pieces]),
        np.concatenate([each.weights for each in pieces]),
        np.concatenate([each.is_in_pilot for each in pieces]),
        np.concatenate([each.first_row + each.judged for each in pieces]),
    )
    return whole, codebook.ranks(joined_codes([each.codes for each in pieces]))
