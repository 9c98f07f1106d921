import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hornbeam.runtime.radix import sorted_numbers

EXTREMES = [np.inf, -np.inf, np.nan, 0.0, -0.0, 5e-324, -5e-324, 1.7e308, -1.7e308]


@pytest.mark.parametrize("count", [0, 1, 2, 9, 300, 5000])
def test_numbers_are_sorted_as_numpy_sorts_them(count):
    rng = np.random.default_rng(count)
    normal = rng.normal(size=count)
    for values in (
        normal,
        normal.astype(np.float32),
        np.rint(20 * normal),
        1e15 + np.rint(20 * normal),
        -np.exp(50 * normal),
        rng.choice(EXTREMES, count),
        rng.choice([-2.0, 2.0], count),
        rng.choice([0.0, 2.0], count),
        np.full(count, np.nan),
        np.zeros(count),
    ):
        given = values.copy()
        assert_array_equal(sorted_numbers(values), np.sort(values[~np.isnan(values)]))
        assert_array_equal(values, given)
