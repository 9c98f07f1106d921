"""The kernels against a dense mixture in float64, which computes every expert for every row."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logsumexp, softmax

from hornbeam.mixture.backward import new_learner
from hornbeam.mixture.blending import blend
from hornbeam.mixture.objective import Goal, new_scratch
from hornbeam.mixture.steps import Job, Pace, take_steps
from hornbeam.model.mixture.networks import Inputs, copied, named_weights, new_networks
from hornbeam.model.mixture.routing import new_batch, new_routed, score_rows
from hornbeam.runtime.team import new_board

N_ROWS, N_DENSE, N_SPARSE = 45, 19, 7


class Case:
    def __init__(self, n_experts, top_k, hidden, n_classes, noise=0.0):
        rng = np.random.default_rng(n_experts + n_classes)
        self.top_k, self.n_outputs = top_k, n_classes if n_classes > 2 else 1
        self.dense = rng.normal(size=(N_ROWS, N_DENSE)).astype(np.float32)
        self.sparse = (rng.random((N_ROWS, N_SPARSE)) < 0.3) * rng.random((N_ROWS, N_SPARSE))
        self.sparse[:, -1] = 0
        entries = sparse.csr_array(self.sparse, dtype=np.float32)
        parts = entries.indptr.astype(np.int64), entries.indices.astype(np.uint32), entries.data
        self.inputs = Inputs(self.dense, *parts)
        targets = rng.integers(n_classes, size=N_ROWS) if n_classes else rng.normal(size=N_ROWS)
        self.goal = Goal(targets * 1.0, rng.random(N_ROWS) * 2, not n_classes, 0.3, noise)
        self.gate = new_networks(1, N_SPARSE, [N_DENSE, n_experts])
        self.experts = new_networks(n_experts, N_SPARSE, [N_DENSE, *hidden, self.n_outputs])
        for networks in self.gate, self.experts:
            for _, weights in named_weights(networks):
                weights[:] = rng.normal(0, 0.25, weights.shape)

    def named(self):
        return [
            {name: weights.astype(np.float64) for name, weights in named_weights(networks)}
            for networks in (self.gate, self.experts)
        ]

    def outputs(self, named):
        units = self.dense @ named["weights.0"] + self.sparse @ named["sparse"]
        units += named["biases.0"][:, None]
        for layer in range(1, len(named) // 2):
            units = units.clip(0) @ named[f"weights.{layer}"] + named[f"biases.{layer}"][:, None]
        return units.transpose(1, 0, 2)  # (rows, networks, outputs)

    def route(self, gate):
        logits = self.outputs(gate)[:, 0]
        chosen = np.argsort(-logits, axis=1)[:, : self.top_k]
        return logits, chosen, softmax(np.take_along_axis(logits, chosen, 1), axis=1)

    def row_losses(self, scores):
        targets = self.goal.targets
        if self.goal.is_regression:
            return (scores[:, 0] - targets) ** 2 / 2
        scores = np.column_stack([0 * scores, scores]) if self.n_outputs == 1 else scores
        return logsumexp(scores, axis=1) - scores[np.arange(N_ROWS), targets.astype(int)]

    def loss(self, gate, experts):
        logits, chosen, shares = self.route(gate)
        outputs = np.take_along_axis(self.outputs(experts), chosen[..., None], 1)
        if self.goal.noise:
            alone = np.column_stack([self.row_losses(outputs[:, k]) for k in range(self.top_k)])
            losses = -logsumexp(-alone / self.goal.noise, b=shares, axis=1)
        else:
            losses = self.row_losses((shares[..., None] * outputs).sum(axis=1))
        loads = np.bincount(chosen.ravel(), minlength=logits.shape[1]) / chosen.size
        balance = len(loads) * loads @ softmax(logits, axis=1).mean(axis=0)
        return np.mean(self.goal.weights * losses) + self.goal.load_balance * balance

    def job(self, n_seats):
        batch = new_batch(self.gate, self.experts, self.top_k, N_ROWS)
        gate = new_learner(self.gate, batch.gate_units, n_seats)
        experts = new_learner(self.experts, batch.expert_units, n_seats)
        scratch = new_scratch(n_seats, self.n_outputs, len(self.experts.weights), N_ROWS)
        return Job(self.inputs, self.goal, gate, experts, batch, scratch)

    def gradients(self):
        """After one step from rest, Adam's fading sums are the gradients themselves."""
        job = self.job(n_seats=3)
        take_steps(new_board(3), job, np.arange(N_ROWS), Pace(N_ROWS, 0.0, 0.0, 1.0), 0)
        learners = job.gate, job.experts
        return [
            dict(named_weights(each.networks._replace(weights=each.means))) for each in learners
        ]


