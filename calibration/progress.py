"""Progress and interruption of work that runs in other threads."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from typing import Any

QUIET_SECONDS = 0.5
LONG_WAIT_SECONDS = 300


@dataclass
class Monitor:
    """Shared by a task and the thread that waits for it. In another process it is an inert copy."""

    items_done: int = 0
    fraction_of_item: float = 0.0
    cancelled: bool = False


@dataclass
class Job:
    """Items that may come in several batches, and have one time left between them."""

    total: int
    done: int = 0
    started: float = field(default_factory=time.monotonic)
    announced: bool = False


CURRENT: ContextVar[Monitor] = ContextVar("monitor")
JOB: ContextVar[Job] = ContextVar("job")


@contextmanager
def one_job(total: int) -> Iterator[None]:
    """Count the batches inside as parts of about `total` items."""
    token = JOB.set(Job(total))
    try:
        yield
    finally:
        JOB.reset(token)


def checkpoint(fraction_done: float | None = None) -> None:
    """Report how far the current run has come, and end it here if the user has interrupted.

    >>> checkpoint(0.5)  # outside `replicate` it does nothing
    """
    monitor = CURRENT.get(Monitor())
    if fraction_done is not None:
        monitor.fraction_of_item = fraction_done
    if monitor.cancelled:
        raise CancelledError


@cache
def announce_compiling() -> None:
    """Say why the wait is long, once in a process."""
    logging.getLogger(__name__).warning("Compiling for this machine; later calls reuse the code.")


def wait_for(
    futures: Sequence[Future[Any]], done: Callable[[], float], total: int, label: str
) -> None:
    """Wait until all have finished, or one has failed. A long wait shows the time left."""

    def finished() -> bool:
        over, pending = wait(futures, QUIET_SECONDS, FIRST_EXCEPTION)
        for future in over:
            future.result()
        return not pending

    job = JOB.get(Job(total))
    earlier, job.done = job.done, job.done + total
    if finished():
        return
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    visible = console.is_terminal or console.is_jupyter
    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    with progress.Progress(
        *columns, console=console, transient=True, disable=not visible, redirect_stdout=False
    ) as bar:
        task = bar.add_task(label, total=max(job.total, job.done), completed=earlier)
        while not finished():
            if done() > 0:  # the time spent compiling says nothing about the rest
                bar.update(task, completed=earlier + done())
            left = bar.tasks[task].time_remaining or 0
            due = left > LONG_WAIT_SECONDS and time.monotonic() - job.started > 5
            if due and not (visible or job.announced):
                job.announced = True
                logging.getLogger(__name__).warning(
                    "%s: about %s left at this rate", label, timedelta(seconds=min(left, 1e13))
                )
