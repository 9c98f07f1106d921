import numpy as np
import pytest
import sklearn.decomposition
from numpy.testing import assert_allclose, assert_array_equal
from samples import mixed
from scipy import sparse
from shapes import decaying

import hornbeam
from hornbeam import PCA

TALL, SQUARE, WIDE, VERY_WIDE = (3000, 37), (700, 300), (301, 900), (25, 600)


def exact(X, n_components, **more):
    return sklearn.decomposition.PCA(n_components, svd_solver="full", **more).fit(X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("wanted", [1, 5, 0.9, 0.9999, 24])
@pytest.mark.parametrize("shape", [TALL, SQUARE, WIDE, VERY_WIDE])
def test_results_are_scikit_learns(shape, wanted, dtype):
    X = decaying(*shape).astype(dtype)
    ours, theirs = PCA(wanted).fit(X), exact(X.astype(float), wanted)
    tolerance = 1e-3 if dtype == np.float32 else 1e-6
    assert_allclose(ours.components_, theirs.components_, atol=tolerance)
    for name in "explained_variance_", "explained_variance_ratio_", "singular_values_", "mean_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=tolerance)
    assert ours.noise_variance_ == pytest.approx(theirs.noise_variance_, abs=tolerance / 1e3)
    assert_allclose(ours.transform(X), theirs.transform(X), atol=tolerance)
    assert ours.transform(X).dtype == dtype


@pytest.mark.parametrize("solver", ["full", "covariance_eigh", "randomized", "arpack"])
@pytest.mark.parametrize("shape", [(20, 3), SQUARE, (90, 200)])
def test_every_solver_takes_every_shape(shape, solver):
    X = decaying(*shape)
    assert_allclose(
        PCA(2, svd_solver=solver).fit(X).components_, exact(X, 2).components_, atol=1e-6
    )


def test_a_flat_spectrum_loses_next_to_no_variance():
    X = np.random.default_rng(0).normal(size=(600, 900))
    theirs = exact(X, 10)
    assert_allclose(PCA(10).fit(X).explained_variance_, theirs.explained_variance_, rtol=1e-3)
    assert_allclose(PCA(10, svd_solver="arpack").fit(X).components_, theirs.components_, atol=1e-4)


def test_the_variance_along_u_is_u_c_u_and_the_first_component_maximises_it():
    X = decaying(500, 6)
    model, covariances = PCA().fit(X), np.cov(X.T)
    along = np.einsum("ij,jk,ik->i", model.components_, covariances, model.components_)
    assert_allclose(model.explained_variance_, along)
    assert_allclose(np.cov(model.transform(X).T), np.diag(along), atol=1e-12)
    others = (
        model.components_[0]
        + np.random.default_rng(0).normal(size=(999, 6)) * np.geomspace(1e-3, 9, 999)[:, None]
    )
    others /= np.linalg.norm(others, axis=1)[:, None]
    assert (X @ others.T).var(axis=0, ddof=1).max() < along[0]


@pytest.mark.parametrize("shape", [TALL, WIDE, VERY_WIDE])
def test_an_offset_of_1e8_changes_nothing(shape):
    X = decaying(*shape)
    plain, moved = PCA(4).fit(X), PCA(4).fit(X + 1e8)
    assert_allclose(moved.components_, plain.components_, atol=1e-6)
    assert_allclose(moved.transform(X + 1e8), plain.transform(X), atol=1e-6)


@pytest.mark.parametrize("shape", [TALL, WIDE, VERY_WIDE])
def test_epoch_seconds_do_not_drown_small_columns(shape):
    X = decaying(*shape)
    X[:, 3] = 1.7e9 + 3e7 * np.random.default_rng(0).normal(size=len(X))
    assert_allclose(PCA(5).fit(X).explained_variance_, exact(X, 5).explained_variance_, rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(400, 6), (6, 40), WIDE])
def test_whitening_gives_zeros_where_there_is_no_variance(shape, dtype):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1])) + 100).astype(dtype)
    X[:, 1] = 0.1
    model = PCA(5, whiten=True).fit(X)
    scores = model.transform(X)
    assert_allclose(scores[:, :3].std(axis=0, ddof=1), 1, rtol=1e-4)
    assert_array_equal(scores[:, 3:], 0)
    assert_allclose(model.components_ @ model.components_.T, np.eye(5), atol=1e-6)
    assert_allclose(model.inverse_transform(scores), X, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("shape", [(30_000, 60), (1500, 1000), (400, 4000)])
def test_sparse_columns_are_centred_without_being_filled(shape):
    X = sparse.random_array(shape, density=0.02, rng=0, format="csr") * (
        0.8 ** np.arange(shape[1]) * 9 + 0.1
    )
    ours, theirs = PCA(3).fit(X), exact(X.toarray(), 3)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)
    for rows in X, X.toarray():
        assert_allclose(ours.transform(rows), theirs.transform(X.toarray()), atol=1e-5)


