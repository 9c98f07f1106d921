"""Time hornbeam and its peers on the same work and threads, and print Markdown tables."""

import argparse
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from benchmarks import boosting, tables, trees
from benchmarks.measure import measure
from benchmarks.report import report

SUITES = boosting.SUITES | trees.SUITES


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suite", nargs="?", choices=SUITES, default="boosting")
    parser.add_argument("--data", type=Path, help="a folder of Parquet files with an index.json")
    parser.add_argument(
        "--tables", nargs="+", help=f"of the folder's, or {', '.join(tables.GENERATED)}"
    )
    parser.add_argument(
        "--only", nargs="+", metavar="LIBRARY", help="default: all that are installed"
    )
    parser.add_argument("--frames", action="store_true", help="pass pandas frames, with categories")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--seed", type=int, default=0, help="of the split")
    options = parser.parse_args()

    # Children inherit these. A forced OpenBLAS kernel would slow the peers that use it.
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
        os.environ.pop(name, None)

    suite, contenders = SUITES[options.suite], {}
    for name in options.only or suite.contenders:
        if find_spec(suite.contenders[name].module):
            contenders[name] = suite.contenders[name]
        else:
            print(f"{name} is not installed, and is left out.", file=sys.stderr)

    results = {}
    spawn = multiprocessing.get_context("spawn")
    for table in options.tables or [*tables.real_tables(options.data), "generated_1m"]:
        results[table] = {}
        for name, contender in contenders.items():
            job = contender, table, options.data, options.frames, options.threads, options.seed
            with ProcessPoolExecutor(1, spawn) as process:
                results[table][name] = result = process.submit(measure, *job, suite).result()
            print(f"{table}, {name}: {result.fit:.3f} s, loss {result.loss:.5g}", file=sys.stderr)
    print(report(results, suite))


if __name__ == "__main__":
    main()
