"""The Laplacian eigenmap estimator."""

import warnings
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design, Floats
from hornbeam.data.encoding import Encoding, survey
from hornbeam.data.table import as_table
from hornbeam.embed.eigenmap.graph import RowGraph, between_all_rows, given_graph, neighbour_graph
from hornbeam.embed.eigenmap.model import Eigenmap
from hornbeam.embed.eigenmap.pieces import embed_graph
from hornbeam.errors import InputError
from hornbeam.estimator.parameters import (
    FLAG,
    INNER_SHARE,
    POSITIVE,
    Rule,
    one_of,
    seed_from,
    whole,
)
from hornbeam.estimator.transformer import Transformer
from hornbeam.runtime.staffing import team_for
from hornbeam.runtime.team import Team

HEAT, CONNECTIVITY, PRECOMPUTED = "heat", "nearest_neighbors", "precomputed"


@dataclass(kw_only=True, repr=False, eq=False)
class SpectralEmbedding(Transformer[Eigenmap]):
    """Laplacian eigenmaps: coordinates in which each row stays near its neighbours.

    With weights W between neighbours, their row sums D, and L = D − W, the coordinates are the
    lowest non-constant solutions of Ly = λDy. Equal rows are one node of the graph.

    Parameters
    ----------
    n_components : int
    n_neighbors : int
    affinity : "heat", "nearest_neighbors" or "precomputed"
        "heat" joins two rows if either is a neighbour of the other, with weight
        exp(−distance² / σ²). "nearest_neighbors" is scikit-learn's: a row counts as its own first
        neighbour, and weights are 1 if mutual and ½ if not. With "precomputed", X is W.
    sigma : float, optional
        By default, the root mean square distance to the last neighbour, or half the longest such
        distance if that is more.
    normalized : bool
        If false, solve Ly = λy.
    eigen_tol : float
        About the error that is left in each solution, as a share of its length.
    standardize : bool
        Whether to divide each number by its standard deviation. Dates always are.
    categorical_features : list of names, positions or flags, optional
        Columns of numbers that are really codes. Text is always a category.
    n_jobs : int, optional
        Threads; by default every usable core.
    random_state : int or None

    Attributes
    ----------
    embedding_ : array of shape (n_rows, n_components)
    eigenvalues_ : array of shape (n_components,)
        Of the largest piece of the graph.
    pieces_ : array of shape (n_rows,)
        Each row's piece of the graph; 0 is the largest.
    affinity_matrix_ : sparse array of shape (n_rows, n_rows)
        W. A saved model does not keep it.
    sigma_ : float or None
    n_neighbors_ : int

    Examples
    --------
    >>> arc = np.linspace(0, 5, 50)
    >>> line = SpectralEmbedding(1, n_neighbors=4).fit_transform(np.c_[np.cos(arc), np.sin(arc)])
    >>> len(set(np.sign(np.diff(line[:, 0]))))  # it runs one way from end to end
    1
    """

    n_components: int = field(default=2, kw_only=False)
    n_neighbors: int = 15
    affinity: str = HEAT
    sigma: float | None = None
    normalized: bool = True
    eigen_tol: float = 1e-6

    _model_type = Eigenmap
    _kept_dtypes = ("float64",)
    _rules: ClassVar[dict[str, Rule]] = {
        "n_components": whole(1),
        "n_neighbors": whole(1),
        "affinity": one_of(HEAT, CONNECTIVITY, PRECOMPUTED),
        "sigma": POSITIVE | one_of(None),
        "normalized": FLAG,
        "eigen_tol": INNER_SHARE,
    }

    def __sklearn_tags__(self) -> Any:
        tags, is_given = super().__sklearn_tags__(), self.affinity == PRECOMPUTED
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_given
        tags.input_tags.allow_nan = tags.input_tags.categorical = not is_given
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Embed the rows of any table. `y` is ignored."""
        self.check_params()
        table, n_outputs = as_table(X), int(self.n_components)
        n_steps = table.n_rows * (2000 + table.n_rows * table.n_columns / 100)
        with team_for(self.n_jobs, n_steps) as team:
            found = survey(table, self.categorical_features, None, team)
            if table.n_rows <= n_outputs:
                raise InputError(
                    f"n_components={n_outputs} must be under the rows, n_samples={table.n_rows}."
                )
            encoding = found.encoding(self.standardize)
            graph = self._graph(encoding, found.design.divided(encoding.scales), team)

        copies, seed = np.bincount(graph.node_of_row), seed_from(self.random_state)
        masses = None if self.normalized else copies.astype(np.float64)
        places = embed_graph(graph.weights, masses, copies, n_outputs, self.eigen_tol, seed)
        if len(places.centres) > 1:
            warnings.warn(
                f"The graph is in {len(places.centres):,} pieces. Each is embedded alone, and "
                "they are laid side by side, so distances between pieces mean nothing.",
                stacklevel=2,
            )
        self._weights, nodes, marks, node_of_row, sigma = graph
        count = min(int(self.n_neighbors), len(marks))
        self.model_ = Eigenmap(encoding, nodes, marks, places, node_of_row, count, sigma)
        return self

    def _graph(self, encoding: Encoding, design: Design, team: Team) -> RowGraph:
        if self.affinity == PRECOMPUTED:
            _require_plain_numbers(encoding)
            return given_graph(design)
        return neighbour_graph(
            design, int(self.n_neighbors), self.affinity == HEAT, self.sigma, team
        )

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit, and return `embedding_`: a row for each row of `X`. `y` is ignored."""
        return self.fit(X).embedding_

    @property
    def embedding_(self) -> Floats:
        model = self._fitted()
        return model.places.points[model.node_of_row]

    @property
    def eigenvalues_(self) -> Floats:
        return self._fitted().places.values[0]

    @property
    def pieces_(self) -> NDArray[np.int32]:
        model = self._fitted()
        return model.places.pieces[model.node_of_row]

    @property
    def affinity_matrix_(self) -> Any:
        node_of_row = self._fitted().node_of_row
        if not hasattr(self, "_weights"):
            raise AttributeError("A saved model does not keep affinity_matrix_.")
        return between_all_rows(self._weights, node_of_row)

    @property
    def sigma_(self) -> float | None:
        return self._fitted().sigma

    @property
    def n_neighbors_(self) -> int:
        return self._fitted().n_neighbours


def _require_plain_numbers(encoding: Encoding) -> None:
    has_gaps = any(each.has_missing for each in encoding.schema.fields)
    if has_gaps or not encoding.schema.is_numeric or (encoding.scales != 1).any():
        raise InputError(
            "A precomputed affinity must be plain numbers: no NaN, and no standardize."
        )
