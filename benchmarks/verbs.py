"""Each verb beside the script that it replaces: python -m benchmarks.verbs

Both start a process, read a CSV of 20 numbers, 3 categories and a class, and write their result.
"""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from benchmarks.measure import typical_seconds
from benchmarks.report import lead, markdown, number
from benchmarks.sweep.shapes import Shape, generate

_SHAPE = Shape(0, container="pandas", n_levels=10)
_READ = """
import pickle, pandas as pd
X = pd.read_csv("t.csv", engine="pyarrow").astype({f"text{i}": "category" for i in range(3)})
y = X.pop("y")
"""
_LOAD = _READ + "model = pickle.load(open('t.pickle', 'rb'))\n"
_SCALE = _READ + "X = pd.get_dummies(X, dtype=float); X = (X - X.mean()) / X.std()\n"
VERBS = {
    "fit": (
        "fit t.csv --target y --set n_estimators=100",
        _READ
        + """
from lightgbm import LGBMClassifier
from sklearn.metrics import log_loss
model, n = LGBMClassifier(verbose=-1), len(y) * 4 // 5
print(log_loss(y[n:], model.fit(X[:n], y[:n]).predict_proba(X[n:])))
pickle.dump(model.fit(X, y), open("t.pickle", "wb"))
""",
    ),
    "predict": (
        "predict t.hornbeam t.csv -o out.csv",
        _LOAD + "pd.DataFrame(model.predict_proba(X)).to_csv('out.csv', index=False)",
    ),
    "evaluate": (
        "evaluate t.hornbeam t.csv",
        _LOAD + "from sklearn.metrics import log_loss; print(log_loss(y, model.predict_proba(X)))",
    ),
    "cluster": (
        "cluster t.csv -k 10 --ignore y -o out.csv",
        _SCALE
        + "from sklearn.cluster import KMeans\n"
        + "pd.Series(KMeans(10, random_state=0).fit_predict(X)).to_csv('out.csv', index=False)",
    ),
    "embed": (
        "embed t.csv --ignore y -o out.csv",
        _SCALE
        + "from sklearn.decomposition import PCA\n"
        + "pd.DataFrame(PCA(2).fit_transform(X)).to_csv('out.csv', index=False)",
    ),
}


def _times(verb: str, folder: str) -> list[float]:
    arguments, script = VERBS[verb]
    commands = (
        [sys.executable, "-m", "hornbeam", *arguments.split()],
        [sys.executable, "-c", script],
    )
    run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
    return [typical_seconds(partial(run, command), effort=3) for command in commands]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 10**6])
    sizes, cells = parser.parse_args().rows, {verb: [] for verb in VERBS}
    for n_rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            case = generate(replace(_SHAPE, n_rows=n_rows))
            table = pa.Table.from_pandas(case.X.round(4).assign(y=case.y), preserve_index=False)
            csv.write_csv(table, Path(folder, "t.csv"))
            for verb, row in cells.items():
                ours, theirs = _times(verb, folder)
                row.append(f"{number(ours)} / {number(theirs)} ({lead(theirs / ours)})")
    header = ["Verb", *(f"{each:,} rows" for each in sizes)]
    rows = ([f"`{verb}`", *row] for verb, row in cells.items())
    print(markdown("Seconds: ours / the script's, after `hornbeam warmup`", header, rows))


if __name__ == "__main__":
    main()
