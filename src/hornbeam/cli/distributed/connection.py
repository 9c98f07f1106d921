"""From `--scheduler ADDRESS` to a Dask client."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

from hornbeam.errors import InputError

LOCAL = "local"
CONNECT_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of that scheduler, or of a cluster on this machine that ends with the block."""
    if not all(map(find_spec, ("distributed", "pandas"))):
        raise InputError("--scheduler needs Dask: pip install 'dask[complete]'.")
    from distributed import Client

    from hornbeam.dask.local import local_cluster

    with ExitStack() as stack:
        if address == LOCAL:
            cluster = stack.enter_context(local_cluster(silence_logs=logging.CRITICAL))
            address = cluster.scheduler_address
        host, _, port = address.rpartition(":")
        if not (host.rpartition("/")[2] and port.isdecimal()):
            raise InputError(
                f"--scheduler takes an address, as tcp://host:8786, or {LOCAL}; got {address!r}."
            )
        try:
            client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS))
        except (OSError, ValueError, OverflowError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}.") from None
        yield client
