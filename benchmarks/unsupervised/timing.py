"""One library on one array."""

import warnings
from statistics import median
from time import perf_counter, sleep

_warmed = set()


def measure(work, X, setting):
    """In the contender's own process, which loads and compiles before the clock starts."""
    warnings.simplefilter("ignore")
    X = X.copy()  # in memory that NumPy allocated, as a user's array is
    if X.dtype not in _warmed:
        _warmed.add(X.dtype)
        work(X[:6000], setting)
    sleep(0.1)  # until the last contender's threads have stopped spinning
    times = []
    while len(times) < 15 and sum(times) < 0.4:
        start = perf_counter()
        result = work(X, setting)
        times.append(perf_counter() - start)
    return median(times), result
