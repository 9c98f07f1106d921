"""What a user waits for besides the fit. Run `python -m benchmarks.process`."""

import argparse
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sklearn.datasets import load_breast_cancer

from benchmarks import boosting, tables

_FIT_AT_ONCE = """
from benchmarks.process import seconds_to_fit
seconds_to_fit(1)
print(flush=True)
input()
print(seconds_to_fit(10))
"""


def _command_seconds(arguments: str, folder: str, repeats: int) -> float:
    command = [sys.executable, "-m", "hornbeam", *arguments.split()]
    environment = os.environ | {"NUMBA_CACHE_DIR": folder}
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def seconds_to_fit(repeats: int) -> float:
    split = tables.load("generated_100k", None, as_frame=False)
    model = boosting.CONTENDERS["hornbeam"].build(False, None)
    start = time.perf_counter()
    for _ in range(repeats):
        model.fit(split.X, split.y)
    return (time.perf_counter() - start) / repeats


def _seconds_per_fit_among(n_processes: int) -> float:
    """Each process takes every core, as if it were alone."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    crowd = [
        subprocess.Popen([sys.executable, "-c", _FIT_AT_ONCE], **pipes) for _ in range(n_processes)
    ]
    for process in crowd:
        process.stdout.readline()
    with ThreadPoolExecutor(n_processes) as pool:
        outputs = pool.map(lambda process: process.communicate("\n")[0], crowd)
    return max(map(float, outputs)) / n_processes


def _seconds_to_interrupt(table: str) -> float:
    split = tables.load(table, None, as_frame=False)
    model = boosting.CONTENDERS["hornbeam"].build(False, None).set_params(n_estimators=10**6)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    delays = []
    for after in 0.2, 0.7, 1.5, 3.0:
        signal.setitimer(signal.ITIMER_REAL, after)
        start = time.perf_counter()
        try:
            model.fit(split.X, split.y)
        except KeyboardInterrupt:
            delays.append(time.perf_counter() - start - after)
    return max(delays)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| Wait | Seconds |\n| --- | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        load_breast_cancer(as_frame=True).frame.to_csv(Path(folder, "t.csv"), index=False)
        for title, arguments, repeats in [
            ("The very first `hornbeam fit`, compiling", "fit t.csv --target target", 1),
            ("`hornbeam fit`, 569 rows by 30", "fit t.csv --target target", 5),
            ("`hornbeam predict`, the same", "predict t.hornbeam t.csv", 5),
            ("`hornbeam --help`", "--help", 5),
        ]:
            print(f"| {title} | {_command_seconds(arguments, folder, repeats):.2f} |")
    for count in 1, 2, 8:
        seconds = _seconds_per_fit_among(count)
        print(
            f"| A fit of 100,000 rows, {count} at once on the same cores, per fit | {seconds:.2f} |"
        )
    print(f"| Ctrl-C in a fit of 10 million rows | {_seconds_to_interrupt('generated_10m'):.2f} |")


if __name__ == "__main__":
    main()
