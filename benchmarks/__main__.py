"""Time hornbeam and its peers on the same work and threads, and print Markdown tables."""

import argparse
import os
import sys
from pathlib import Path

from benchmarks import boosting, tables, trees
from benchmarks.isolation import apart, is_installed, use_threads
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
    use_threads(options.threads)

    suite, results = SUITES[options.suite], {}
    names = [
        name
        for name in options.only or suite.contenders
        if is_installed(suite.contenders[name].module)
    ]
    for table in options.tables or [*tables.real_tables(options.data), suite.generated]:
        results[table] = {}
        for name in names:
            if tables.GENERATED.get(table, 0) > (contender := suite.contenders[name]).max_rows:
                continue
            job = contender, table, options.data, options.frames, options.threads, options.seed
            results[table][name] = result = apart(measure, *job, suite)
            print(f"{table}, {name}: {result.fit:.3f} s, loss {result.loss:.5g}", file=sys.stderr)
    print(report(results, suite))


if __name__ == "__main__":
    main()
