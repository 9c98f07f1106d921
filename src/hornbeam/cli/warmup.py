"""`hornbeam warmup`"""

from importlib import import_module

FAMILIES = "boosting", "forest", "embed", "linear", "mixture", "cluster"  # slowest first


def warm_up_family(name: str) -> None:
    import_module(f"hornbeam.{name}.warmup").warm_up()


def warmup() -> None:
    """Compile everything now, so that no later command waits for it."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    from hornbeam.runtime.team import count_threads

    with ProcessPoolExecutor(min(count_threads(None), len(FAMILIES)), get_context("spawn")) as pool:
        list(pool.map(warm_up_family, FAMILIES))
    print("hornbeam is ready.")
