"""A fit from beginning to end: encode the rows, start the networks, descend, and finish them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from hornbeam.data.matrix import Matrix
from hornbeam.data.schema import Schema
from hornbeam.estimator.examples import Examples
from hornbeam.estimator.progress import progress_bar
from hornbeam.mixture.descent import Descent, Outcome, work_per_row
from hornbeam.mixture.encoding import fit_encoder
from hornbeam.mixture.levels import average_unseen_levels, with_statistics
from hornbeam.mixture.objective import Goal, total_loss
from hornbeam.mixture.recipes import recipes_for
from hornbeam.mixture.settings import Settings
from hornbeam.mixture.starting import start_networks
from hornbeam.mixture.targets import Standardised, standardise, with_cuts_restored
from hornbeam.model.mixture import Mixture
from hornbeam.model.mixture.codebook import Floats
from hornbeam.model.mixture.encoder import Encoder
from hornbeam.model.mixture.networks import Indices, Inputs
from hornbeam.model.mixture.readout import Readout
from hornbeam.model.mixture.routing import Routed
from hornbeam.runtime.memory import require_memory
from hornbeam.runtime.team import Team, count_threads
from hornbeam.validation.splits import Splitter

_WORK_FOR_A_THREAD = 1e6  # multiplications in a batch's forward pass
_COPIES = 6  # of each weight: itself, Adam's two means, its average, and the best two so far
_PULL_TO_ONE = 5.0  # on the temperature, in rows' worth of log loss


@dataclass(frozen=True)
class Fit:
    mixture: Mixture
    loads: Floats
    training_losses: Floats
    held_out_losses: Floats


def train(
    schema: Schema, matrix: Matrix, examples: Examples, splitter: Splitter, settings: Settings
) -> Fit:
    n_rows, weights = matrix.n_rows, examples.weights_or_ones()
    is_regression, share = examples.classes is None, settings.share_held_out
    scaled = Standardised(examples.targets, Readout())
    if is_regression:
        scaled = standardise(examples.targets, weights)
    goal = Goal(scaled.targets, weights, is_regression, settings.load_balance)
    is_held_out = splitter.hold_out(share) if share else np.zeros(n_rows, np.bool_)
    held_out = np.flatnonzero(is_held_out)

    feature_map, matrix = with_statistics(schema, matrix, goal, splitter, is_held_out)
    encoder = fit_encoder(schema, feature_map, matrix, is_linear=not settings.hidden)
    _require_room(encoder, n_rows, examples.n_outputs, settings)
    inputs = encoder.inputs(matrix, 0, n_rows)
    baseline = _baseline(goal, examples.n_outputs)
    outcome, routed = _descend(encoder, inputs, baseline, goal, is_held_out, settings)
    networks = outcome.networks

    readout, unit = scaled.readout, 1.0
    if is_regression:
        unit = 2 * readout.spread**2  # training saw half the squared error, standardised
        if scaled.cut is not None:
            readout = with_cuts_restored(readout, routed.scores[:, 0], scaled.cut, weights)
    elif len(held_out):
        readout = Readout(spread=_sureness(goal, held_out, routed.scores[held_out]))
    average_unseen_levels(networks, encoder, schema, matrix)
    loads = np.bincount(routed.chosen.ravel(), minlength=settings.n_experts) / routed.chosen.size
    losses = unit * np.array(outcome.training_losses), unit * np.array(outcome.held_out_losses)
    return Fit(Mixture(encoder, *networks, settings.top_k, readout), loads, *losses)


def _descend(
    encoder: Encoder,
    inputs: Inputs,
    baseline: Floats,
    goal: Goal,
    is_held_out: NDArray[np.bool_],
    settings: Settings,
) -> tuple[Outcome, Routed]:
    """The outcome of the best recipe, and what it makes of every row."""
    recipes = recipes_for(settings, goal.is_regression)
    starts = [start_networks(encoder, inputs, baseline, settings, each) for each in recipes]
    parts, n_rows = (np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)), len(is_held_out)
    work = min(settings.batch_size, n_rows) * work_per_row(starts[0][1], inputs, settings.top_k)
    n_threads = min(count_threads(settings.n_jobs), settings.n_experts, work // _WORK_FOR_A_THREAD)
    with (
        Team(max(int(n_threads), 1)) as team,
        progress_bar(settings.verbose, "Epochs", None) as bar,
    ):
        outcomes = []
        for networks, recipe in zip(starts, recipes, strict=True):
            descent = Descent(networks, inputs, goal, settings, recipe, team)
            outcomes.append(descent.run(*parts, bar))
        best = min(outcomes, key=lambda each: each.loss)
        return best, descent.route(best.networks, np.arange(n_rows))


def _require_room(encoder: Encoder, n_rows: int, n_outputs: int, settings: Settings) -> None:
    widths = np.array([encoder.n_dense + encoder.n_sparse, *settings.hidden, n_outputs]) + 8.0
    n_weights = settings.n_experts * (widths[:-1] @ widths[1:])
    n_slots = (settings.top_k + 1) * min(settings.batch_size, n_rows)
    n_units = n_slots * (encoder.n_dense + widths[1:].sum())
    per_row = encoder.n_dense + 2 * encoder.book.most_entries + 2 * n_outputs + 4 * settings.top_k
    require_memory(int(4 * (_COPIES * n_weights + 2 * n_units + n_rows * per_row)), "This mixture")


def _baseline(goal: Goal, n_outputs: int) -> Floats:
    """The constant scores with the lowest loss."""
    if goal.is_regression:
        return np.zeros(1)
    logs = np.log(np.bincount(goal.targets.astype(np.intp), goal.weights))
    return logs[1:] - logs[0] if n_outputs == 1 else logs - logs.mean()


def _sureness(goal: Goal, rows: Indices, scores: Floats) -> float:
    """The factor for all scores that gives held-out rows their lowest log loss."""

    def loss(factor: float) -> float:
        return total_loss(goal, rows, factor * scores) + _PULL_TO_ONE * (factor - 1) ** 2

    return float(minimize_scalar(loss, bounds=(0.5, 1.3), options={"xatol": 0.01}).x)
