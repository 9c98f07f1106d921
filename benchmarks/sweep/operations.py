"""What is timed for one contender on one table."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import brier_score_loss, root_mean_squared_error
from sklearn.pipeline import Pipeline

from benchmarks.measure import typical_seconds
from benchmarks.sweep.shapes import Case

OPERATIONS = "fit", "one row", "all rows", "explain", "save", "load"
EXPLAINED_ROWS = 100


def _is_ours(model: Any) -> bool:
    return type(model).__module__.startswith("hornbeam")


def _predictor(model: Any) -> Callable[[Any], Any] | None:
    names = "predict_proba", "predict", "transform"
    return next((getattr(model, name) for name in names if hasattr(model, name)), None)


def _explainer(model: Any) -> Callable[[Any], Any] | None:
    """Only where a peer has exact tree values of its own, or the shap package gives them."""
    if _is_ours(model):
        return getattr(model, "shap_values", None)
    if isinstance(model, Pipeline):
        inner = _explainer(model[-1])
        return inner and (lambda rows: inner(model[:-1].transform(rows)))
    if type(model).__name__.startswith("LGBM"):
        return lambda rows: model.predict(rows, pred_contrib=True)
    if type(model).__module__.startswith(("sklearn.tree", "sklearn.ensemble._forest")):
        from shap import TreeExplainer

        explainer = TreeExplainer(model)
        return lambda rows: explainer.shap_values(
            rows.toarray() if hasattr(rows, "toarray") else np.asarray(rows), check_additivity=False
        )
    return None


def _loss(model: Any, case: Case) -> float:
    if is_classifier(model):
        shares = np.asarray(model.predict_proba(case.X_test), np.float64)
        return brier_score_loss(case.y_test, shares, labels=np.arange(shares.shape[1]))
    if is_regressor(model):
        return root_mean_squared_error(case.y_test, model.predict(case.X_test))
    last = model[-1] if isinstance(model, Pipeline) else model
    if hasattr(last, "explained_variance_ratio_"):
        return 1 - last.explained_variance_ratio_.sum()
    return getattr(last, "inertia_", np.nan) / case.shape.n_rows


def _saving(model: Any, path: Path) -> tuple[Callable[[], Any], Callable[[], Any]]:
    """A peer is pickled, as is usual. That has no checksum, no checks and no sync to disk."""
    if _is_ours(model):
        from hornbeam import load

        return lambda: model.save(path), lambda: load(path)
    return lambda: path.write_bytes(pickle.dumps(model)), lambda: pickle.loads(path.read_bytes())


def operate(model: Any, case: Case, effort: float = 0.15) -> Iterator[tuple[str, float]]:
    """The loss, and the seconds of each operation that the model has, repeated for `effort`."""
    yield "fit", typical_seconds(lambda: model.fit(case.X, case.y), effort=effort)
    yield "loss", _loss(model, case)
    row, some = case.X_test[:1], case.X_test[:EXPLAINED_ROWS]
    with tempfile.TemporaryDirectory() as folder:
        work = {}
        if predict := _predictor(model):
            work |= {"one row": lambda: predict(row), "all rows": lambda: predict(case.X)}
        work["save"], work["load"] = _saving(model, Path(folder, "model"))
        if explain := _explainer(model):
            work["explain"] = lambda: explain(some)
        for name, each in work.items():
            yield name, typical_seconds(each, effort=effort)
