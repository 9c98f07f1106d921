"""How often the margin that `hornbeam fit` prints holds the saved model's score on new rows.

python -m benchmarks.margins --data FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from hornbeam import GradientBoostingClassifier, GradientBoostingRegressor
from hornbeam.data.table import as_table
from hornbeam.estimator.judging import judge, predicted_by
from hornbeam.validation.problem import Question, pose
from hornbeam.validation.scores import row_losses

TABLES = {"adult": True, "bank_marketing": True, "california_housing": False, "bike_sharing": False}
N_NEW_ROWS = 10_000


def misses(frame: pd.DataFrame, is_class: bool, n_rows: int, n_draws: int) -> np.ndarray:
    """For each draw of the rows: the score less the true one, in margins."""
    X, y = as_table(frame.iloc[:, :-1]), frame.iloc[:, -1].to_numpy()
    classes, y = np.unique(y, return_inverse=True) if is_class else (None, y)
    y, results = y.astype(float), []
    for seed in range(n_draws):
        order = np.random.default_rng(seed).permutation(len(y))
        known, new = order[:n_rows], order[n_rows : n_rows + N_NEW_ROWS]
        problem = pose(Question("", X.take(known), "y", y[known], classes))
        estimator = GradientBoostingClassifier() if is_class else GradientBoostingRegressor()
        finding = judge(estimator, problem, lambda _: None)
        model, scores = finding.model.model_, finding.scores
        loss = row_losses(y[new], predicted_by(model, model.encode(X.take(new)), classes)).mean()
        truth = loss if is_class else np.sqrt(loss)
        results.append((scores.model[scores.loss] - truth) / scores.margins[scores.loss])
    return np.array(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--draws", type=int, default=25)
    arguments = parser.parse_args()
    print("| Table | Within the margin | Too kind | Too hard |\n| --- | ---: | ---: | ---: |")
    for name, is_class in TABLES.items():
        frame = pd.read_parquet(arguments.data / f"{name}.parquet")
        found = misses(frame, is_class, arguments.rows, arguments.draws)
        counts = (abs(found) <= 1).sum(), (found < -1).sum(), (found > 1).sum()
        print(f"| {name} | {' | '.join(map(str, counts))} |", flush=True)


if __name__ == "__main__":
    main()
