"""`hornbeam warmup`"""


def warmup() -> None:
    """Compile everything now, so that no later command waits for it."""
    import numpy as np
    from scipy import sparse

    from hornbeam.boosting.estimators import (
        GradientBoostingClassifier,
        GradientBoostingRegressor,
    )
    from hornbeam.linear import warmup as linear
    from hornbeam.mixture import warmup as mixture
    from hornbeam.model.saving import model_from_parts, model_to_parts
    from hornbeam.runtime.team import Team

    numbers = np.arange(300.0).reshape(100, 3) % 7
    classes = np.arange(100) % 3
    for X in numbers, numbers.astype(np.float32), sparse.csr_array(np.tile(numbers > 5, 10)):
        for y in classes, classes > 0:
            model = GradientBoostingClassifier(n_estimators=2).fit(X, y)
            for rows in X, X[:1]:
                model.predict_proba(rows)
    for y in classes, classes > 0:  # the default model has kernels of its own
        GradientBoostingClassifier().fit(numbers, y).predict_proba(numbers)
    regressor = GradientBoostingRegressor(loss="huber", n_estimators=2, categorical_features=[0])
    regressor.fit(numbers, classes).predict(numbers + 1)
    regressor.shap_values(numbers[:2])
    model_from_parts(*model_to_parts(regressor.model_))
    _warm_clusters_and_embeddings()
    _warm_up_ranked_trees()
    linear.warm_up()
    mixture.warm_up()
    with Team(2):
        print("hornbeam is ready.")


def _warm_clusters_and_embeddings() -> None:
    import numpy as np
    from scipy import sparse

    from hornbeam import PCA, KMeans, SpectralEmbedding

    numbers = np.random.default_rng(0).random((3000, 64))
    for X in numbers, numbers.astype(np.float32):
        KMeans(2).fit(X[:50]).transform(X)
        PCA(2).fit(np.asfortranarray(X))
        PCA(2, svd_solver="randomized").fit(X)
        SpectralEmbedding().fit(X[:, :2]).transform(X[:2, 2:4])
    ring = sparse.eye_array(1200, k=1) + sparse.eye_array(1200, k=-1199)
    SpectralEmbedding(affinity="precomputed").fit(ring)


def _warm_up_ranked_trees() -> None:
    import numpy as np

    from hornbeam.forest.adaboost import AdaBoostRegressor
    from hornbeam.forest.random_forest import RandomForestRegressor

    rows = np.random.default_rng(0).random((1000, 2))
    forest = RandomForestRegressor(n_estimators=3, n_jobs=1).fit(rows, rows[:, 0])
    forest.predict_quantiles(rows, [0.5])
    AdaBoostRegressor(n_estimators=1).fit(rows, rows[:, 0]).shap_values(rows[:2])
    long = np.tile(rows, (100, 3))  # enough to be kept by row too
    forest.set_params(max_depth=1, n_estimators=1).fit(long, long[:, 0])