CASES = [  # experts, top_k, hidden layers, classes, noise
    (4, 2, [64, 21], 0),
    (8, 2, [32], 2),
    (20, 3, [5, 17, 3], 19),
    (3, 3, [], 3),
    (4, 2, [], 0, 0.7),
    (5, 2, [9], 4, 1.0),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_gradients_agree_with_finite_differences(case):
    case, rng, step = Case(*case), np.random.default_rng(0), 1e-6
    for which, gradients in enumerate(case.gradients()):
        for name, gradient in gradients.items():
            for _ in range(3):
                direction, losses = rng.normal(size=gradient.shape), []
                for sign in 1, -1:
                    named = case.named()
                    named[which][name] += sign * step * direction
                    losses.append(case.loss(*named))
                slope = (losses[0] - losses[1]) / (2 * step)
                assert slope != 0
                assert_allclose((gradient * direction).sum(), slope, 1e-4, 1e-5, err_msg=name)


@pytest.mark.parametrize("case", CASES[:4], ids=str)
def test_the_sparse_pass_equals_a_dense_one_and_runs_no_other_expert(case):
    case = Case(*case)
    gate, experts = case.named()
    _, chosen, shares = case.route(gate)
    outputs = np.take_along_axis(case.outputs(experts), chosen[..., None], 1)
    batch = new_batch(case.gate, case.experts, case.top_k, 16)
    out = new_routed(N_ROWS, case.n_outputs, case.top_k)

    score_rows(case.gate, case.experts, case.inputs, np.arange(N_ROWS), batch, out)

    assert_array_equal(out.chosen, chosen)
    assert_allclose(out.shares, shares, atol=1e-6)
    assert_allclose(out.scores, (shares[..., None] * outputs).sum(axis=1), atol=1e-5)
    assert batch.counts.sum() == N_ROWS % 16 * case.top_k


def test_tied_logits_choose_distinct_experts():
    case = Case(20, 18, [], 0)
    case.gate.weights[:] = 0
    batch, out = new_batch(case.gate, case.experts, 18, 1), new_routed(1, 1, 18)
    score_rows(case.gate, case.experts, case.inputs, np.arange(1), batch, out)
    assert_array_equal(out.chosen[0], np.arange(18))


def test_steps_follow_adam_and_leave_absent_inputs_alone():
    case, rate, kept = Case(3, 3, [9], 0), 0.01, 0.9
    job, mean, square = case.job(n_seats=1), 0, 0
    absent = case.named()[1]["sparse"][:, -1]
    for step in 1, 2, 3:
        before, gradient = case.named()[1]["weights.0"], case.gradients()[1]["weights.0"]
        take_steps(new_board(1), job, np.arange(N_ROWS), Pace(N_ROWS, rate, rate, kept), step - 1)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        move = rate * mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.99**step) + 1e-14)
        assert_allclose(case.named()[1]["weights.0"], kept * before - move, atol=1e-5)
    assert_array_equal(case.named()[1]["sparse"][:, -1], absent)


def test_blending_pulls_experts_to_their_mean_and_averages_to_them():
    experts = Case(5, 2, [9], 0).experts
    before, averages = experts.weights.copy(), copied(experts).weights
    blend(new_board(3), experts.weights, averages, 0.25, 0.5)
    assert_allclose(experts.weights, 0.75 * before + 0.25 * before.mean(axis=0), atol=1e-6)
    assert_allclose(averages, (before + experts.weights) / 2, atol=1e-6)
