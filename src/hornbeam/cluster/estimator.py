"""The k-means estimator."""

import warnings
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning

from hornbeam.cluster.choice import chosen_start
from hornbeam.cluster.clustering import Clustering
from hornbeam.cluster.distances import Labels
from hornbeam.cluster.lloyd import Solution, lloyd
from hornbeam.cluster.search import best_start
from hornbeam.cluster.shards import Points
from hornbeam.data.design import Floats
from hornbeam.data.encoding import Encoding, survey
from hornbeam.data.matrix import LARGEST
from hornbeam.data.table import as_table
from hornbeam.data.targets import read_weights
from hornbeam.errors import InputError
from hornbeam.estimator.parameters import (
    AUTO,
    NOT_NEGATIVE,
    SEQUENCE,
    Rule,
    is_auto,
    one_of,
    seed_from,
    whole,
)
from hornbeam.estimator.transformer import Transformer, rows_with_weight
from hornbeam.runtime.memory import require_memory
from hornbeam.runtime.random import seed_for
from hornbeam.runtime.staffing import team_for
from hornbeam.runtime.team import Team

_RANDOM_STARTS = 10
_MAX_CLUSTERS = 2**24  # a label passes through float32
_LIGHTEST = 1e-13  # of the heaviest weight: a `Grid` counts a lighter one to under two digits


