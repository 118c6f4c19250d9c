"""Seeded replicas of any work, with the same result on any number of threads or machines."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from calibration.chains.executors import submitter
from calibration.progress import CURRENT, Monitor, checkpoint, wait_for
from surrogate.checks import whole_number
from surrogate.seeds import Seed, seed_of

Outcome = TypeVar("Outcome")


def replicate(
    work: Callable[[Any, np.random.Generator], Outcome],
    items: int | Sequence[Any],
    *,
    rng: Seed = None,
    workers: int | None = None,
    executor: Executor | None = None,
    label: str = "runs",
    counted_as: int | None = None,
) -> list[Outcome]:
    """`work(item, generator)` for each item, or for each index below a count.

    It runs on `workers` threads (default: all usable cores), or on `executor`, for which `work`
    must be picklable. Long work should call `calibration.progress.checkpoint` now and then.
    Where each item holds several runs, `counted_as` is their total, for the progress bar.

    >>> def roll(index, rng):
    ...     return int(rng.integers(1, 7))
    >>> replicate(roll, 5, rng=1, workers=1) == replicate(roll, 5, rng=1, workers=3)
    True
    """
    items = items if isinstance(items, Sequence) else range(items)
    seed = seed_of(rng)
    threads = whole_number("workers", usable_cores() if workers is None else workers, 1, 4096)
    total = counted_as or len(items)
    # Blocks share a generator, so their size must depend on nothing but the number of items.
    size = min(max(len(items) // 64, 1), 256)
    monitors = {first: Monitor() for first in range(0, len(items), size)}
    futures: dict[int, Future[list[Outcome]]] = {}

    def done() -> float:
        items_done = sum(
            size if futures[first].done() else monitor.items_done + monitor.fraction_of_item
            for first, monitor in monitors.items()
        )
        return total * min(items_done / len(items), 1)

    pool = ThreadPoolExecutor(threads)  # it starts no thread until it is given work
    submit = pool.submit if executor is None else submitter(executor)
    try:
        for first, monitor in monitors.items():
            block = items[first : first + size]  # bound here, or Dask would look inside it
            futures[first] = submit(partial(run_block, work, block, seed, first, monitor))
        wait_for(list(futures.values()), done, total, label)
    except BaseException:
        for monitor in monitors.values():
            monitor.cancelled = True
        for future in futures.values():
            future.cancel()
        raise
    finally:
        pool.shutdown(wait=False)  # Ctrl-C need not wait for a long step, or for the compiler
    return [outcome for future in futures.values() for outcome in future.result()]


@cache
def usable_cores() -> int:
    """Those allowed by `taskset`, a batch scheduler or a container's quota."""
    import joblib

    return joblib.cpu_count()


def run_block(
    work: Callable[[Any, np.random.Generator], Outcome],
    items: Sequence[Any],
    seed: int,
    first: int,
    monitor: Monitor,
) -> list[Outcome]:
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(first,)))
    outcomes = []
    token = CURRENT.set(monitor)
    try:
        for item in items:
            checkpoint(0.0)
            outcomes.append(work(item, rng))
            monitor.items_done += 1
    finally:
        CURRENT.reset(token)
    return outcomes
