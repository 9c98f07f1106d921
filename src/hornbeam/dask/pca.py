"""PCA from one scatter matrix for each partition. No worker keeps any rows."""

from typing import Any, Self

from hornbeam.dask.base import OnCluster
from hornbeam.dask.encoding import measure_table
from hornbeam.dask.partitions import is_spread, partitions_of
from hornbeam.dask.table import survey
from hornbeam.embed.pca import estimator as local


class PCA(OnCluster, local.PCA):
    """`hornbeam.PCA`, fitted on a cluster. It is exact, whatever `svd_solver` is."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the components of a Dask frame or array, on the current client's workers."""
        if not is_spread(X):
            return super().fit(X, y, sample_weight)
        self.check_params()
        partitions = partitions_of(X, sample_weight=sample_weight)
        table = survey(partitions, self.categorical_features, keeps_weights=True)
        found, _ = measure_table(table, local.scatter_in_double)
        self._keep_scatter(found, min(table.n_rows, len(found.moments.mean)))
        self._is_batched = False
        return self
