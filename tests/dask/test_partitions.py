import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from clusters import cut
from numpy.testing import assert_allclose, assert_array_equal
from samples import numbers

from hornbeam.dask import GradientBoostingClassifier, LinearRegression
from hornbeam.dask.partitions import partitions_of
from hornbeam.dask.sample import take_sample
from hornbeam.dask.table import survey
from hornbeam.data.schema import infer_schema
from hornbeam.data.table import as_table
from hornbeam.errors import InputError


def test_the_schema_is_that_of_the_whole_table(client):
    columns = {
        "late numbers": [None, None, 1.5, 2],
        "late text": [None, None, "a", "b"],
        "numbers, then text": [1, 2, "x", "y"],
        "flags with gaps": [True, False, None, True],
        "levels": ["b", "b", "a", "c"],
        "nothing": [None] * 4,
    }
    frame = pd.DataFrame(columns, dtype=object).assign(codes=[7, 7, 3, 5])
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(dd.utils.dask.config.config["dataframe"], "convert-string", False)
        spread = cut(frame, 0, 2, 2)
    schema = survey(partitions_of(spread), ["codes"]).schema
    assert schema == infer_schema(as_table(frame), ["codes"])


def test_a_class_in_one_partition_is_kept_and_one_without_weight_is_not(client):
    frame = pd.DataFrame({"x": range(7), "y": list("bbbbcaz"), "w": [1] * 6 + [0]})
    spread = cut(frame, 3, 5, 6)
    model = GradientBoostingClassifier(n_estimators=1).fit(spread[["x"]], spread["y"], spread["w"])
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.model_.target == "y"


def test_the_sample_is_bounded_and_spread_evenly(client, small_sample):
    table = survey(partitions_of(da.arange(50_000.0, chunks=7_000)[:, None]), None)
    slab = take_sample(table).slab
    assert_array_equal(slab.matrix.column(0), slab.rows)
    assert_array_equal(slab.rows // 50, np.arange(1_000))


def test_rows_and_targets_stay_together(client, tmp_path):
    X, _ = numbers(600)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=X @ [1, 2, 3, 4], key=np.arange(600) % 7)
    dd.from_pandas(frame, npartitions=4).to_parquet(tmp_path)
    read = dd.read_parquet(tmp_path)  # Dask merges files to suit the columns that are asked for
    shuffled = read.shuffle("key")
    for table, y in [
        (read, read["y"]),
        (shuffled, shuffled["y"]),
        (read, read["y"].repartition(npartitions=3)),
        (read, frame["y"]),
    ]:
        assert_allclose(LinearRegression().fit(table[list("abcd")], y).coef_, [1, 2, 3, 4])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.ones(5), "y has 5 values for 6 rows"),
        (cut(pd.Series(np.ones(6)), 2), "In partition .: y has . values for 3 rows"),
        (np.array([1, 2, 3, 4, np.nan, 6]), "In partition 1: y is missing"),
        (None, "requires y"),
    ],
)
def test_a_bad_target_is_refused(client, y, message):
    with pytest.raises(InputError, match=message):
        LinearRegression().fit(cut(pd.DataFrame({"x": np.arange(6)}), 3), y)


def test_a_table_with_no_rows_is_refused(client):
    with pytest.raises(InputError, match="0 sample"):
        LinearRegression().fit(da.zeros((0, 2)), da.zeros(0))


def test_a_local_cluster_listens_only_on_loopback(client):
    me = psutil.Process()
    sockets = [each for process in (me, *me.children()) for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
