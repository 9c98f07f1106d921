"""The pass over the rows, against plain NumPy and boosting's losses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import softmax

from hornbeam.data.design import Design
from hornbeam.linear.guides import loss_hessian
from hornbeam.linear.shard import Centre, Request, Shard, total
from hornbeam.linear.sums.sweep import CLASSES, DIAGONAL, WHOLE
from hornbeam.losses import evaluation, objectives
from hornbeam.runtime.team import Team, new_board


class Case:
    def __init__(self, n_rows, n_dense, n_sparse, n_classes, dtype=np.float64, n_threads=1):
        rng = np.random.default_rng(n_rows)
        dense, origin = rng.normal(3, 1, (n_rows, n_dense)).astype(dtype), np.full(n_dense, 2.9)
        rest = rng.normal(size=(n_rows, n_sparse)) * (rng.random((n_rows, n_sparse)) < 0.3)
        self.X = np.hstack([dense - origin, np.ones((n_rows, 1)), rest])
        self.y, self.weights = rng.integers(0, n_classes, n_rows), rng.uniform(0.1, 2, n_rows)
        design = Design(dense, sparse.csr_array(rest) if n_sparse else None)
        self.shard = Shard(design, self.y.astype(float), self.weights, Team(n_threads))
        self.coefs = rng.normal(0, 0.3, (self.X.shape[1], n_classes if n_classes > 2 else 1))
        self.centre = Centre(origin, True)

    def sums(self, coefs=None, curvature=DIAGONAL, keenness=1e30):
        coefs = self.coefs if coefs is None else coefs
        request = Request(self.centre, coefs, True, curvature, keenness + 0 * coefs)
        return total(self.shard, request)

    def hessian(self):
        scores = self.X @ self.coefs
        p = softmax(scores, axis=1) if scores.shape[1] > 1 else 1 / (1 + np.exp(-scores))
        bends = p[:, :, None] * (np.eye(p.shape[1]) - p[:, None, :]) * self.weights[:, None, None]
        blocks = np.einsum("nkl,ni,nj->kilj", bends, self.X, self.X, optimize=True)
        return blocks.reshape(self.coefs.size, -1)


SHAPES = [
    (1, 1, 0, 2),
    (131, 7, 0, 2),
    (300, 8, 5, 2, np.float32, 3),
    (77, 0, 9, 3),
    (259, 17, 3, 9, np.float32, 2),
]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_loss_is_boostings(shape):
    case = Case(*shape)
    rows = evaluation.Rows(case.y.astype(float), case.weights, np.empty(0, bool))
    kind = objectives.Logistic if shape[3] == 2 else objectives.Softmax
    expected, _ = kind(rows, new_board(1), True).assess((case.X @ case.coefs).T.copy())
    assert case.sums().loss == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_gradient_agrees_with_finite_differences(shape):
    case = Case(*shape)
    nudges = 1e-5 * np.eye(case.coefs.size).reshape(-1, *case.coefs.shape)
    rises = [case.sums(case.coefs + by).loss - case.sums(case.coefs - by).loss for by in nudges]
    assert_allclose(case.sums().gradient.ravel(), np.array(rises) / 2e-5, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_each_kind_of_curvature_is_part_of_the_hessian(shape):
    case = Case(*shape)
    hessian, (side, n_outputs) = case.hessian(), case.coefs.shape
    assert_allclose(case.sums().curvature.T.ravel(), hessian.diagonal(), atol=1e-10)
    whole, _ = loss_hessian(case.sums(curvature=WHOLE).curvature, n_outputs, first=0)
    assert_allclose(np.tril(whole), np.tril(hessian), atol=1e-10)
    for k, block in enumerate(case.sums(curvature=CLASSES).curvature):
        own = slice(k * side, (k + 1) * side)
        assert_allclose(np.tril(block), np.tril(hessian[own, own]), atol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_sampled_hessian_is_near_the_whole(n_classes):
    case = Case(20_000, 5, 2, n_classes)
    expected = np.tril(case.hessian())
    sums = case.sums(curvature=WHOLE, keenness=200 / case.sums().curvature)
    sampled, _ = loss_hessian(sums.curvature, case.coefs.shape[1], first=0)
    errors = np.abs(np.tril(sampled) - expected) / np.sqrt(np.outer(*[expected.diagonal()] * 2))
    assert 1e-3 < errors.max() < 0.15
