"""Classify rows by logistic regression, in the form that an online judge asks for.

Standard input has a line "n1 n2 m", then n1 lines of m features and a label of 0 or 1, then n2
lines of m features. The output is a line of 0 or 1 for each of those last rows.
"""

import math
import sys
import warnings
from collections.abc import Iterable, Iterator

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from hornbeam import LogisticRegression


class MalformedInput(Exception):
    pass


class Lines:
    """Lines of numbers, with blank ones skipped."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines: Iterator[str] = iter(lines)
        self.number = 0  # of the line last read

    def words(self) -> list[str]:
        """The next line's, or none at the end."""
        for line in self._lines:
            self.number += 1
            if words := line.split():
                return words
        self.number += 1
        return []

    def numbers(self, count: int, what: str) -> list[float]:
        words = self.words()
        if len(words) != count:
            found = f"{len(words)} value(s)" if words else "the end of the input"
            raise self.error(f"expected {what}, but found {found}")
        return [self._number(word) for word in words]

    def _number(self, word: str) -> float:
        try:
            number = float(word)
        except ValueError:
            raise self.error(f"{word!r} is not a number") from None
        if not math.fabs(number) < 1e150:
            raise self.error(f"{word!r} is not a finite number under 1e150")
        return number

    def error(self, message: str) -> MalformedInput:
        return MalformedInput(f"line {self.number}: {message}")


def read_problem(lines: Lines) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The training rows, their labels, and the rows to classify."""
    counts = lines.numbers(3, "the three counts n1 n2 m")
    n_training, n_test, n_features = map(int, counts)
    if [n_training, n_test, n_features] != counts or min(n_training, n_test + 1, n_features) < 1:
        raise lines.error("the counts must be whole numbers, with n1 and m at least 1")
    training = []
    for _ in range(n_training):
        training.append(lines.numbers(n_features + 1, f"{n_features} feature(s) and a label"))
        if training[-1][-1] not in (0, 1):
            raise lines.error(f"the label must be 0 or 1, not {training[-1][-1]:g}")
    test = [lines.numbers(n_features, f"{n_features} feature(s)") for _ in range(n_test)]
    if lines.words():
        raise lines.error(f"there are more than the {n_training} + {n_test} rows announced")
    table = np.array(training)
    return table[:, :-1], table[:, -1].astype(int), np.array(test)


def classify(X: np.ndarray, labels: np.ndarray, X_test: np.ndarray) -> np.ndarray:
    if len(X_test) == 0 or labels.min() == labels.max():
        return np.full(len(X_test), labels[0])
    with warnings.catch_warnings():  # the classes settle long before the coefficients do
        warnings.simplefilter("ignore", ConvergenceWarning)
        return LogisticRegression(solver="gd").fit(X, labels).predict(X_test)


def main() -> int:
    try:
        problem = read_problem(Lines(sys.stdin))
    except MalformedInput as error:
        print(error, file=sys.stderr)
        return 2
    sys.stdout.writelines(f"{label}\n" for label in classify(*problem))
    return 0


if __name__ == "__main__":
    sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")  # a bad byte is not a number
    sys.exit(main())
