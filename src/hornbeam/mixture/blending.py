"""Two kinds of averaging, done every few steps.

Across experts: each sees only its share of the rows, and alone would learn their noise. Pulled
toward the mean of all experts, it keeps only the differences that its rows go on asking for.

Across time: the weights jitter from batch to batch, and their running average is a better model
than any of them. It is what is judged after each epoch, and what is kept.
"""

import numpy as np

from hornbeam.mixture.backward import FLUSH
from hornbeam.model.mixture.matmul import LANES, Singles
from hornbeam.runtime.jit import bound_at_first_call, kernel, routine
from hornbeam.runtime.lanes import load, repeat, store
from hornbeam.runtime.team import Board, in_parallel


@routine
def _blend_share(
    seat: int, n_seats: int, weights: Singles, averages: Singles, pull: float, share: float
) -> None:
    n_networks, size = weights.shape
    n_vectors = size // LANES
    for vector in range(seat * n_vectors // n_seats, (seat + 1) * n_vectors // n_seats):
        total = repeat(np.float32(0), LANES)
        for at in range(vector * LANES, weights.size, size):
            total += load(weights, at, LANES)
        mean = total * (1 / n_networks)
        for at in range(vector * LANES, weights.size, size):
            own, average = load(weights, at, LANES), load(averages, at, LANES)
            own = own + pull * (mean - own) + FLUSH - FLUSH
            store(weights, at, own)
            store(averages, at, average + share * (own - average) + FLUSH - FLUSH)


@bound_at_first_call
@kernel
def blend(board: Board, weights: Singles, averages: Singles, pull: float, share: float) -> None:
    """Move networks `pull` of the way to their mean, and `averages` `share` of the way to them."""
    in_parallel(board, _blend_share, (len(board), weights, averages, pull, share))
