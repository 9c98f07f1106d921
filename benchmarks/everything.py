"""Rerun every benchmark that the docs quote: python -m benchmarks.everything --data FOLDER

It takes several hours on two cores. Each result is a Markdown file in the output folder.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.__main__ import SUITES

_DATA = "--data {data}"
RUNS = {
    **{name: f"benchmarks {name} {_DATA}" for name in SUITES},
    "boosting_frames": f"benchmarks boosting --frames {_DATA}",
    "boosting_10m": "benchmarks boosting --tables generated_10m",
    "median_tree": f"benchmarks median_tree {_DATA} --tables flights",
    "defaults": f"benchmarks.defaults {_DATA} --plot {{out}}/accuracy.png",
    **{
        name: f"benchmarks.unsupervised {name} {_DATA}"
        for name in ("kmeans", "starts", "pca", "eigenmap")
    },
    "linear": f"benchmarks.linear {_DATA}",
    "mixture": f"benchmarks.mixture {_DATA}",
    "mixture_trees": f"benchmarks.mixture trees {_DATA}",
    "mixture_sparsity": f"benchmarks.mixture sparsity {_DATA} --tables california_housing",
    "shap": f"benchmarks.shap {_DATA}",
    "shap_defaults": f"benchmarks.shap {_DATA} --defaults adult california_housing letter",
    "intervals": f"benchmarks.intervals {_DATA}",
    "margins": f"benchmarks.margins {_DATA} --draws 25",
    "reports": f"benchmarks.reports {_DATA}",
    "dask": "benchmarks.spread",
    "dask_accuracy": f"benchmarks.spread {_DATA}",
    **{name: f"benchmarks.{name}" for name in ("files", "process", "sweep", "verbs")},
}
_ENVIRONMENTS = {"linear": {"OPENBLAS_THREAD_TIMEOUT": "4"}}  # as docs/linear.md explains


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(RUNS)}")
    parser.add_argument("--data", type=Path, required=True, help="Parquet files and an index.json")
    parser.add_argument("--out", type=Path, default=Path("build/benchmarks"))
    options = parser.parse_args()
    if unknown := set(options.names) - set(RUNS):
        parser.error(f"there is no benchmark called {', '.join(unknown)}")
    options.out.mkdir(parents=True, exist_ok=True)
    subprocess.run([sys.executable, "-m", "hornbeam", "warmup"], check=True)

    failed = []
    for name in options.names or RUNS:
        words = [each.format(data=options.data, out=options.out) for each in RUNS[name].split()]
        print("python -m", *words, flush=True)
        environment = os.environ | _ENVIRONMENTS.get(name, {})
        with (options.out / f"{name}.md").open("w") as output:
            run = subprocess.run([sys.executable, "-m", *words], stdout=output, env=environment)
        failed += [name] * bool(run.returncode)
    sys.exit(f"Failed: {', '.join(failed)}." if failed else 0)


if __name__ == "__main__":
    main()
