"""Reading a large CSV beside pyarrow, and predict's memory. Run `python -m benchmarks.files`."""

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import hornbeam
from benchmarks.report import lead
from hornbeam.data.files import writing

_BLOCK_ROWS = 100_000
_READERS = {
    "hornbeam": "from hornbeam import read_table as read",
    "pyarrow": "from pyarrow.csv import read_csv as read",
}
_TIME_A_READ = """
import sys, time
{}
start = time.perf_counter()
table = read(sys.argv[1])
print(time.perf_counter() - start, len(table))
"""
_PREDICT = """
from hornbeam.cli import app
from benchmarks.measure import _resident
app(standalone_mode=False)
print(_resident("VmHWM"))
"""


def numbers(rng: np.random.Generator) -> pa.Table:
    columns = [rng.normal(size=_BLOCK_ROWS).round(6) for _ in range(15)]
    columns += [rng.integers(0, 10_000, _BLOCK_ROWS) for _ in range(5)]
    return pa.table({f"x{place}": column for place, column in enumerate(columns)})


def mixed(rng: np.random.Generator) -> pa.Table:
    def drawn(*levels: str) -> pa.Array:
        return pa.array(levels).take(rng.integers(0, len(levels), _BLOCK_ROWS))

    seconds = rng.integers(1.5e9, 1.8e9, _BLOCK_ROWS)
    serials = pa.array(rng.integers(10**11, 10**12, _BLOCK_ROWS)).cast(pa.string())
    return pa.table(
        {
            "order": pc.binary_join_element_wise("A", serials, "-"),
            "city": drawn("Köln", "New York", "Oslo", "São Paulo", "北京"),
            "shop": drawn(*(f"shop {number}" for number in range(5000))),
            "remark": drawn("on time", "late, but whole", 'marked "fragile"', "left at the door"),
            "day": pa.array((seconds // 86400).astype("datetime64[D]")),
            "paid": pa.array(seconds.astype("datetime64[s]")),
            "gift": rng.random(_BLOCK_ROWS) < 0.3,
            "items": rng.integers(1, 20, _BLOCK_ROWS),
            "price": rng.lognormal(3, 1, _BLOCK_ROWS).round(2),
            "weight": pa.array(rng.gamma(2, 2, _BLOCK_ROWS).round(3), mask=seconds % 10 == 0),
        }
    )


def _saved(path: Path, block: Callable[..., pa.Table], n_rows: float) -> Path:
    if not path.exists():
        rng = np.random.default_rng(0)
        with writing(path) as writer:
            for _ in range(math.ceil(n_rows / _BLOCK_ROWS)):
                writer.write(block(rng))
    return path


def _python(code: str, *arguments: object) -> str:
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def time_reading(folder: Path, megabytes: int, repeats: int) -> None:
    print("| A CSV of | hornbeam, s | pyarrow, s | Ratio |\n| --- | ---: | ---: | ---: |")
    for block in numbers, mixed:
        sample = _saved(folder / f"{block.__name__}.csv", block, _BLOCK_ROWS)
        n_rows = megabytes * 10**6 * _BLOCK_ROWS / sample.stat().st_size
        path = _saved(folder / f"{block.__name__}-{megabytes}.csv", block, n_rows)
        runs = [
            [_python(_TIME_A_READ.format(code), path).split() for code in _READERS.values()]
            for _ in range(repeats)
        ]
        if runs:
            assert len({length for run in runs for _, length in run}) == 1
            ours, theirs = (statistics.median(float(run[i][0]) for run in runs) for i in (0, 1))
            print(f"| {block.__name__} | {ours:.2f} | {theirs:.2f} | {lead(theirs / ours)} |")


def measure_predict(folder: Path, sizes: list[int], repeats: int) -> None:
    training, model = mixed(np.random.default_rng(1)), folder / "price.hornbeam"
    if not model.exists():
        X = training.drop_columns(["order", "price"])
        hornbeam.GradientBoostingRegressor(n_estimators=100).fit(X, training["price"]).save(model)
    print("\n| `predict` on | Rows | Peak memory, MB | Seconds |\n| --- | ---: | ---: | ---: |")
    for suffix in ".csv", ".parquet":
        for size in sizes:
            path = _saved(folder / f"{size}{suffix}", mixed, size)
            arguments = "predict", model, path, "--keep", "order", "-o", folder / f"out{suffix}"
            if repeats:
                start = time.perf_counter()
                peak = float(_python(_PREDICT, *arguments)) / 1e6
                print(f"| {suffix} | {size:,} | {peak:.0f} | {time.perf_counter() - start:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the generated files, to reuse them")
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--rows", type=int, nargs="*", default=[10**6, 10**7])
    parser.add_argument("--repeats", type=int, default=3, help="0 only generates the files")
    asked, _ = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = asked.keep or Path(scratch)
        if asked.megabytes:
            time_reading(folder, asked.megabytes, asked.repeats)
        if asked.rows:
            measure_predict(folder, asked.rows, asked.repeats)


if __name__ == "__main__":
    main()
