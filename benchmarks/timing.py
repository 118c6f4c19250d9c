"""How a benchmark is timed and reported."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

COMMAND = str(Path(sys.executable).with_name("potts-surrogate"))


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


def quantity(value: float, unit: str) -> str:
    if unit == "s":
        scale, unit = next(
            (pair for pair in [(1, "s"), (1e-3, "ms"), (1e-6, "µs")] if value >= pair[0]),
            (1e-9, "ns"),
        )
        value /= scale
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"
