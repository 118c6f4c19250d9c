"""How a benchmark is timed and reported."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Row(NamedTuple):
    """One comparison. Its ratio is baseline / ours, so more is better."""

    task: str
    ours: float
    baseline_name: str = ""
    baseline: float | None = None
    target: float | None = None  # the least acceptable ratio
    unit: str = "s"


def best_time(
    call: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The shortest of several calls, in seconds, after one call to warm up."""
    call()
    return min(one_time(call, clock) for _ in range(repeats))


def one_time(call: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    call()
    return clock() - started
