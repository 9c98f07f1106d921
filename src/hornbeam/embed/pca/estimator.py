"""The PCA estimator."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design, Floats
from hornbeam.data.encoding import Encoding, Survey, survey
from hornbeam.data.moments import Moments, column_moments
from hornbeam.data.scatter import scatter_moments
from hornbeam.data.table import as_table
from hornbeam.embed.pca import solvers
from hornbeam.embed.pca.axes import Axes, axes_of_scatter, count_for_share, without_noise
from hornbeam.embed.pca.batches import with_batch
from hornbeam.embed.pca.projection import Projection
from hornbeam.embed.pca.solvers import EXACT_KRYLOV, KRYLOV, SCATTER, WHOLE
from hornbeam.embed.signs import with_fixed_signs
from hornbeam.errors import InputError
from hornbeam.estimator.parameters import AUTO, FLAG, INNER_SHARE, Rule, one_of, seed_from, whole
from hornbeam.estimator.transformer import Transformer, rows_with_weight
from hornbeam.runtime.staffing import team_for
from hornbeam.runtime.team import Team
from hornbeam.store.arrays import Arrays
from hornbeam.store.file import Header

_SAVED_SCATTER = 128  # columns; a larger scatter is saved only if it was built in batches


@dataclass(kw_only=True, repr=False, eq=False)
class PCA(Transformer[Projection]):
    """The directions in which the rows vary most.

    Parameters
    ----------
    n_components : int, float or None
        A count, or the share of the variance to keep. None keeps all.
    whiten : bool
        Whether to scale each output to unit variance. One with no variance is then 0.
    svd_solver : "auto", "covariance_eigh", "full", "randomized" or "arpack"
        The first two named are exact. The others are one Krylov method: "randomized" may stop
        where many variances are nearly equal, and "arpack" goes on until it tells them apart.
    standardize : bool
        Whether to divide each number by its standard deviation. Dates always are.
    categorical_features : list of names, positions or flags, optional
        Columns of numbers that are really codes. Text is always a category.
    n_jobs : int, optional
        Threads; by default every usable core.
    random_state : int or None

    Attributes
    ----------
    components_ : array of shape (n_components_, n_encoded)
        With a column for each of `encoded_names_`. The largest entry of each row is positive.
    loadings_ : dict
        For each of `encoded_names_`, its weight in each component.
    explained_variance_, explained_variance_ratio_, singular_values_ : arrays
    mean_ : array of shape (n_encoded,)
    n_components_, n_samples_ : int
    noise_variance_ : float

    Examples
    --------
    >>> model = PCA(1).fit([[0, 0], [3, 4], [6, 8]])
    >>> model.components_.round(6).tolist(), model.transform([[6, 8]]).round(6).tolist()
    ([[0.6, 0.8]], [[5.0]])
    """

    n_components: float | None = field(default=None, kw_only=False)
    whiten: bool = False
    svd_solver: str = "auto"

    _model_type = Projection
    _rules: ClassVar[dict[str, Rule]] = {
        "n_components": whole(1) | INNER_SHARE | one_of(None),
        "whiten": FLAG,
        "svd_solver": one_of(AUTO, SCATTER, WHOLE, KRYLOV, EXACT_KRYLOV),
    }

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the components of any table. `y` is ignored, and only the weights' ratios matter."""
        self.check_params()
        table, weights = rows_with_weight(X, sample_weight)
        n_steps = table.n_rows * (table.n_columns + 8) * (8 + min(table.n_columns, 400)) / 100
        with team_for(self.n_jobs, n_steps) as team:
            found = survey(table, self.categorical_features, weights, team, self._measure)
            encoding, design = found.encoding(self.standardize), found.design
            count = self._count(min(design.n_rows, design.n_columns))
            moments, solver = found.moments.divided(encoding.scales), self._solver(design)
            problem = solvers.Problem(design, encoding.scales, weights, moments, team)
            if solver == SCATTER:
                axes = problem.by_scatter(count)
            elif solver == WHOLE:
                axes = problem.whole(count)
            else:
                wanted, seed = self.n_components or count, seed_from(self.random_state)
                axes = problem.by_krylov(wanted, solver == KRYLOV, seed)
        axes = without_noise(axes, moments, design.dtype, is_by_svd=solver == WHOLE)
        self._keep(encoding, axes, moments, found.moments if solver == SCATTER else None)
        self._is_batched = False
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows. Memory goes by the square of the columns, whatever the rows.

        The result is that of `fit` on all the rows so far, except that a gap in a number is filled
        with the mean so far. A batch may bring new levels.
        """
        self.check_params()
        table, weights = rows_with_weight(X, sample_weight)
        with team_for(self.n_jobs, table.n_rows * table.n_columns**2 / 32) as team:
            if not hasattr(self, "model_"):
                found = survey(table, self.categorical_features, weights, team, scatter_in_double)
            elif earlier := self.model_.moments:
                found = with_batch(self.model_.encoding.layout, earlier, table, weights, team)
            else:
                raise InputError(
                    "This PCA kept no covariances. Use partial_fit from the first batch."
                )
        self._keep_scatter(found, len(found.moments.mean))
        self._is_batched = True
        return self

    def _keep_scatter(self, found: Survey, most_axes: int) -> None:
        encoding = found.encoding(self.standardize)
        moments = found.moments.divided(encoding.scales)
        axes = axes_of_scatter(moments.scatter, self._count(most_axes))
        axes = without_noise(axes, moments, found.design.dtype)
        self._keep(encoding, axes, moments, found.moments)

    def _solver(self, design: Design) -> str:
        if self.svd_solver != AUTO:
            return self.svd_solver
        return solvers.choose_solver(design.n_rows, design.n_columns, self.n_components)

    def _measure(self, design: Design, weights: Floats | None, team: Team) -> Moments:
        measure = scatter_moments if self._solver(design) == SCATTER else column_moments
        return measure(design, weights, team)

    def _count(self, most: int) -> int:
        """How many axes to find: all of them, if a share of the variance is to decide."""
        if (self.n_components or 0) > most:
            raise InputError(
                f"n_components={self.n_components} must be at most "
                f"min(n_samples, n_features)={most}."
            )
        return int(self.n_components or 0) or most

    def _keep(
        self, encoding: Encoding, axes: Axes, moments: Moments, running: Moments | None
    ) -> None:
        squares, vectors = axes
        if self.n_components is not None and self.n_components < 1:
            count = count_for_share(squares, self.n_components, moments)
            squares, vectors = squares[:count], vectors[:count]
        unbiased = moments.n_rows / max(moments.n_rows - 1, 1)
        self.model_ = Projection(
            encoding,
            components=np.ascontiguousarray(with_fixed_signs(vectors)),
            variances=squares / moments.weight * unbiased,
            total_variance=float(moments.variances.sum() * unbiased),
            n_rows=moments.n_rows,
            is_whitened=bool(self.whiten),
            moments=running,
        )

    def inverse_transform(self, X: Any) -> NDArray[np.floating]:
        """The rows that have these scores, in the user's units and `encoded_names_`'s order."""
        model, table = self._fitted(), as_table(X)
        if table.n_columns != model.n_outputs:
            raise InputError(f"X has {table.n_columns} columns for {model.n_outputs} components.")
        scores = np.asarray(X.toarray() if hasattr(X, "toarray") else X)
        names = self.get_feature_names_out().tolist()
        if table.names and set(table.names) == set(names):
            scores = scores[:, [table.names.index(name) for name in names]]
        dtype = np.float32 if scores.dtype == np.float32 else np.float64
        return model.restore(scores.astype(np.float64)).astype(dtype, copy=False)

    def _to_parts(self) -> tuple[Header, Arrays]:
        model = self._fitted()
        is_worth_saving = self._is_batched or len(model.encoding.scales) <= _SAVED_SCATTER
        return (model if is_worth_saving else replace(model, moments=None)).to_parts()

    def _restore(self, header: Header, arrays: Arrays) -> None:
        super()._restore(header, arrays)
        self._is_batched = True

    @property
    def components_(self) -> Floats:
        return self._fitted().components

    @property
    def loadings_(self) -> dict[str, Floats]:
        return dict(zip(self.encoded_names_, self.components_.T, strict=True))

    @property
    def explained_variance_(self) -> Floats:
        return self._fitted().variances

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self.explained_variance_ / (self._fitted().total_variance or 1)

    @property
    def singular_values_(self) -> Floats:
        return np.sqrt(self.explained_variance_ * (self.n_samples_ - 1))

    @property
    def noise_variance_(self) -> float:
        """The mean variance along the axes that were not kept."""
        model = self._fitted()
        n_left = min(model.n_rows, len(self.mean_)) - model.n_outputs
        return max(model.total_variance - model.variances.sum(), 0) / n_left if n_left > 0 else 0.0

    @property
    def mean_(self) -> Floats:
        return self._fitted().encoding.means

    @property
    def n_components_(self) -> int:
        return self._fitted().n_outputs

    @property
    def n_samples_(self) -> int:
        return self._fitted().n_rows


def scatter_in_double(design: Design, weights: Floats | None, team: Team) -> Moments:
    return scatter_moments(design.in_double(), weights, team)
