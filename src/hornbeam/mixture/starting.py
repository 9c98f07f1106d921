"""The weights that training starts from."""

import numpy as np

from hornbeam.mixture.settings import Settings
from hornbeam.model.mixture.matmul import Singles
from hornbeam.model.mixture.networks import Inputs, Networks, named_weights, new_networks
from hornbeam.model.mixture.routing import Floats

GAIN, BIAS, LAST_GAIN, GATE_GAIN = 0.7, 0.2, 0.3, 1.0
SPARSE_GAIN = 0.0


def start_networks(
    inputs: Inputs, n_sparse: int, baseline: Floats, settings: Settings, rng: np.random.Generator
) -> tuple[Networks, Networks]:
    """A gate that parts the rows at random, and experts that are copies of one network.

    Sparse inputs start at 0, so that a rare one says nothing until its rows have spoken. But where
    they are all that there is, the gate needs them to tell rows apart.
    """
    n_rows, n_dense = inputs.dense.shape
    gate = new_networks(1, n_sparse, [n_dense, settings.n_experts])
    experts = new_networks(settings.n_experts, n_sparse, [n_dense, *settings.hidden, len(baseline)])
    sample = inputs.dense[:: n_rows // 1000 + 1]
    dense_size = float(np.square(sample, dtype=np.float64).sum()) / len(sample)
    length = max(dense_size, 1) ** 0.5

    def draw(weights: Singles, spread: float) -> None:
        weights[:] = spread * rng.standard_normal(weights.shape[1:])

    of_gate, of_experts = dict(named_weights(gate)), dict(named_weights(experts))
    draw(of_gate["weights.0"], GATE_GAIN / length)
    if dense_size < 0.5:
        draw(of_gate["sparse"], GATE_GAIN / max(inputs.starts[-1] / n_rows, 1) ** 0.5)
    last = len(settings.hidden)
    for layer, width in enumerate(settings.hidden):
        draw(of_experts[f"weights.{layer}"], GAIN / length)
        length = width**0.5
    if last:
        draw(of_experts["biases.0"], BIAS)
        draw(of_experts[f"weights.{last}"], LAST_GAIN / length)
    of_experts[f"biases.{last}"][:] = baseline
    return gate, experts
