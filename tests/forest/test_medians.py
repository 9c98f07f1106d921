import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hornbeam.model.medians import weighted_medians


@pytest.mark.parametrize("n_values", [1, 2, 7, 8, 50])
@pytest.mark.parametrize(("shift", "step"), [(0, 1), (9, 1), (-9, 1), (1, 2**-52), (0, 5e-324)])
def test_medians_match_numpy(n_values, shift, step):
    rng = np.random.default_rng(n_values)
    values = shift + step * rng.integers(-6, 7, (200, n_values)).astype(float)
    weights = rng.integers(1, 3, n_values).astype(float)  # so that exact halves are common
    expected = np.quantile(values, 0.5, axis=1, weights=weights, method="inverted_cdf")
    assert_array_equal(weighted_medians(values, weights)[:, 0], expected)
