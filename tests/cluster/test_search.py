import numpy as np
import pytest
import sklearn.cluster
from scipy import sparse
from shapes import blobs, decaying
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from hornbeam import InputError, KMeans


@pytest.mark.parametrize("n_columns", [2, 200])
def test_25_blobs_are_found_on_every_seed(n_columns):
    X, truth = blobs(1500, n_columns, 25, apart=12)
    for seed in range(30 if n_columns == 2 else 5):
        assert adjusted_rand_score(truth, KMeans(25, random_state=seed).fit_predict(X)) == 1


def test_the_default_beats_ten_restarts():
    X = np.random.default_rng(0).lognormal(size=(2000, 3))
    restarts = sklearn.cluster.KMeans(40, n_init=10, random_state=0).fit(X).inertia_
    assert max(KMeans(40, random_state=seed).fit(X).inertia_ for seed in range(3)) < restarts


def test_clusters_finer_than_float32_can_see_are_found():
    truth = np.arange(1200) % 12
    X = 1e11 * (truth // 6) + 30 * (truth % 6) + np.random.default_rng(0).normal(size=1200)
    assert adjusted_rand_score(truth, KMeans(12).fit_predict(X[:, None])) == 1


@pytest.mark.usefixtures("any_thread_count")
def test_topics_of_sparse_rows_are_found_alike_on_any_threads():
    rng, truth = np.random.default_rng(0), np.arange(4000) % 20
    own = 10 * truth[:, None] + rng.integers(10, size=(4000, 8))
    words = np.hstack([own, rng.integers(3000, size=own.shape)]).ravel()
    X = sparse.csr_array((np.ones(len(words)), (np.arange(4000).repeat(16), words)))
    one, three = (KMeans(20, n_jobs=n_jobs).fit(X) for n_jobs in (1, 3))
    assert adjusted_rand_score(truth, one.labels_) == 1
    assert np.array_equal(one.cluster_centers_, three.cluster_centers_)


def test_a_tiny_far_cluster_survives_the_sampling_of_a_large_table():
    X, truth = blobs(150_000, 2, 4)
    X[:3], truth[:3] = X[:3] + 3000, 4
    assert adjusted_rand_score(truth, KMeans(5).fit_predict(X)) > 0.999


@pytest.mark.parametrize("heavy", [1e8, 1e12])
def test_a_few_heavy_rows_do_not_crowd_the_others_out_of_the_sample(heavy):
    X, truth = blobs(20_000, 4, 12, apart=20)
    weights = np.r_[np.full(3, heavy), np.ones(len(X) - 3)]
    assert adjusted_rand_score(truth, KMeans(12).fit_predict(X, sample_weight=weights)) == 1


def test_weights_of_every_magnitude_give_as_low_an_inertia_as_a_start_from_all_the_rows():
    X, weights = blobs(20_000, 4, 12)[0], np.random.default_rng(2).lognormal(0, 12, 20_000)
    peer = sklearn.cluster.KMeans(50, random_state=0).fit(X, sample_weight=weights)
    assert KMeans(50).fit(X, sample_weight=weights).inertia_ < 1.05 * peer.inertia_


def test_weights_too_light_to_count_are_refused_only_if_a_cluster_would_need_them():
    X, truth = blobs(600, 2, 6, apart=20)
    weights = np.r_[np.full(6, 1e30), np.ones(594)]
    assert adjusted_rand_score(truth, KMeans(6).fit_predict(X, sample_weight=weights)) == 1
    with pytest.raises(InputError, match="too uneven for 7 clusters: all but 6"):
        KMeans(7).fit(X, sample_weight=weights)
    with pytest.raises(InputError, match="Scale them up"):
        KMeans("auto").fit(X, sample_weight=np.full(600, 1e-200))


def test_more_starts_never_do_worse():
    X = blobs(600, 3, 12, apart=4)[0]
    one, many = (KMeans(12, init="random", n_init=n).fit(X).inertia_ for n in (1, 20))
    assert many < one


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "k", "apart"),
    [(24, 2, 3, 15), (600, 1, 2, 6), (1000, 2, 7, 6), (2000, 2, 25, 10), (1200, 150, 8, 12)],
)
def test_auto_finds_the_number_of_blobs(n_rows, n_columns, k, apart):
    model = KMeans("auto").fit(blobs(n_rows, n_columns, k, apart)[0])
    assert model.n_clusters_ == len(model.cluster_centers_) == k
    assert model.inertia_curve_[k - 1] == pytest.approx(model.inertia_, rel=1e-3)
    assert (np.diff(model.inertia_curve_) < 0).all()


def test_auto_splits_the_last_pair_of_many_blobs():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 16)) + 3 * rng.normal(size=(30, 16))[rng.integers(30, size=3000)]
    assert {KMeans("auto", random_state=seed).fit(X).n_clusters_ for seed in range(8)} == {30}


def test_auto_counts_a_few_repeated_points():
    assert KMeans("auto").fit(np.eye(4).repeat(10, axis=0)).n_clusters_ == 4


_RNG = np.random.default_rng(0)
_SHAPELESS = {
    "ball": _RNG.normal(size=(1000, 5)),
    "square": _RNG.random((1000, 2)),
    "skewed": _RNG.lognormal(size=(1000, 2)),
    "cigar": decaying(1000, 20, rate=0.5),
    "wide": _RNG.normal(size=(80, 300)),
    "constant": np.ones((20, 2)),
}


@pytest.mark.parametrize("name", _SHAPELESS)
def test_auto_says_when_there_are_no_clusters(name):
    with pytest.warns(UserWarning, match="shows no clusters"):
        assert KMeans("auto").fit(_SHAPELESS[name]).n_clusters_ == 1


@pytest.mark.parametrize("n_distinct", [1, 3])
def test_fewer_distinct_points_than_clusters(n_distinct):
    X = np.random.default_rng(0).normal(size=(n_distinct, 2)).repeat(10, axis=0)
    with pytest.warns(ConvergenceWarning, match=f"Only {n_distinct} of the 5"):
        model = KMeans(5).fit(X)
    assert np.isfinite(model.cluster_centers_).all()
    assert model.inertia_ < 1e-20


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_clusters": 11}, "n_samples=10"),
        ({"n_clusters": 0}, "n_clusters must be"),
        ({"n_clusters": 2, "init": np.zeros((3, 2))}, r"shape \(2, 2\)"),
        ({"n_clusters": 1, "init": [[np.nan, 0]]}, "finite"),
        ({"n_clusters": "auto", "init": np.zeros((3, 2))}, "their number"),
    ],
)
def test_impossible_requests_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**parameters).fit(blobs(10, 2, 2)[0])
