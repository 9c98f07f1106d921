import numpy as np
from numpy.testing import assert_array_equal

from hornbeam.tree.ranked.distinct import rank_runs


def test_each_run_is_ranked_as_numpy_would():
    rng = np.random.default_rng(0)
    steps = rng.permutation(500)
    columns = [
        rng.normal(size=700),
        1 + steps * 2.0**-52,  # neighbouring floats, which differ only in their low half
        -1e15 - steps,
        np.repeat(steps, 2) + rng.random(1000) * 1e-9,  # in close pairs
        np.array([np.nan]),
        np.array([np.inf, -0.0, np.nan, -np.inf, 0.0, 5e-324, -5e-324, np.inf]),
        rng.integers(0, 3, 100) * 1.0,
    ]
    runs = rank_runs(np.concatenate(columns), np.cumsum([0, *map(len, columns)]))
    for index, column in enumerate(columns):
        distinct = np.unique(column[~np.isnan(column)])
        expected = np.where(np.isnan(column), 0, np.searchsorted(distinct, column) + 1)
        assert_array_equal(runs.ranks[slice(*runs.starts[index : index + 2])], expected)
        assert_array_equal(runs.values[slice(*runs.firsts[index : index + 2])], [np.nan, *distinct])
