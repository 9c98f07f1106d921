"""What a forest's trees say about rows that they did not learn from.

A tree's error on a row is its prediction less the truth; for classes, a vector of them. With σ²
the mean square of one tree's error, and ρσ² the mean product of two trees' errors, the mean of B
trees has the squared error ρσ² + (1 − ρ)σ²/B. So (1 − ρ)σ² is how much the trees vary at a row.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import bound_at_first_call, inlined, short_loop_kernel
from hornbeam.runtime.memory import require_memory, unsigned
from hornbeam.theory import majority_vote_bound

Floats = NDArray[np.float64]

_ROW = np.dtype(
    [
        ("n_trees", np.int32),  # that have judged it
        ("n_right", np.int32),  # how many of them found its class
        ("squares", np.float64),  # the sum of their squared errors
        ("of_sum", np.float64),  # the square of the sum of their errors
    ]
)


@dataclass(frozen=True)
class Diagnostics:
    """Losses are mean squared errors, or for classes Brier scores summed over the classes."""

    n_trees: int
    tree_variance: float  # σ²: one tree's mean squared error
    correlation: float  # ρ: between two trees' errors, from row to row
    variance_floor: float  # ρσ²: the loss of an endless forest
    removable_variance: float  # (1 − ρ)σ²/B: what more trees could still take off
    loss_curve: Floats  # the loss after each tree
    tree_accuracy: float | None  # p; this and the rest are for classes
    vote_error_bound: float | None  # what Hoeffding would promise if the trees erred independently
    vote_error: float | None  # the forest's real share of mistakes

    @classmethod
    def from_summary(cls, summary: Floats, curve: Floats, n_trees: int) -> "Diagnostics":
        variance, spread, accuracy, error = summary.tolist()
        correlation = 1 - spread / variance if variance else 0.0
        votes: Any = None, None, None
        if not np.isnan(accuracy):
            votes = accuracy, majority_vote_bound(min(accuracy, 1), n_trees), error
        return cls(
            n_trees, variance, correlation, variance - spread, spread / n_trees, curve, *votes
        )


@inlined
def _loss_and_spread(row: Any) -> tuple[float, float]:
    """The squared error of the trees' mean, and the variance among them."""
    n_trees = max(row["n_trees"], 1)
    loss = row["of_sum"] / (n_trees * n_trees)
    return loss, (row["squares"] - n_trees * loss) / max(n_trees - 1, 1)


@inlined
def _add_class_errors(shares: Floats, label: int, errors: Floats, row: Any) -> None:
    own = of_sum = largest = 0.0
    errors[label] -= 1
    for other in range(len(shares)):
        errors[other] += shares[other]
        own, of_sum = own + shares[other] * shares[other], of_sum + errors[other] * errors[other]
        largest = max(largest, shares[other])
    row["squares"] += own - 2 * shares[label] + 1
    row["of_sum"] = of_sum
    row["n_right"] += shares[label] == largest


@bound_at_first_call
@short_loop_kernel
def _record(
    values: Floats,
    n_pure: int,
    leaf_of_row: NDArray[np.int32],
    in_bag: Floats,
    targets: Floats,
    weights: Floats,
    errors: Floats,  # (n_rows, n_outputs): summed over trees
    rows: NDArray[np.void],
    totals: Floats,  # over rows, by weight: loss, spread, and rows judged once and twice
    scratch: NDArray[np.uint32],
) -> tuple[float, float]:
    """Add one tree, and return the mean loss and spread."""
    loss, spread, judged, judged_twice, count = totals[0], totals[1], totals[2], totals[3], 0
    for index in range(len(rows)):
        scratch[unsigned(count)] = index
        count += in_bag[index] == 0
    for index in scratch[:count]:
        row, leaf, sums, weight = rows[index], leaf_of_row[index], errors[index], weights[index]
        before = _loss_and_spread(row)
        if errors.shape[1] == 1:
            error = values[unsigned(leaf), 0] - targets[index]
            sums[0] += error
            row["squares"], row["of_sum"] = row["squares"] + error * error, sums[0] * sums[0]
        elif leaf >= n_pure:
            _add_class_errors(values[leaf - n_pure], int(targets[index]), sums, row)
        elif leaf == targets[index]:
            row["n_right"] += 1
        else:  # the error is +1 at one class and −1 at another
            label = unsigned(int(targets[index]))
            row["squares"] += 2
            row["of_sum"] += 2 + 2 * (sums[unsigned(leaf)] - sums[label])
            sums[unsigned(leaf)] += 1
            sums[label] -= 1
        row["n_trees"] += 1
        after = _loss_and_spread(row)
        loss += weight * (after[0] - before[0])
        spread += weight * (after[1] - before[1])
        judged += weight * (row["n_trees"] == 1)
        judged_twice += weight * (row["n_trees"] == 2)
    totals[0], totals[1], totals[2], totals[3] = loss, spread, judged, judged_twice
    return max(loss, 0.0) / judged, max(spread, 0.0) / judged_twice if judged_twice else np.nan


class Ledger:
    """Running sums of each row's errors, over the trees that did not learn from it."""

    def __init__(self, targets: Floats, weights: Floats, n_classes: int) -> None:
        require_memory(8 * len(targets) * n_classes, f"Errors for {n_classes:,} classes")
        self._targets, self._weights = (
            np.require(each, np.float64, ["C", "W"]) for each in (targets, weights)
        )
        self._n_classes = n_classes
        self._errors = np.zeros((len(targets), n_classes or 1))
        self._rows, self._scratch = np.zeros(len(targets), _ROW), np.empty(len(targets), np.uint32)
        self._totals = np.zeros(4)
        self.losses: list[float] = []
        self.spread = np.nan

    def record(
        self, values: Floats, n_pure: int, leaf_of_row: NDArray[np.int32], in_bag: Floats
    ) -> None:
        """Add a tree's verdicts on the rows whose `in_bag` is 0. Its leaves are as in `Grown`."""
        state = self._targets, self._weights, self._errors, self._rows, self._totals
        loss, self.spread = _record(values, n_pure, leaf_of_row, in_bag, *state, self._scratch)
        self.losses.append(loss)

    def predictions(self) -> Floats:
        """Each row's mean over the trees that judged it, or NaN if none did."""
        counts = self._rows["n_trees"][:, None]
        means = self._errors / np.where(counts > 0, counts, np.nan)
        if not self._n_classes:
            return means[:, 0] + self._targets
        means[np.arange(len(means)), self._targets.astype(np.intp)] += 1
        return np.clip(means, 0, 1, out=means)

    def summary(self) -> Floats:
        """σ², the spread, and for classes one tree's accuracy and the forest's error."""
        is_used = self._rows["n_trees"] > 1
        if not is_used.any():
            return np.zeros(0)
        weights = np.where(is_used, self._weights, 0) / self._weights[is_used].sum()
        per_tree = weights / np.maximum(self._rows["n_trees"], 1)
        accuracy = error = np.nan
        if self._n_classes:
            accuracy = (per_tree * self._rows["n_right"]).sum()
            error = weights[self.predictions().argmax(axis=1) != self._targets].sum()
        return np.array([(per_tree * self._rows["squares"]).sum(), self.spread, accuracy, error])
