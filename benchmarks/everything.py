"""Rerun every benchmark, and rewrite the manual's results: python -m benchmarks.everything

It takes about an hour and a half on two cores. A page is replaced only if all its runs succeed.
"""

import argparse
import os
import platform
import re
import subprocess
import sys
from datetime import date
from pathlib import Path
from time import monotonic

RESULTS = Path(__file__).parents[1] / "docs/results"
_DATA = "--data FOLDER"
_FOUR_TABLES = f"{_DATA} --tables california_housing letter adult spambase"

# For each page, its title and the command of each section.
PAGES = {
    "boosting": (
        "Boosting",
        {"100 rounds": f"benchmarks boosting {_DATA} --only hornbeam lightgbm bonsai hessboost"},
    ),
    "defaults": (
        "Boosting at its defaults",
        {
            "Public tables": f"benchmarks.defaults {_DATA} --records build/defaults.json"
            " --plot docs/accuracy.png",
            "Another split of the smaller ones": f"benchmarks.defaults {_DATA} --seed 1 --tables"
            " german_credit concrete wine_quality spambase dna bike_sharing california_housing",
        },
    ),
    "forests": (
        "Forests",
        {
            "Random forests": f"benchmarks forest {_DATA}",
            "Other libraries' forests": f"benchmarks other_forests {_FOUR_TABLES}",
            "Extra trees": f"benchmarks extra_trees {_FOUR_TABLES}",
        },
    ),
    "trees": (
        "One tree, and AdaBoost",
        {
            "A full tree": f"benchmarks tree {_DATA}",
            "Absolute error": f"benchmarks median_tree {_DATA} --tables diamonds",
            "AdaBoost": f"benchmarks adaboost {_DATA}",
        },
    ),
    "linear": (
        "Linear models",
        {"Fit and predict": f"OPENBLAS_THREAD_TIMEOUT=4 benchmarks.linear {_DATA}"},
    ),
    "mixture": (
        "Mixture of experts",
        {
            "Against an MLP": f"benchmarks.mixture mlp {_DATA}",
            "Against trees": f"benchmarks.mixture trees {_DATA}",
            "What sparsity saves": f"benchmarks.mixture sparsity {_DATA}"
            " --tables california_housing",
        },
    ),
    "clustering": (
        "k-means",
        {
            "From the same start": f"benchmarks.unsupervised kmeans {_DATA}",
            "At the defaults": f"benchmarks.unsupervised starts {_DATA} --dtypes float64",
        },
    ),
    "embedding": (
        "PCA and eigenmaps",
        {
            "PCA": f"benchmarks.unsupervised pca {_DATA}",
            "Eigenmaps": f"benchmarks.unsupervised eigenmap {_DATA} --dtypes float32",
            "An eigenmap of a million rows": "benchmarks.unsupervised eigenmap --dtypes float32"
            " --tables blobs_1000000x16 --only hornbeam",
        },
    ),
    "explaining": (
        "Shapley values",
        {
            "100 rounds": f"benchmarks.shap {_DATA}",
            "At the defaults": f"benchmarks.shap {_DATA} --defaults adult california_housing",
        },
    ),
    "uncertainty": (
        "Intervals and margins",
        {"Intervals": f"benchmarks.intervals {_DATA}", "Margins": f"benchmarks.margins {_DATA}"},
    ),
    "command-line": (
        "The command line",
        {
            "Verbs": "benchmarks.verbs",
            "Waiting": "benchmarks.process",
            "Reports": f"benchmarks.reports {_DATA}",
            "Large files": "benchmarks.files",
        },
    ),
    "dask": (
        "Ten million rows, and Dask",
        {"Speed": "benchmarks.spread", "Accuracy": f"benchmarks.spread {_DATA}"},
    ),
    "shapes": ("Awkward shapes", {"Every family": "benchmarks.sweep"}),
}


def _machine() -> str:
    details = Path("/proc/cpuinfo")
    named = details.exists() and re.search(r"model name\s*: (.*)", details.read_text())
    return f"{os.cpu_count()} cores of {named[1] if named else platform.machine()}"


def _section(title: str, command: str, data: Path) -> str:
    """Run a command, which is any variables and then the arguments of `python -m`."""
    variables, arguments = command[: (at := command.index("benchmarks"))], command[at:]
    print("python -m", arguments, file=sys.stderr)
    words = [str(data) if each == "FOLDER" else each for each in arguments.split()]
    environment = os.environ | dict(each.split("=") for each in variables.split())
    output = subprocess.check_output([sys.executable, "-m", *words], env=environment, text=True)
    return f"## {title}\n\n```sh\n{variables}python -m {arguments}\n```\n\n{output.strip()}\n"


def _page(name: str, data: Path) -> str:
    title, commands = PAGES[name]
    head = (
        f"# {title}: results\n\n"
        f"Written by `make benchmark` on {date.today()}, on {_machine()}, by"
        " [this method](../benchmarks.md#method). A ratio is **bold** where a peer is faster.\n"
    )
    return "\n".join([head, *(_section(*each, data) for each in commands.items())])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", help=f"default: all of {', '.join(PAGES)}")
    parser.add_argument("--data", type=Path, required=True, help="Parquet files and an index.json")
    options = parser.parse_args()
    if unknown := set(options.pages) - set(PAGES):
        parser.error(f"there is no page called {', '.join(unknown)}")
    subprocess.run([sys.executable, "-m", "hornbeam", "warmup"], check=True)

    failed = []
    for name in options.pages or PAGES:
        start = monotonic()
        try:
            (RESULTS / f"{name}.md").write_text(_page(name, options.data), "utf-8")
        except subprocess.CalledProcessError:
            failed.append(name)
        print(f"The page {name} took {monotonic() - start:.0f} s.", file=sys.stderr)
    sys.exit(f"Failed: {', '.join(failed)}." if failed else 0)


if __name__ == "__main__":
    main()
