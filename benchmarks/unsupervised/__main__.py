"""Time hornbeam and its peers on the same arrays and threads, and print a Markdown table.

A peer that takes a second longer than the fastest peer before it is stopped, and shown as a dash.
"""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from itertools import product
from math import inf
from pathlib import Path
from types import SimpleNamespace

from benchmarks.isolation import CONTEXT, is_installed, use_threads
from benchmarks.report import OURS, speed_table
from benchmarks.unsupervised import arrays
from benchmarks.unsupervised.timing import measure


def _compare(suite, processes, X, size, as_frame):
    setting, results, fastest = suite.prepare(X, size), {}, inf
    for name, process in processes.items():
        job = suite.CONTENDERS[name][0], X, setting, fastest + 1, as_frame
        seconds, result = process.submit(measure, *job).result()
        if result is not None:
            results[name] = SimpleNamespace(fit=seconds, loss=suite.loss(X, result))
        fastest = fastest if name == OURS else min(fastest, seconds)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.unsupervised", description=__doc__)
    parser.add_argument("suite", choices=["kmeans", "starts", "pca", "eigenmap"])
    parser.add_argument("--data", type=Path, help="a folder of Parquet files with an index.json")
    parser.add_argument("--tables", nargs="+", help="of the folder's, or such as blobs_5000x16")
    parser.add_argument("--only", nargs="+", metavar="LIBRARY", help="default: all installed")
    parser.add_argument("--dtypes", nargs="+", default=["float32", "float64"])
    parser.add_argument("--frames", action="store_true", help="pass pandas frames")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()
    use_threads(options.threads)

    suite, results = import_module(f"benchmarks.unsupervised.{options.suite}"), {}
    names = [
        each for each in options.only or suite.CONTENDERS if is_installed(suite.CONTENDERS[each][1])
    ]
    tables = [each for each in suite.TABLES if options.data or arrays.is_generated(each)]
    with ExitStack() as stack:
        processes = {name: stack.enter_context(ProcessPoolExecutor(1, CONTEXT)) for name in names}
        for table in options.tables or tables:
            X = arrays.load(table, options.data)
            for dtype, size in product(options.dtypes, suite.SIZES):
                case = f"{table}, {dtype}" + f", k={size}" * (len(suite.SIZES) > 1)
                results[case] = _compare(suite, processes, X.astype(dtype), size, options.frames)
                for name, each in results[case].items():
                    print(
                        f"{case}, {name}: {each.fit * 1e3:.2f} ms, loss {each.loss:.6g}",
                        file=sys.stderr,
                    )
    print(speed_table(results, "Fit, in ms (loss)", "fit", 1e-3, with_loss=True))


if __name__ == "__main__":
    main()
