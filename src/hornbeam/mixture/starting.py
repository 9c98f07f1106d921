"""The weights that training starts from."""

import numpy as np

from hornbeam.mixture.recipes import Recipe
from hornbeam.mixture.settings import Settings
from hornbeam.model.mixture.matmul import Singles
from hornbeam.model.mixture.networks import Inputs, Networks, named_weights, new_networks
from hornbeam.model.mixture.routing import Floats

# The spreads of the first hidden sums, of their biases, and of the first outputs.
_HIDDEN, _BIAS, _OUTPUT = 0.7, 0.2, 0.3
_SAMPLE_ROWS = 1000
_N_SETTLING_STEPS = 8


def start_networks(
    inputs: Inputs, n_sparse: int, baseline: Floats, settings: Settings, recipe: Recipe
) -> tuple[Networks, Networks]:
    """A gate that parts the rows with no regard to the target, and copies of one expert.

    Sparse inputs start at 0, so that a rare one says nothing until its rows have spoken. But where
    they are nearly all that there is, the gate needs them to tell rows apart.
    """
    (n_rows, n_dense), rng = inputs.dense.shape, np.random.default_rng(settings.seed)
    gate = new_networks(1, n_sparse, [n_dense, settings.n_experts])
    experts = new_networks(settings.n_experts, n_sparse, [n_dense, *settings.hidden, len(baseline)])
    of_gate, of_experts = dict(named_weights(gate)), dict(named_weights(experts))
    sample = inputs.dense[rng.choice(n_rows, min(n_rows, _SAMPLE_ROWS), replace=False)]
    sample = sample.astype(np.float64)
    length = float(np.square(sample).sum(axis=1).mean()) ** 0.5  # of a row's dense inputs

    def draw(weights: Singles, spread: float) -> None:
        weights[:] = spread * rng.standard_normal(weights.shape[1:])

    if length < 0.7:
        draw(of_gate["sparse"], 1 / max(inputs.starts[-1] / n_rows, 1) ** 0.5)
    elif recipe.starts_from_regions:
        of_gate["weights.0"][:], of_gate["biases.0"][:] = _regions(sample, settings.n_experts, rng)
    else:
        draw(of_gate["weights.0"], 1 / length)

    last = len(settings.hidden)
    for layer, width in enumerate(settings.hidden):
        draw(of_experts[f"weights.{layer}"], _HIDDEN / max(length, 1))
        length = width**0.5
    if last:
        draw(of_experts["biases.0"], _BIAS)
        draw(of_experts[f"weights.{last}"], _OUTPUT / length)
    of_experts[f"biases.{last}"][:] = baseline
    return gate, experts


def _regions(sample: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The weights and biases of a gate that prefers the nearest of `count` well-spread centres.

    A random gate's boundaries all pass through one point, so along a single column only two
    experts would ever come first.
    """
    centres = sample[rng.choice(len(sample), count, replace=count > len(sample))]
    for _ in range(_N_SETTLING_STEPS):
        weights, biases = centres.T, -np.square(centres).sum(axis=1) / 2
        logits = np.einsum("rd,de->re", sample, weights) + biases
        is_nearest = logits.argmax(axis=1) == np.arange(count)[:, None]
        totals = centres + np.einsum("er,rd->ed", is_nearest, sample)
        centres = totals / (1 + is_nearest.sum(axis=1, keepdims=True))
    spread = logits.std(axis=1).mean() or 1.0
    return weights / spread, biases / spread