@pytest.mark.parametrize("shape", [TALL, SQUARE, WIDE, VERY_WIDE])
def test_weights_are_repeated_rows(shape):
    X, weights = decaying(*shape), np.random.default_rng(0).integers(0, 4, shape[0])
    ours, theirs = PCA(3).fit(X, sample_weight=1e-6 * weights), exact(X.repeat(weights, axis=0), 3)
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-6)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)


def test_batches_give_what_one_fit_does_even_as_new_levels_appear(tmp_path):
    X = mixed(600, n_shops=50)[0].dropna(subset="size").sort_values(["colour", "shop"])
    whole, model = PCA(4, standardize=True).fit(X), PCA(4, standardize=True)
    for start in range(0, len(X), 40):
        model.partial_fit(X[start : start + 40]).save(tmp_path / "so_far")
        model = hornbeam.load(tmp_path / "so_far")
    assert model.n_samples_ == len(X)
    assert_allclose(model.transform(X), whole.transform(X), atol=1e-8)


def test_a_gap_in_a_batch_gets_the_mean_so_far():
    model = PCA(1).partial_fit([[0.0, 1], [4, 2]]).partial_fit([[np.nan, 6]])
    assert_allclose(model.mean_, [2, 3])


def test_loadings_go_by_name_and_rows_come_back_in_the_users_units():
    X = mixed(300)[0][["count", "flag", "day"]].assign(price=np.arange(300) ** 2)
    model = PCA(standardize=True, whiten=True).fit(X)
    assert_array_equal(model.loadings_["price"], model.components_[:, 3])
    assert_allclose(model.inverse_transform(model.transform(X))[:, 3], X["price"], atol=1e-7)
    assert model.explained_variance_.sum() == pytest.approx(4 * 300 / 299)


def test_float32_whose_squares_are_out_of_range():
    X = decaying(300, 4).astype(np.float32)
    for scale in np.float32(1e-25), np.float32(1e25):
        assert_allclose(PCA(2).fit(X * scale).components_, PCA(2).fit(X).components_, atol=1e-4)


def test_the_full_solver_sees_a_tiny_difference_of_large_columns():
    rng = np.random.default_rng(0)
    X = 1e10 * rng.normal(size=(300, 1)) + rng.normal(size=(300, 2))
    found = PCA(svd_solver="full").fit(X).explained_variance_
    assert_allclose(found, exact(X, 2).explained_variance_, rtol=1e-4)


def test_too_many_components_are_refused():
    with pytest.raises(ValueError, match="at most min"):
        PCA(4).fit(decaying(50, 3))


def test_inverse_transform_matches_a_frames_columns_by_name():
    X = np.random.default_rng(0).normal(size=(50, 2))
    model = PCA(2).set_output(transform="pandas")
    assert_allclose(model.inverse_transform(model.fit_transform(X)[["pca1", "pca0"]]), X)


def test_a_long_table_is_transformed_in_blocks_as_its_parts_are():
    X = np.random.default_rng(0).normal(size=(60_000, 8)) + 1e6
    X[50_000, 3] = np.nan
    model = PCA(3).fit(X)
    expected = np.vstack([model.transform(part) for part in np.split(X, 60)])
    assert_allclose(model.transform(X), expected, atol=1e-9)
    X[[5, 59_000], 2] = np.inf
    with pytest.raises(ValueError, match="in 2 of 60,000 rows"):
        model.transform(X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n_columns", "count"), [(1, 1), (13, 5), (37, 35)])
def test_scores_are_those_of_filled_and_scaled_rows(n_columns, count, dtype):
    X = np.random.default_rng(0).normal(1000, 3, (203, n_columns)).astype(dtype)
    X[::5, 0] = np.nan
    model = PCA(count, standardize=True).fit(X)
    expected = np.nan_to_num((X - model.mean_) / model.scale_) @ model.components_.T
    assert_allclose(model.transform(X), expected, atol=100 * np.finfo(dtype).eps)
    X[-1, -1] = -np.inf
    with pytest.raises(ValueError, match=r"is infinite .* in 1 of 203 rows"):
        model.transform(X)
