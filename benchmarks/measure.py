"""One library on one table. Each measurement has a process to itself."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import tables

BATCH_ROWS = 200_000
SINGLE_ROWS = 200


@dataclass(frozen=True)
class Contender:
    build: Callable[[bool, int], Any]  # from (is_regression, threads) to an estimator
    module: str  # that must be installed
    max_levels: float = np.inf  # a category with more is given as codes
    max_rows: float = np.inf  # a generated table with more would take it many minutes


@dataclass(frozen=True)
class Suite:
    contenders: dict[str, Contender]
    generated: str = "generated_1m"  # the table that follows the public ones
    batch_rows: int = BATCH_ROWS
    uses_brier: bool = False  # in place of log loss, for models that can give a probability of 0
    fills_gaps: bool = False  # with column medians, for all alike, as a peer refuses them


@dataclass(frozen=True)
class Result:
    fit: float  # seconds, as are `batch` and `row`
    batch: float
    row: float
    memory_growth: float  # bytes
    is_regression: bool
    row_losses: np.ndarray

    @property
    def loss(self) -> float:
        mean = self.row_losses.mean()
        return np.sqrt(mean) if self.is_regression else mean


def _seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def typical_seconds(
    work: Callable[[], Any], first: float | None = None, effort: float = 1
) -> float:
    """The median of up to 9 runs, stopping after about `effort` seconds."""
    times = [first or _seconds(work)]
    while len(times) < 9 and sum(times) < effort:
        times.append(_seconds(work))
    return float(np.median(times))


def _resident(field: str) -> float:
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((1024 * int(line.split()[1]) for line in lines if line.startswith(field)), np.nan)


def _take(X: Any, rows: Any) -> Any:
    return X[rows] if isinstance(X, np.ndarray) else X.iloc[rows]


def measure(
    contender: Contender,
    table: str,
    folder: Path | None,
    as_frame: bool,
    threads: int,
    seed: int,
    suite: Suite | None = None,
) -> Result:
    warnings.simplefilter("ignore")
    split = tables.load(table, folder, as_frame, seed)
    X, X_test, suite = split.X, split.X_test, suite or Suite({})
    if suite.fills_gaps and not as_frame:
        X, X_test = (
            np.where(np.isnan(each), np.nanmedian(X, axis=0), each) for each in (X, X_test)
        )
    if as_frame:
        levels = X.select_dtypes("category")
        wide = [name for name in levels if len(X[name].cat.categories) > contender.max_levels]
        X, X_test = (each.assign(**tables.with_codes(each[wide])) for each in (X, X_test))

    # Load the library and its compiled code before the clock starts.
    model = contender.build(split.is_regression, threads)
    few = np.union1d(np.arange(min(len(X), 500)), np.unique(split.y, return_index=True)[1][:100])
    model.fit(_take(X, few), split.y[few])

    if (reset := Path("/proc/self/clear_refs")).exists():
        reset.write_text("5")  # forget the peak so far
    before = _resident("VmRSS")
    first = _seconds(lambda: model.fit(X, split.y))
    peak = _resident("VmHWM")
    fit = typical_seconds(lambda: model.fit(X, split.y), first)

    predict = model.predict if split.is_regression else model.predict_proba
    losses = split.row_losses(predict(X_test), suite.uses_brier)

    batch = _take(X_test, np.arange(suite.batch_rows) % len(X_test))
    rows = [_take(X_test, slice(index, index + 1)) for index in range(SINGLE_ROWS)]
    predict(rows[0])
    rows = rows[: max(3, int(0.03 / _seconds(lambda: predict(rows[0]))))]
    return Result(
        fit=fit,
        batch=typical_seconds(lambda: predict(batch), effort=0.3),
        row=typical_seconds(lambda: [predict(row) for row in rows], effort=0.15) / len(rows),
        memory_growth=peak - before,
        is_regression=split.is_regression,
        row_losses=losses,
    )
