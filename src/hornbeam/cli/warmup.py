"""`hornbeam warmup`"""


def warmup() -> None:
    """Compile everything now, so that no later command waits for it."""
    import numpy as np
    from scipy import sparse

    from hornbeam.boosting.estimators import (
        GradientBoostingClassifier,
        GradientBoostingRegressor,
    )
    from hornbeam.runtime.team import Team

    numbers = np.arange(300.0).reshape(100, 3) % 7
    classes = np.arange(100) % 3
    for X in numbers, numbers.astype(np.float32), sparse.csr_array(np.tile(numbers > 5, 10)):
        for y in classes, classes > 0:
            model = GradientBoostingClassifier(n_estimators=2).fit(X, y)
            for rows in X, X[:1]:
                model.predict_proba(rows)
    regressor = GradientBoostingRegressor(loss="huber", n_estimators=2, categorical_features=[0])
    regressor.fit(numbers, classes).predict(numbers + 1)
    with Team(2):
        print("hornbeam is ready.")
