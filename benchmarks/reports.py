"""What `--report` adds to a command. Run `python -m benchmarks.reports --data FOLDER`."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

# A name, then rows, columns and classes.
_GENERATED = {"tall": (10**6, 10, 2), "wide": (2_000, 2_000, 0), "classes": (20_000, 10, 100)}
_PLAIN = "--target y --set n_estimators=20"
_COMMANDS = {
    "adult": "fit adult.parquet --target income",
    "adult-cluster": "cluster adult.parquet -k 5 -o out.parquet",
    "tall": f"fit tall.parquet {_PLAIN}",
    "tall-embed": "embed tall.parquet -o out.parquet",
    "wide": f"fit wide.parquet {_PLAIN}",
    "classes": f"fit classes.parquet {_PLAIN} --task classify",
}


def _generated(n_rows: int, n_columns: int, n_classes: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    y = X[:, :6] @ np.linspace(2, 1, 6) + rng.normal(size=n_rows)
    if n_classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, n_classes) / n_classes), y)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def _seconds(arguments: str, folder: Path) -> float:
    command, start = [sys.executable, "-m", "hornbeam", *arguments.split()], time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="A folder with adult.parquet.")
    parser.add_argument("--only", nargs="+", choices=_COMMANDS, default=list(_COMMANDS))
    parser.add_argument("--repeats", type=int, default=1)
    given = parser.parse_args()
    print("| Command | Alone, s | With a report, s | Report, kB |\n| --- | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "adult.parquet").symlink_to(given.data.resolve() / "adult.parquet")
        for table, shape in _GENERATED.items():
            if any(each.startswith(table) for each in given.only):
                _generated(*shape).to_parquet(folder / f"{table}.parquet")
        for command in map(_COMMANDS.__getitem__, given.only):
            pairs = [
                (_seconds(command, folder), _seconds(f"{command} --report r.html", folder))
                for _ in range(given.repeats)
            ]
            alone, with_report = map(statistics.median, zip(*pairs, strict=True))
            size = (folder / "r.html").stat().st_size / 1000
            print(f"| `{command}` | {alone:.1f} | {with_report:.1f} | {size:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
