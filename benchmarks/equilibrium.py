"""Exact laws against enumeration, and samples against a graph that is built edge by edge."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numba
import numpy as np
from scipy.special import gammaln

import calibration
from benchmarks.timing import Row, best_time
from benchmarks.union_find import graph_sizes
from calibration.equilibrium import phase_weights, potts
from calibration.random_graphs.streams import new_stream


def rows() -> Iterator[Row]:
    yield from law_rows()
    yield from sample_rows()


def first_time(call: Callable[[], object]) -> float:
    """With the code compiled, but nothing kept from an earlier call."""

    def afresh() -> None:
        for cached in (potts._solve, potts._phases_sampler, phase_weights.laplace_weight):
            cached.cache_clear()
        call()

    return best_time(afresh, 2)


def law_rows() -> Iterator[Row]:
    def ours(model: str, q: float, n: float) -> float:
        return first_time(partial(calibration.weights, model, q=q, n=n))

    n, k = 10**5, np.arange(10**5 + 1)
    single = 4 * math.log(2) / n * k * (k - 1) / 2 - gammaln(k + 1)
    baseline = best_time(partial(enumerate_three_colours, single), 1)
    yield Row("Potts law, q = 3, n = 1e5", ours("potts", 3, n), "numba enumeration", baseline, 2)
    yield Row("Potts law, q = 3, n = 1e6", ours("potts", 3, 1e6))
    yield Row("Potts law, q = 10, n = 1e5", ours("potts", 10, n))
    yield Row("random-cluster law, q = 2.5, n = 5e4", ours("random-cluster", 2.5, 5e4))
    yield Row("weight of the phases, q = 3, n = 1e8", ours("potts", 3, 1e8))


def sample_rows() -> Iterator[Row]:
    stream = new_stream(np.random.default_rng(1))
    graph = best_time(partial(graph_sizes, 10**6, 1.386e-6, stream))  # half of it is the giant
    for model in ("potts", "random-cluster"):
        draw = partial(calibration.sample, model, q=3, rng=1)
        one, many = (first_time(partial(draw, n=1e12, runs=runs)) for runs in (1, 1000))
        baseline = "one union-find graph, n = 1e6", graph, 1
        yield Row(f"{model} sample, n = 1e12, one state with its set-up", one, *baseline)
        yield Row(f"{model} sample, n = 1e12, each of 1,000 states", many / 1000, *baseline)
        exact = best_time(partial(draw, n=5e4, runs=1000), 2)
        yield Row(f"exact {model} sample, n = 5e4, each of 1,000 states", exact / 1000)


@numba.njit(fastmath=True)
def enumerate_three_colours(single: np.ndarray) -> np.ndarray:
    """The log-weight of each largest count, from all sorted triples."""
    n = len(single) - 1
    logs = np.full(n + 1, -1e300)
    for a in range(-(-n // 3), n + 1):
        even = (n - a + 1) // 2
        top, total = single[even] + single[n - a - even], 0.0
        for b in range(even, min(a, n - a) + 1):
            term = single[b] + single[n - a - b] - top
            if term > -40:
                total += (6, 3, 1)[(a == b) + (2 * b == n - a)] * math.exp(term)
        logs[a] = single[a] + top + math.log(total)
    return logs
