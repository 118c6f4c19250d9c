"""Coupled runs against one explicit graph, and their growth in n."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import calibration
import surrogate
from benchmarks.plain_glauber import plain_glauber
from benchmarks.timing import Row, best_time
from benchmarks.union_find import graph_sizes
from calibration.random_graphs.streams import new_stream


def time_per_run(dynamics: str, n: float, runs: int) -> float:
    """Of a whole call on one core: the set-up, the three paths and the summary."""
    call = partial(calibration.couple, dynamics, q=3, n=n, runs=runs, rng=1, workers=1)
    return best_time(call, repeats=3) / runs


def rows() -> Iterator[Row]:
    stream = new_stream(np.random.default_rng(1))
    graph = (
        "one union-find G(10⁶, 1.386/n)",
        best_time(lambda: graph_sizes(10**6, 1.386e-6, stream)),
    )
    small, middle, large = (time_per_run("cm", n, 200) for n in (1e6, 1e8, 1e12))
    yield Row("Coupled CM run of 10 steps, n = 10⁸", middle, *graph, target=1)
    yield Row("The same, as a whole call with `runs=1`", time_per_run("cm", 1e8, 1), *graph, 1)
    yield Row("The same at n = 10⁸, for its growth", middle, "√n from n = 10⁶", 10 * small, 1)
    yield Row("The same at n = 10¹²", large, "√n from n = 10⁸", 100 * middle, 1)
    yield Row("Coupled SW run of 10 steps, n = 10⁸", time_per_run("sw", 1e8, 200), *graph)

    # No coupling that follows each update can beat this loop; the ratio is the coupling's price.
    counts, coupling = np.array([500_000, 250_000, 250_000]), surrogate.thresholds(3).beta_c / 1e6
    sweep = best_time(lambda: plain_glauber(counts, coupling, 10**6, stream))
    coupled = time_per_run("glauber", 1e6, 50)
    yield Row("Coupled Glauber sweep, n = 10⁶", coupled, "a plain sweep, not coupled", sweep)
