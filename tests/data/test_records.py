import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from samples import mixed, numbers, regressor
from scipy import sparse

from hornbeam import InputError


@pytest.fixture(scope="module")
def fitted():
    X, y = mixed()
    return regressor().fit(X, y), X[:60]


def test_dicts_predict_as_the_frame_does(fitted):
    model, X = fitted
    expected, records = model.predict(X), X.to_dict("records")
    without_gaps = [{k: cell for k, cell in each.items() if not pd.isna(cell)} for each in records]
    for rows in records, without_gaps, X.to_dict("list"), X.to_dict("series"):
        assert_array_equal(model.predict(rows), expected)
    assert_array_equal([model.predict(each)[0] for each in records], expected)


def test_dicts_fit_as_the_frame_does():
    X, y = mixed()
    expected = regressor().fit(X, y).predict(X)
    assert_array_equal(regressor().fit(X.to_dict("records"), y).predict(X), expected)


def test_uneven_dicts_are_refused(fitted):
    model, X = fitted
    with pytest.raises(InputError, match="different lengths: 1 and 60"):
        model.predict(X.to_dict("list") | {"size": 3})
    with pytest.raises(InputError, match="mixes dicts"):
        model.predict([X.iloc[0].to_dict(), [1, 2]])


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.dok_array])
def test_one_sparse_row_predicts_as_a_dense_one(form):
    X, y = numbers()
    X = np.where(X > 0, X, 0)
    model = regressor().fit(X, y)
    assert_array_equal([model.predict(form(X[[i]]))[0] for i in range(20)], model.predict(X[:20]))
