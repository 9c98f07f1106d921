"""Opening a saved model of any family, without its estimator or the other families."""

from importlib import import_module
from typing import Any

from hornbeam.store.file import FilePath, reading_file

_WITHOUT_TARGET = {
    "KMeans": ("hornbeam.cluster.clustering", "Clustering"),
    "PCA": ("hornbeam.embed.pca.projection", "Projection"),
    "SpectralEmbedding": ("hornbeam.embed.eigenmap.model", "Eigenmap"),
}


def open_model(path: FilePath) -> Any:
    with reading_file(path) as (header, arrays):
        if header["class"] in _WITHOUT_TARGET:
            module, name = _WITHOUT_TARGET[header["class"]]
            return getattr(import_module(module), name).from_parts(header, arrays)
        from hornbeam.model.saving import model_from_parts

        return model_from_parts(header, arrays)


def has_target(model: Any) -> bool:
    return hasattr(model, "target")
