"""Several boosters as one member, and an account of how they were chosen."""

from typing import Any

import numpy as np

from hornbeam.boosting.crew import Run
from hornbeam.boosting.plain import Fit
from hornbeam.boosting.race import Entrant
from hornbeam.boosting.rounds import gains_by_column
from hornbeam.data.feature_map import FeatureMap
from hornbeam.data.schema import Schema
from hornbeam.model.member import Member
from hornbeam.tree.format import join


def _mean_curve(curves: list[Any], length: int) -> list[float]:
    """The mean of some curves, each stretched to that length."""
    stages = np.linspace(0, 1, length)
    stretched = [np.interp(stages, np.linspace(0, 1, len(each)), each) for each in curves]
    return np.mean(stretched, axis=0).tolist()


def average(
    runs: list[Run], winners: list[Entrant], factor: float, schema: Schema, feature_map: FeatureMap
) -> Fit:
    """The runs take turns in the member, so that a stage of it is near an average too."""
    ends = [np.cumsum([len(each.losses) for each in run.stretches]) for run in runs]
    order = np.argsort(np.concatenate([each / each[-1] for each in ends]), kind="stable")
    stretches = [each for run in runs for each in run.stretches]
    trees = join([stretches[place].trees for place in order.tolist()])
    trees.values[:] *= factor / len(runs)
    training = [np.concatenate([each.losses[:, 0] for each in run.stretches]) for run in runs]
    gains = gains_by_column(stretches, len(schema.fields) + feature_map.n_derived)
    return Fit(
        Member(schema, feature_map, runs[0].baseline, trees),
        feature_map.share_out(gains),
        _mean_curve(training, trees.n_trees),
        _mean_curve([each.losses[: each.n_best] for each in winners], trees.n_trees),
    )


def describe(
    runs: list[Run],
    winners: list[Entrant],
    ranked: list[Entrant],
    schema: Schema,
    feature_map: FeatureMap,
) -> dict[str, Any]:
    pairs = feature_map.pairs if any(each.recipe.uses_pairs for each in winners) else ()
    sources = sorted({each.source for each in feature_map.statistics})
    return {
        "held_out_losses": {each.recipe.name: each.best_loss for each in ranked},
        "boosters": [
            {
                "recipe": winner.recipe.name,
                "rounds": run.n_rounds,
                **run.booster.settings.describe(),
            }
            for run, winner in zip(runs, winners, strict=True)
        ],
        "pairs": [each.describe(schema.names) for each in pairs],
        "statistics": [schema.names[each] for each in sources],
    }
