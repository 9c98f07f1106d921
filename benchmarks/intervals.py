"""Coverage and width of prediction intervals: python -m benchmarks.intervals --data FOLDER"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import hornbeam
from benchmarks.tables import Split, load, real_tables

COVERAGES = 0.8, 0.9
FAMILIES: dict[str, Callable[[], Any]] = {
    "boosting": lambda: hornbeam.GradientBoostingRegressor(),
    "forest": lambda: hornbeam.RandomForestRegressor(),
    "linear": lambda: hornbeam.LinearRegression(),
}
ENOUGH_TEST_ROWS = 3000  # a smaller table is split up to five times


def measure(model: Any, split: Split) -> list[tuple[float, float]]:
    """For each coverage: the share covered, and the mean width over that of a constant interval.

    The constant one is given the test errors, and covers just as many of them.
    """
    errors = np.abs(model.fit(split.X, split.y).predict(split.X_test) - split.y_test)
    results = []
    for coverage in COVERAGES:
        lower, upper = model.predict_interval(split.X_test, coverage).T
        covered = np.mean((lower <= split.y_test) & (split.y_test <= upper))
        results.append((covered, np.mean(upper - lower) / (2 * np.quantile(errors, covered))))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--tables", nargs="+")
    arguments = parser.parse_args()
    tables = real_tables(arguments.data)
    names = arguments.tables or [name for name in tables if tables[name]["task"] == "regression"]
    print("| Table | Test rows |", " | ".join(arguments.families), "|")
    print("| --- | ---: |" + " ---: |" * len(arguments.families))
    for name in names:
        splits = [load(name, arguments.data, as_frame=True)]
        while len(splits) < 5 and len(splits) * len(splits[0].y_test) < ENOUGH_TEST_ROWS:
            splits.append(load(name, arguments.data, as_frame=True, seed=len(splits)))
        cells = []
        for family in arguments.families:
            means = np.mean([measure(FAMILIES[family](), split) for split in splits], axis=0)
            cells.append("; ".join(f"{100 * share:.1f} ({width:.2f})" for share, width in means))
        n_rows = sum(len(split.y_test) for split in splits)
        print(f"| {name} | {n_rows:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
