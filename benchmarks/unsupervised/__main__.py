"""Time hornbeam and its peers on the same arrays and threads, and print a Markdown table."""

import argparse
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from importlib.util import find_spec
from itertools import product
from math import inf, nan
from pathlib import Path
from types import SimpleNamespace

from benchmarks.report import _speed as speed_table
from benchmarks.unsupervised import arrays
from benchmarks.unsupervised.timing import measure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.unsupervised", description=__doc__)
    parser.add_argument("suite", choices=["kmeans", "pca", "eigenmap"])
    parser.add_argument("--data", type=Path, help="a folder of Parquet files with an index.json")
    parser.add_argument("--tables", nargs="+", help=f"of the folder's, or {arrays.__doc__}")
    parser.add_argument("--only", nargs="+", metavar="LIBRARY", help="default: all installed")
    parser.add_argument("--dtypes", nargs="+", default=["float32", "float64"])
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    os.environ.pop("OPENBLAS_CORETYPE", None)  # a forced kernel would slow the peers

    suite, results = import_module(f"benchmarks.unsupervised.{options.suite}"), {}
    names = [
        name for name in options.only or suite.CONTENDERS if find_spec(suite.CONTENDERS[name][1])
    ]
    tables = options.tables or [
        each for each in suite.TABLES if options.data or arrays.is_generated(each)
    ]
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        processes = {name: stack.enter_context(ProcessPoolExecutor(1, spawn)) for name in names}
        for table in tables:
            single = arrays.load(table, options.data)
            for dtype, size in product(options.dtypes, suite.SIZES):
                X, case = (
                    single.astype(dtype),
                    f"{table}, {dtype}" + f", k={size}" * (len(suite.SIZES) > 1),
                )
                results[case], setting = {}, suite.prepare(X, size)
                for name, process in processes.items():
                    seconds, result = process.submit(
                        measure, suite.CONTENDERS[name][0], X, setting
                    ).result()
                    is_run = result is not None
                    loss = suite.loss(single, result) if is_run else nan
                    results[case][name] = SimpleNamespace(fit=seconds if is_run else inf, loss=loss)
                    print(
                        f"{case}, {name}: {seconds * 1e3:.2f} ms, loss {loss:.6g}", file=sys.stderr
                    )
    print(speed_table(results, "Fit in ms (loss)", "fit", 1e-3, with_loss=True))


if __name__ == "__main__":
    main()
