"""Rows in float32, turned so that their first few columns tell most of any distance.

A sketch is read in stages. After each, the squared distance so far is a lower bound on the whole,
and most pairs are dismissed at the first. A stage is its columns and then one more, so that the
sum over stages of `y[columns] · −2x[columns] + y[last] + x[last]` is that bound.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Floats
from hornbeam.runtime.blocks import spans

Singles = NDArray[np.float32]

_STAGE_ENDS = 16, 32, 64
_TURNED_WHOLE = 128  # with more columns, the leading axes are followed by what they leave of a row
_SAMPLE_ROWS = 2000
_BLOCK_CELLS = 1 << 18
_FARTHEST = 1e15  # in units; the squares of a row so far out are still float32


@dataclass(frozen=True)
class Sketcher:
    origin: Floats
    unit: float
    axes: Singles  # (n_columns, n_axes), orthonormal

    @classmethod
    def of(cls, table: NDArray[np.floating]) -> Self:
        sample = table[:: len(table) // _SAMPLE_ROWS + 1]
        origin = np.median(sample[:: len(sample) // 100 + 1], axis=0).astype(np.float64)
        sample = sample - origin
        unit = np.abs(sample).max() or 1.0
        sample = (sample / unit).astype(np.float32)
        sample -= sample.mean(axis=0)
        if table.shape[1] <= _TURNED_WHOLE:
            return cls(origin, unit, _principal_axes(sample).astype(np.float32))
        # The bounds hold along any axes, so rough ones will do: those of a few rows' products.
        spanning = sample[np.arange(_STAGE_ENDS[-1]) * len(sample) // _STAGE_ENDS[-1]].T
        for _ in range(2):
            spanning = np.linalg.qr((sample.T @ (sample @ spanning)).astype(np.float64))[0]
            spanning = spanning.astype(np.float32)
        return cls(origin, unit, (spanning @ _principal_axes(sample @ spanning)).astype(np.float32))

    def turned(self, table: NDArray[np.floating]) -> Singles:
        shifted = ((table - self.origin) / self.unit).clip(-_FARTHEST, _FARTHEST).astype(np.float32)
        leading = shifted @ self.axes
        if self.axes.shape[0] == self.axes.shape[1]:
            return leading
        return np.hstack([leading, shifted - leading @ self.axes.T])

    @property
    def stages(self) -> list[slice]:
        """Of the turned columns."""
        n_columns, n_axes = self.axes.shape
        total = n_columns + n_axes * (n_axes < n_columns)
        ends = [end for end in _STAGE_ENDS if 1.25 * end < total] + [total]
        return list(map(slice, [0, *ends], ends))

    @property
    def ends(self) -> NDArray[np.intp]:
        """Where each stage of a sketch ends."""
        return np.array([stage.stop + extra for extra, stage in enumerate(self.stages, 1)])

    def sketch(self, table: NDArray[np.floating]) -> Singles:
        ends = self.ends
        sketch = np.empty((len(table), ends[-1]), np.float32)
        for start, stop in spans(len(table), _BLOCK_CELLS // ends[-1] + 1):
            turned = self.turned(table[start:stop])
            for stage, end in zip(self.stages, ends, strict=True):
                part, n_columns = turned[:, stage], stage.stop - stage.start
                sketch[start:stop, end - 1 - n_columns : end - 1] = part
                rounding = (n_columns + 12) * 2.0**-23
                sketch[start:stop, end - 1] = np.einsum("ij,ij->i", part, part) * (1 - rounding)
        return sketch


def _principal_axes(centred: Singles) -> Floats:
    return np.linalg.eigh((centred.T @ centred).astype(np.float64))[1][:, ::-1]
