"""--scheduler: replicas on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Annotated

import typer

CONNECT_SECONDS = 5

Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
]


@contextmanager
def executor_at(address: str | None) -> Iterator[Executor | None]:
    """The cluster's executor, or None for this machine's cores."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client

        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ImportError:
        raise ValueError("--scheduler needs Dask: install potts-surrogate[dask]") from None
    except (OSError, ValueError) as error:
        raise ValueError(f"--scheduler: no Dask scheduler at {address!r}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
