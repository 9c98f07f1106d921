"""One library on one array."""

import signal
import warnings
from math import inf
from statistics import median
from time import perf_counter, sleep

_warmed = set()


def _give_up(*_):
    raise TimeoutError


def measure(work, X, setting, patience, as_frame):
    """The median seconds and the result, or infinity if the first run outlasts `patience`.

    It runs in the contender's own process, which loads and compiles before the clock starts.
    """
    warnings.simplefilter("ignore")
    kind = X.dtype, X.shape[1]  # a library may compile other code for each
    X = X.copy()  # in memory that NumPy allocated, as a user's array is
    if as_frame:
        import pandas as pd

        X = pd.DataFrame(X).add_prefix("x")
    if kind not in _warmed:
        _warmed.add(kind)
        work(X[:6000], setting)
    sleep(0.05)  # until the last contender's threads have stopped spinning
    signal.signal(signal.SIGALRM, _give_up)
    times = []
    try:
        while len(times) < 15 and sum(times) < 0.3:
            signal.setitimer(signal.ITIMER_REAL, min(patience, 10**6))
            start = perf_counter()
            result = work(X, setting)
            times.append(perf_counter() - start)
    except TimeoutError:
        result = None
    signal.setitimer(signal.ITIMER_REAL, 0)
    return (inf, None) if result is None else (median(times), result)
