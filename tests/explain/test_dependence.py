import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, classifier, mixed, numbers, regressor

from hornbeam import InputError, partial_dependence


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_it_is_the_mean_prediction_with_the_column_set(n_classes):
    X, y = mixed(300, n_shops=2000)
    weights = np.random.default_rng(0).integers(0, 4, 300)
    model = classifier().fit(X, classes_of(y, n_classes)) if n_classes else regressor().fit(X, y)
    predict = model.predict_proba if n_classes else model.predict

    def mean_with(name, value):
        return np.average(predict(X.assign(**{name: value})), axis=0, weights=weights)

    for name in X.columns:
        found = partial_dependence(model, X, name, sample_weight=weights, grid_resolution=5)
        assert 2 <= len(found.values) <= 5
        assert X[name].isin(found.values).sum() >= len(found.values)
        assert_allclose(found.average, [mean_with(name, value) for value in found.values])
        assert found.missing_share == pytest.approx(np.average(X[name].isna(), weights=weights))
        if found.missing_share:
            assert_allclose(found.missing, mean_with(name, None))
        else:
            assert found.missing is None


def test_levels_come_commonest_first_and_numbers_share_all_the_rows():
    X, y = mixed()
    model = regressor().fit(X, y)
    levels = partial_dependence(model, X, "colour")
    assert_allclose(levels.shares, X["colour"].value_counts() / len(X))
    assert_allclose(levels.shares, X["colour"].value_counts()[levels.values] / len(X))
    sizes = partial_dependence(model, X, 0)
    assert sizes.shares.sum() + sizes.missing_share == pytest.approx(1)
    assert_array_equal(partial_dependence(model, X, "count").values, np.arange(9))
    assert partial_dependence(model, X, "flag").values.dtype == bool
    assert len(partial_dependence(model, X.assign(colour="new"), "colour").values) == 0
    assert len(partial_dependence(model, X.assign(size=np.nan), "size").values) == 0


def test_a_column_that_is_mostly_zero_still_has_a_curve():
    X, y = numbers(3000)
    X[:, 0] = np.maximum(X[:, 0] - 1.8, 0)
    found = partial_dependence(regressor().fit(X, y), X, 0)
    assert found.values[0] == 0
    assert len(found.values) > 20
    assert found.average[-1] > found.average[0] + 2


def test_a_sample_of_the_rows_gives_nearly_the_same():
    X, y = numbers(5000)
    model = regressor().fit(X, y)
    everything = partial_dependence(model, X, 0, max_rows=None)
    assert_allclose(partial_dependence(model, X, 0).average, everything.average, atol=0.2)


def test_mistakes_are_named():
    X, y = mixed(100)
    model = regressor().fit(X, y)
    with pytest.raises(InputError, match="'weight'; the columns are 'size'"):
        partial_dependence(model, X, "weight")
    with pytest.raises(InputError, match="no row"):
        partial_dependence(model, X[:0], "size")
