"""Slow, obvious trees in NumPy. They use no bins, and share no code with the engine."""

import itertools

import numpy as np


def _divisions(column, is_category):
    """Every way to send rows left."""
    is_missing = np.isnan(column)
    values = np.unique(column[~is_missing])
    if is_category:
        sizes = range(1, len(values) + 1)
        subsets = itertools.chain(*(itertools.combinations(values, size) for size in sizes))
        return [np.isin(column, subset) for subset in subsets]
    lefts = [column <= value for value in values]
    return lefts + [left | is_missing for left in lefts]


def tree_steps(X, gradients, hessians, *, leaves, depth=99, min_rows=1, l2=0.0, categories=()):
    """The Newton step that a best-first tree gives each row."""

    def drop(rows):
        return gradients[rows].sum() ** 2 / (hessians[rows].sum() + l2)

    def leaf(rows, level):
        best = 1e-12, None
        for index, column in enumerate(X[rows].T if level < depth else []):
            for left in _divisions(column, index in categories):
                if min_rows <= left.sum() <= len(rows) - min_rows:
                    gain = drop(rows[left]) + drop(rows[~left]) - drop(rows)
                    best = (gain, left) if gain > best[0] else best
        return *best, rows, level

    grown = [leaf(np.arange(len(X)), 0)]
    while len(grown) < leaves:
        grown.sort(key=lambda each: each[0])
        _, left, rows, level = grown[-1]
        if left is None:
            break
        grown[-1:] = leaf(rows[left], level + 1), leaf(rows[~left], level + 1)

    steps = np.empty(len(X))
    for _, _, rows, _ in grown:
        steps[rows] = -gradients[rows].sum() / (hessians[rows].sum() + l2)
    return steps


def boost(X, derivatives, start, rounds, rate, **tree):
    """`derivatives(scores)` gives gradients and hessians of shape (n_rows, n_outputs)."""
    scores = np.zeros((len(X), 1)) + start
    for _ in range(rounds):
        gradients, hessians = derivatives(scores)
        steps = [tree_steps(X, g, h, **tree) for g, h in zip(gradients.T, hessians.T, strict=True)]
        scores = scores + rate * np.column_stack(steps)
    return scores.squeeze()


def leaf_sum(trees, node, row):
    """The value of one saved tree for one encoded row, where -1 is an unseen level."""
    entry = trees.nodes[node]
    left = entry["child"]
    if entry["column"] < 0:
        return trees.values[left, 0]
    value = row[entry["column"]]
    if np.isnan(value):
        goes_left = entry["missing_left"]
    elif entry["level_set"] < 0:
        goes_left = value <= entry["threshold"]
    elif value < 0:
        sides = [leaf_sum(trees, left + side, row) for side in (0, 1)]
        return np.average(sides, weights=trees.nodes["cover"][left : left + 2].astype(float))
    else:
        bits = np.unpackbits(trees.level_sets[entry["level_set"]].view(np.uint8), bitorder="little")
        goes_left = bits[int(value) + 1]
    return leaf_sum(trees, left if goes_left else left + 1, row)
