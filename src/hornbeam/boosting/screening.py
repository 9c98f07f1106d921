"""Which pairs of numbers deserve a column. Two short pilot fits decide."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from hornbeam.boosting.crew import Job, local_crew
from hornbeam.boosting.goal import Goal
from hornbeam.boosting.recipes import PILOT, follow
from hornbeam.boosting.rounds import gains_by_column
from hornbeam.data.feature_map import FeatureMap
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import Matrix
from hornbeam.data.pairs import Pair, centre_and_spread, pairs_of
from hornbeam.data.schema import Schema
from hornbeam.losses.evaluation import Floats
from hornbeam.runtime.random import uniforms
from hornbeam.runtime.team import Team
from hornbeam.tree.dataset import Dataset, build_dataset

PILOT_ROUNDS, PILOT_RATE, PILOT_BINS = 30, 0.3, 64
PILOT_ROWS = 30_000
N_SOURCES = 6  # the strongest numbers, of which every pair is tried
N_RIVALS = 16  # the strongest columns, against which the pairs must prove themselves
MAX_PAIRS = 8
_FEW_BINS = 5  # up to four values and the missing bin: a tree can tell those apart unaided


def _pilot_gains(data: Dataset, goal: Goal, n_columns: int, skipped: float, team: Team) -> Floats:
    """Each column's gain in a short fit, but for a share of the first rounds."""
    settings = follow(PILOT, goal.settings, goal.objective(team.board), data)
    settings = replace(settings, learning_rate=PILOT_RATE, monotone=np.zeros(n_columns, np.int8))
    crew = local_crew(goal, [Job(data, settings)], team)
    (run,), n_rounds = crew.runs, PILOT_ROUNDS * min(goal.n_outputs, 2)
    crew.extend({run: int(skipped * n_rounds)})
    run.collect()
    crew.extend({run: n_rounds})
    return gains_by_column(run.collect(), n_columns)


def _pairable(schema: Schema, goal: Goal) -> list[int]:
    """The columns that may be in a pair. Stumps are left to add up one column at a time."""
    tree, signs = goal.settings.tree, goal.settings.monotone
    if tree.max_depth == 1 or tree.max_leaves == 2:
        return []
    kinds = Kind.NUMBER, Kind.DATE
    return [j for j, field in enumerate(schema.fields) if field.kind in kinds and not signs[j]]


def choose_pairs(
    schema: Schema, inner: Matrix, data: Dataset, goal: Goal, team: Team
) -> tuple[Pair, ...]:
    """`data` holds the bins of `inner`, whose first columns are the schema's."""
    varied = data.features["column"][data.features["n_bins"] > _FEW_BINS]
    numbers = set(_pairable(schema, goal)) & set(varied.tolist())
    if len(numbers) < 2:
        return ()
    gains = _pilot_gains(data, goal, inner.n_columns, 0.0, team)
    ranked = [j for j in np.argsort(-gains, kind="stable").tolist() if gains[j]]
    sources = [j for j in ranked if j in numbers][:N_SOURCES]
    rivals = sorted({*ranked[:N_RIVALS], *sources})

    draws = uniforms(goal.settings.seed, "pilot", inner.n_rows)
    rows = np.flatnonzero(draws < PILOT_ROWS / inner.n_rows)
    columns = {j: inner.column(j)[rows] for j in rivals}
    scales = {j: centre_and_spread(columns[j]) for j in sources}
    sources = [j for j in sources if 0 < scales[j][1] < np.inf]
    candidates = [pair for both in combinations(sources, 2) for pair in pairs_of(both, scales)]
    if not candidates:
        return ()

    unpaired = Matrix(len(rows), inner.n_columns, None, columns)
    sample = FeatureMap(pairs=tuple(candidates)).apply(unpaired)
    levels = FeatureMap().splittable(schema)
    in_use = {j: levels.get(j, 0) for j in sample.loose}
    data = build_dataset(sample, in_use, team, max_bins=PILOT_BINS)
    # The first trees take any column that sums up the main effects. Later ones need what is new.
    gains = _pilot_gains(data, goal.take(rows), sample.n_columns, 0.3, team)[inner.n_columns :]
    best = np.argsort(-gains, kind="stable")[:MAX_PAIRS].tolist()
    return tuple(candidates[each] for each in best if gains[each])
