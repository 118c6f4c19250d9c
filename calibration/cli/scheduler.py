"""--scheduler: replicas on a Dask cluster."""

import sys
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager

from surrogate.checks import require

CONNECT_SECONDS = 5


@contextmanager
def cluster_at(address: str) -> Iterator[Executor]:
    """The executor of the cluster whose scheduler is at `address`."""
    require(bool(address.strip()), "--scheduler needs an address, such as tcp://host:8786")
    try:
        from distributed import Client, KilledWorker

        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ImportError:
        raise ValueError("--scheduler needs Dask: install potts-surrogate[dask]") from None
    except (OSError, ValueError) as error:
        raise ValueError(f"--scheduler: no Dask scheduler at {address!r}: {error}") from None
    with client:
        if not client.nthreads():
            print("Waiting for the cluster's first worker.", file=sys.stderr)
        try:
            yield client.get_executor(pure=False)
        except (CancelledError, KilledWorker) as error:
            raise SystemExit(f"Error: the cluster lost the runs: {error!r}") from None
