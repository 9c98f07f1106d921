import polars as pl
import pytest
from numpy.testing import assert_array_equal

import hornbeam


def test_the_table_goes_straight_to_fit_and_to_frames(save):
    rows = (
        f"{'ab'[n % 2]};{n},5;2026-03-{n + 1:02};{'yes' if n > 9 else 'no'}\n" for n in range(20)
    )
    table = hornbeam.read_table(save("city;size;day;sold\n" + "".join(rows)))
    X, y = table.drop_columns("sold"), table["sold"]
    model = hornbeam.DecisionTreeClassifier().fit(X, y)
    for each in X, table.to_pandas(), pl.DataFrame(table):
        assert_array_equal(model.predict(each), [n > 9 for n in range(20)])


@pytest.mark.parametrize("content", ["zip,n\n10115,-999\n", '{"zip": 10115, "n": -999}'])
def test_parameters(save, content):
    table = hornbeam.read_table(save(content), categorical="zip", missing=[-999])
    assert table.to_pydict() == {"zip": ["10115"], "n": [None]}
    with pytest.raises(ValueError, match="no column 'zap'"):
        hornbeam.read_table(save(content), categorical=["zap"])


def test_messages_name_parameters_and_not_options(save):
    with pytest.raises(ValueError, match='date_order="dmy" or date_order="mdy"'):
        hornbeam.read_table(save("a,b\n03/04/2026,1\n"))
    with pytest.raises(ValueError, match=r'decimal="\." or decimal=","'):
        hornbeam.read_table(save("a;b\n1,234;1\n"))
    with pytest.warns(UserWarning, match="pass header=True"):
        hornbeam.read_table(save("5,2\n3,4\n"))
