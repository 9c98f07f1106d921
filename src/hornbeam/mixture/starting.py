"""The weights that training starts from."""

import numpy as np

from hornbeam.mixture.recipes import Recipe
from hornbeam.mixture.settings import Settings
from hornbeam.model.mixture.codebook import NONE
from hornbeam.model.mixture.encoder import Encoder
from hornbeam.model.mixture.matmul import Singles
from hornbeam.model.mixture.networks import Indices, Inputs, Networks, named_weights, new_networks
from hornbeam.model.mixture.routing import Floats

# The first spreads of hidden sums, of their biases, of outputs and of the gate's logits.
_HIDDEN, _BIAS, _OUTPUT, _LOGIT = 0.7, 0.2, 0.3, 0.3
_LIVELY = 0.02  # of the rows
_SAMPLE_ROWS = 1000
_N_SETTLING_STEPS = 8


def start_networks(
    encoder: Encoder, inputs: Inputs, baseline: Floats, settings: Settings, recipe: Recipe
) -> tuple[Networks, Networks]:
    """A gate that parts the rows with no regard to the target, and copies of one expert."""
    (n_rows, n_dense), rng = inputs.dense.shape, np.random.default_rng(settings.seed)
    gate = new_networks(1, encoder.n_sparse, [n_dense, settings.n_experts])
    widths = [n_dense, *settings.hidden, len(baseline)]
    experts = new_networks(settings.n_experts, encoder.n_sparse, widths)
    of_gate, of_experts = dict(named_weights(gate)), dict(named_weights(experts))

    rows = rng.choice(n_rows, min(n_rows, _SAMPLE_ROWS), replace=False)
    sample = inputs.dense[rows].astype(np.float64)
    lively, means = _lively_inputs(encoder, inputs, rows)
    variance = np.square(sample).sum(axis=1).mean() + (means * (1 - means)).clip(0).sum()

    def draw(weights: Singles, spread: float) -> None:
        weights[:] = spread * rng.standard_normal(weights.shape[1:])

    def draw_first_layer(named: dict[str, Singles], spread: float) -> None:
        """So that its sums have about this spread, around 0."""
        spread /= max(variance, 1) ** 0.5
        draw(named["weights.0"], spread)
        drawn = spread * rng.standard_normal((len(lively), named["sparse"].shape[2]))
        named["sparse"][:, lively] = drawn
        named["biases.0"] -= np.einsum("l,lu->u", means, drawn)

    if recipe.starts_from_regions and sample.any():
        of_gate["weights.0"][:], of_gate["biases.0"][:] = _regions(sample, settings.n_experts, rng)
    else:
        draw_first_layer(of_gate, _LOGIT)
    if settings.hidden:
        draw(of_experts["biases.0"], _BIAS)
        draw_first_layer(of_experts, _HIDDEN)
    for layer, width in enumerate(settings.hidden, 1):
        spread = _HIDDEN if layer < len(settings.hidden) else _OUTPUT
        draw(of_experts[f"weights.{layer}"], spread / width**0.5)
    of_experts[f"biases.{len(settings.hidden)}"][:] = baseline
    return gate, experts


def _lively_inputs(encoder: Encoder, inputs: Inputs, rows: Indices) -> tuple[Indices, Floats]:
    """The sparse inputs that start with random weights, and their means in these rows.

    Knots and rare inputs start at 0, and say nothing until their rows have spoken. But a network
    whose inputs were all so would give every row the same units, and learn very slowly.
    """
    lengths = inputs.starts[rows + 1] - inputs.starts[rows]
    firsts = np.repeat(inputs.starts[rows] - (np.cumsum(lengths) - lengths), lengths)
    entries = firsts + np.arange(len(firsts))
    means = np.bincount(inputs.columns[entries], inputs.values[entries], encoder.n_sparse)
    is_lively = np.bincount(inputs.columns[entries], None, encoder.n_sparse) > _LIVELY * len(rows)
    knots = encoder.book.knot_inputs
    is_lively[knots[knots != NONE]] = False
    return np.flatnonzero(is_lively), means[is_lively] / len(rows)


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
