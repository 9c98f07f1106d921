"""Each contender has its own process, so that no library's threads or memory meet another's."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from typing import Any

# A process starts with the libraries that all contenders need already imported.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["pandas", "sklearn.metrics", "sklearn.model_selection"])


def use_threads(count: int) -> None:
    """For processes started from now on. A forced OpenBLAS kernel would slow the peers."""
    os.environ["OMP_NUM_THREADS"] = str(count)
    for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
        os.environ.pop(name, None)


def apart(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, CONTEXT) as process:
        return process.submit(work, *arguments).result()


def is_installed(module: str) -> bool:
    if not (found := bool(find_spec(module))):
        print(f"{module} is not installed, and is left out.", file=sys.stderr)
    return found
