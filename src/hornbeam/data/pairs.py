"""Columns made of two numbers. A tree cuts along one axis, so it can only staircase `a < b`."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Operation(IntEnum):
    SUM = 0
    DIFFERENCE = 1
    PRODUCT = 2
    RATIO = 3


@dataclass(frozen=True)
class Pair:
    """An operation on two columns, each first turned into (value − centre) / spread."""

    operation: Operation
    sources: tuple[int, int]
    centres: tuple[float, float]
    spreads: tuple[float, float]

    def describe(self, names: list[str]) -> str:
        return f" {'+-*/'[self.operation]} ".join(names[each] for each in self.sources)

    def of(self, first: NDArray[np.floating], second: NDArray[np.floating]) -> NDArray[np.float32]:
        values = np.array([first, second], np.float64).T
        return combine(self.operation, values, self.centres, self.spreads)


def combine(operations: Any, values: NDArray[np.float64], centres: Any, spreads: Any) -> Any:
    """Many rows of one pair, or one row of many: `values` has shape (any, 2).

    Rounding to float32 keeps 2/4 and 3/6 equal, whatever the units of the columns.
    """
    with np.errstate(all="ignore"):  # 0/0 is a missing value, and trees take infinities
        a, b = ((values - centres) / spreads).T
        return np.choose(operations, (a + b, a - b, a * b, a / b)).astype(np.float32)


def centre_and_spread(values: NDArray[np.floating]) -> tuple[float, float]:
    """The mean and standard deviation, with the outermost hundredths pulled in."""
    ordered = np.sort(values[np.isfinite(values)]).astype(np.float64)
    if not len(ordered):
        return 0.0, 0.0
    tail = len(ordered) // 100
    inner = ordered.clip(ordered[tail], ordered[-1 - tail])
    with np.errstate(all="ignore"):
        return float(inner.mean()), float(inner.std())


def pairs_of(sources: tuple[int, int], scales: dict[int, tuple[float, float]]) -> list[Pair]:
    """Each operation on two columns. Products and ratios keep the columns' own zeros."""
    centres, spreads = zip(*(scales[each] for each in sources), strict=True)
    return [
        Pair(each, sources, (0.0, 0.0) if each >= Operation.PRODUCT else centres, spreads)
        for each in Operation
    ]
