"""Each family's contenders, set to the same work. A peer's encoding counts in its time."""

from functools import partial
from importlib import import_module

from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

ROUNDS, TREES, STUMPS, EPOCHS = 30, 10, 10, 3
_TEXT = ["text0", "text1", "text2"]
TITLES = {
    "boosting": "Boosting",
    "forest": "Random forest",
    "tree": "One tree",
    "adaboost": "AdaBoost",
    "linear": "Linear models",
    "mixture": "Mixture of experts",
    "kmeans": "k-means",
    "pca": "PCA",
    "eigenmap": "Eigenmap",
}
# Where a million rows take seconds to fit, the kind of frame that holds them makes no difference.
# An eigenmap's search for neighbours takes too long on that many, or on thousands of indicators.
SKIPPED = dict.fromkeys(["forest", "tree", "adaboost", "mixture"], ("1m_pandas", "1m_polars")) | {
    "eigenmap": ("1k_number", "1m", "1m_pandas", "1m_polars", "many_levels")
}


def _named(module, name, shape, **settings):
    task = "Classifier" if shape.n_classes else "Regressor"
    return getattr(import_module(module), name.format(task))(**settings)


def _prepared(estimator, shape, encoder, *, fills=False, scales=False):
    steps = [SimpleImputer()] if fills and shape.gap_share else []
    if shape.n_levels:
        rest = StandardScaler() if scales else "passthrough"
        steps.append(make_column_transformer((encoder, _TEXT), remainder=rest))
    elif scales and shape.container != "sparse":
        steps.append(StandardScaler())
    return make_pipeline(*steps, estimator) if steps else estimator


def _on_codes(module, name, shape, fills=False, **settings):
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    return _prepared(_named(module, name, shape, **settings), shape, encoder, fills=fills)


def _on_indicators(module, name, shape, scales=False, **settings):
    estimator, encoder = (
        _named(module, name, shape, **settings),
        OneHotEncoder(handle_unknown="ignore"),
    )
    return _prepared(estimator, shape, encoder, fills=True, scales=scales)


def _linear(build, module, shape, **settings):
    if shape.n_classes:
        return build(module, "LogisticRegression", shape, **settings)
    return build(module, "Ridge", shape)


def _forest(build, module, shape):
    share = "sqrt" if shape.n_classes else 1 / 3
    return build(module, "RandomForest{}", shape, n_estimators=TREES, max_features=share, n_jobs=-1)


_ours = partial(_named, "hornbeam")
_KMEANS = {"n_clusters": 10, "n_init": 1, "max_iter": 20, "random_state": 0}
FAMILIES = {
    "boosting": {
        "hornbeam": partial(_ours, "GradientBoosting{}", n_estimators=ROUNDS),
        "lightgbm": partial(_on_codes, "lightgbm", "LGBM{}", n_estimators=ROUNDS, verbose=-1),
        "bonsai": partial(
            _on_codes,
            "bonsai",
            "Bonsai{}",
            n_iters=ROUNDS,
            learning_rate=0.1,
            max_leaves=31,
            max_depth=30,
        ),
    },
    "forest": {
        "hornbeam": partial(_forest, _named, "hornbeam"),
        "intelex": partial(_forest, _on_codes, "sklearnex.ensemble"),
        "sklearn": partial(_forest, _on_codes, "sklearn.ensemble"),
    },
    "tree": {
        "hornbeam": partial(_ours, "DecisionTree{}", max_depth=10),
        "sklearn": partial(_on_codes, "sklearn.tree", "DecisionTree{}", max_depth=10),
    },
    "adaboost": {
        "hornbeam": partial(_ours, "AdaBoost{}", n_estimators=STUMPS),
        "sklearn": partial(
            _on_codes, "sklearn.ensemble", "AdaBoost{}", fills=True, n_estimators=STUMPS
        ),
    },
    "linear": {
        "hornbeam": partial(_linear, _named, "hornbeam"),
        "sklearn": partial(_linear, _on_indicators, "sklearn.linear_model"),
    },
    "mixture": {
        "hornbeam": partial(_ours, "MixtureOfExperts{}", max_iter=EPOCHS),
        "sklearn": partial(
            _on_indicators,
            "sklearn.neural_network",
            "MLP{}",
            scales=True,
            hidden_layer_sizes=256,
            early_stopping=True,
            max_iter=EPOCHS,
        ),
    },
    "kmeans": {
        "hornbeam": partial(_ours, "KMeans", **_KMEANS),
        "intelex": partial(_on_indicators, "sklearnex.cluster", "KMeans", **_KMEANS),
        "sklearn": partial(_on_indicators, "sklearn.cluster", "KMeans", **_KMEANS),
    },
    "pca": {
        "hornbeam": partial(_ours, "PCA", n_components=5),
        "sklearn": partial(_on_indicators, "sklearn.decomposition", "PCA", n_components=5),
    },
    "eigenmap": {
        "hornbeam": partial(_ours, "SpectralEmbedding", n_neighbors=15),
        "sklearn": partial(
            _on_indicators,
            "sklearn.manifold",
            "SpectralEmbedding",
            n_neighbors=15,
            eigen_solver="amg",
            n_jobs=-1,
        ),
    },
}