@dataclass(kw_only=True, repr=False, eq=False)
class KMeans(ClusterMixin, Transformer[Clustering]):
    """Clusters that minimise the squared distance from each row to its cluster's mean.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" tries each number up to `max_clusters`, and takes the sharpest elbow in the inertia
        whose clusters have gaps between them. If there is none it warns, and makes one cluster.
    init : "k-means++", "random" or array of shape (n_clusters, n_encoded)
        "k-means++" seeds greedily, then moves the least useful centres to where they help most.
        From random rows or given centres, only Lloyd's algorithm is run.
    n_init : "auto" or int
        Starts, of which the best is kept. "auto" is 10 for "random", and otherwise 1.
    max_iter : int
    tol : float
        Stop when the centres' squared steps add up to this share of a column's mean variance.
    max_clusters : int
        The most that "auto" tries.
    standardize : bool
        Whether to divide each number by its standard deviation. Dates always are.
    categorical_features : list of names, positions or flags, optional
        Columns of numbers that are really codes. Text is always a category.
    n_jobs : int, optional
        Threads; by default every usable core. It never changes the model.
    random_state : int or None

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters_, n_encoded)
        In the user's units, with a column for each of `encoded_names_`. For a level, its share.
    labels_ : array of shape (n_rows,)
        Of the training rows. A saved model does not keep them.
    n_clusters_, n_iter_ : int
    inertia_ : float
    inertia_curve_ : array
        After "auto", the inertia for 1, 2… clusters.

    Examples
    --------
    >>> X = [[1, "red"], [2, "red"], [10, "blue"], [11, "blue"]]
    >>> model = KMeans(2).fit(X)
    >>> model.cluster_centers_[model.predict([[0, "red"]])].round(6).tolist()
    [[1.5, 0.0, 1.0]]
    """

    n_clusters: int | str = field(default=8, kw_only=False)
    init: Any = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    max_clusters: int = 30

    _model_type = Clustering
    _rules: ClassVar[dict[str, Rule]] = {
        "n_clusters": whole(1, _MAX_CLUSTERS) | one_of(AUTO),
        "init": one_of("k-means++", "random") | SEQUENCE,
        "n_init": whole(1) | one_of(AUTO),
        "max_iter": whole(1),
        "tol": NOT_NEGATIVE,
        "max_clusters": whole(2),
    }

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of any table. `y` is ignored, and a row of weight 0 is as if absent."""
        self.check_params()
        whole_table = as_table(X)
        table, weights = rows_with_weight(whole_table, sample_weight)
        k = self._most_clusters()
        n_passes = 10 if isinstance(self.init, str) else 1  # a search takes so many times longer
        n_steps = table.n_rows * (table.n_columns + 8) * (4 + k / 4) * n_passes
        with team_for(self.n_jobs, n_steps) as team:
            found = survey(table, self.categorical_features, weights, team)
            encoding = found.encoding(self.standardize)
            require_memory((40 + 8 * team.size) * k * len(encoding.scales), f"{k:,} centres")
            design = found.design.divided(encoding.scales)
            points = Points.of(design, weights, found.moments.divided(encoding.scales))
            starts, curve = self._plan(points, encoding, team)
            runs = (lloyd(points, start, self.max_iter, self.tol, team) for start in starts)
            best = min(runs, key=lambda solution: solution.inertia)
        warn_of_empty_clusters(_count_used(best), len(best.centres))
        self.model_ = Clustering(encoding, best.centres, best.inertia, best.n_iter, curve)
        self.labels_ = best.labels if table is whole_table else self.predict(whole_table)
        return self

    def _most_clusters(self) -> int:
        return self.max_clusters if is_auto(self.n_clusters) else int(self.n_clusters)

    def _plan(self, points: Points, encoding: Encoding, team: Team) -> tuple[list[Floats], Floats]:
        """The centres of each start, and the inertia curve if their number was chosen."""
        if points.weights is not None and points.weights.max() < 1 / LARGEST:
            raise InputError(f"Every sample_weight is under {1 / LARGEST:g}. Scale them up.")
        if is_auto(self.n_clusters):
            return self._chosen_start(points, team)
        return self._starts(points, int(self.n_clusters), encoding, team), np.empty(0)

    def _starts(self, points: Points, k: int, encoding: Encoding, team: Team) -> list[Floats]:
        n_rows = points.design.n_rows
        if n_rows < k:
            raise InputError(f"n_samples={n_rows} should be >= n_clusters={k}.")
        if points.weights is not None:
            _require_heavy_rows(points.weights, k)
        if not isinstance(self.init, str):
            return [_given_centres(self.init, k, encoding)]
        is_random, seed = self.init == "random", seed_from(self.random_state)
        usual = _RANDOM_STARTS if is_random else 1
        n_starts = usual if is_auto(self.n_init) else int(self.n_init)
        if not is_random:
            seeds = (seed_for(seed, f"start {index}") for index in range(n_starts))
            return [best_start(points, k, each, team) for each in seeds]
        chances = None if points.weights is None else points.weights / points.weights.sum()
        random = np.random.default_rng(seed)
        return [points.rows(random.choice(n_rows, k, False, chances)) for _ in range(n_starts)]

    def _chosen_start(self, points: Points, team: Team) -> tuple[list[Floats], Floats]:
        if not isinstance(self.init, str):
            raise InputError("With centres for init, n_clusters must be their number, not 'auto'.")
        centres, curve = chosen_start(points, self.max_clusters, seed_from(self.random_state), team)
        if len(centres) == 1:
            warnings.warn(
                f"The data shows no clusters: no number from 2 to {self.max_clusters} sets its "
                "rows apart, so all are in one. Give a number of clusters to divide them anyway.",
                stacklevel=4,
            )
        return [centres], curve

    def predict(self, X: Any) -> Labels:
        """The number of each row's nearest centre."""
        return self._fitted().labels(X, self.n_jobs)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of these rows."""
        errors = self._fitted().squared_errors(X, self.n_jobs)
        weights = read_weights(sample_weight, len(errors), "sample_weight")
        return -float(errors.sum() if weights is None else errors @ weights)

    @property
    def cluster_centers_(self) -> Floats:
        return self._fitted().centres * self.scale_

    @property
    def n_clusters_(self) -> int:
        return self._fitted().n_outputs

    @property
    def inertia_(self) -> float:
        return self._fitted().inertia

    @property
    def n_iter_(self) -> int:
        return self._fitted().n_iter

    @property
    def inertia_curve_(self) -> Floats:
        if not len(self._fitted().inertia_curve):
            raise AttributeError("inertia_curve_ needs n_clusters='auto'.")
        return self._fitted().inertia_curve


def _require_heavy_rows(weights: Floats, k: int) -> None:
    """Very light rows are harmless, unless some cluster must be made of them alone."""
    n_heavy = np.count_nonzero(weights >= _LIGHTEST * weights.max())
    if n_heavy < k:
        raise InputError(
            f"sample_weight is too uneven for {k:,} clusters: all but {n_heavy:,} of the rows "
            f"weigh under {_LIGHTEST:g} of the heaviest. Lower the largest weights."
        )


def _given_centres(init: Any, k: int, encoding: Encoding) -> Floats:
    shape = k, len(encoding.scales)
    if getattr(init, "columns", None) is not None and encoding.schema.has_names:
        init = encoding.encode(init).to_array() * encoding.scales  # rows of a frame, by name
    try:
        centres = np.array(init.toarray() if hasattr(init, "toarray") else init, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"init must hold numbers: {error}.") from None
    if centres.shape != shape or not (np.abs(centres) < LARGEST).all():
        raise InputError(
            f"init must be finite centres of shape {shape}; its shape is {centres.shape}."
        )
    return centres / encoding.scales


def _count_used(solution: Solution) -> int:
    k = len(solution.centres)
    is_used = np.zeros(k, bool)
    is_used[solution.labels[:: len(solution.labels) // (100 * k) + 1]] = True
    return k if is_used.all() else int(np.count_nonzero(np.bincount(solution.labels)))


def warn_of_empty_clusters(n_used: int, k: int) -> None:
    if n_used < k:
        warnings.warn(
            f"Only {n_used:,} of the {k:,} clusters have rows: the data may have fewer distinct "
            "points than that.",
            ConvergenceWarning,
            stacklevel=3,
        )
