"""Exact laws against enumeration, and the runs that `calibrate` needs against bisection."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numba
import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln, ndtr, ndtri

import calibration
import surrogate
from benchmarks.timing import Row, best_time
from calibration.equilibrium.laws import equilibrium_law
from calibration.equilibrium.phase_weights import phase_weight
from calibration.experiments.calibrate.calibrate import find_root


def rows() -> Iterator[Row]:
    yield from law_rows()
    yield from calibration_rows()
    yield fit_row()
    advise = partial(calibration.advise, "cm", q=3, n=1e8, start=1.1508)
    yield Row("advise, CM, q = 3, n = 1e8", best_time(uncached(advise), 2))


def uncached(call: Callable[[], object]) -> Callable[[], object]:
    return lambda: (equilibrium_law.cache_clear(), phase_weight.cache_clear(), call())


def law_rows() -> Iterator[Row]:
    def ours(model: str, q: float, n: int) -> float:
        return best_time(uncached(partial(calibration.weights, model, q=q, n=n)), 2)

    n, k = 10**5, np.arange(10**5 + 1)
    single = 4 * math.log(2) / n * k * (k - 1) / 2 - gammaln(k + 1)
    baseline = best_time(partial(enumerate_three_colours, single), 1)
    yield Row("Potts law, q = 3, n = 1e5", ours("potts", 3, n), "numba enumeration", baseline, 2)
    yield Row("Potts law, q = 3, n = 1e6", ours("potts", 3, 10**6))
    yield Row("Potts law, q = 10, n = 1e5", ours("potts", 10, n))
    yield Row("random-cluster law, q = 2.5, n = 5e4", ours("random-cluster", 2.5, 50_000))
    draw, rng = calibration.equilibrium_start("cm", q=3, n=50_000), np.random.default_rng(1)
    hundred = best_time(lambda: [draw(rng) for _ in range(100)], 2)
    yield Row("exact random-cluster sample, n = 5e4", hundred / 100)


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


def calibration_rows() -> Iterator[Row]:
    found = calibration.calibrate("sw", q=5, n=5000, tolerance=0.01, rng=1, workers=1)
    p, error = found.expected_ordered, found.standard_error
    limit = p * (1 - p) / error**2
    task = "calibrate SW to 0.01, q = 5, n = 5,000"
    yield Row(task, found.runs, "p(1 − p)/SE²", limit, 1 / 1.5, "runs")

    # Real errors need many repeats, so here a run is a coin with the surrogate's bias.
    def chance(x: np.ndarray) -> np.ndarray:
        return ndtr(ndtri(p) + x)

    def ours(shift: float) -> tuple[float, int]:
        line, trials = find_root(
            lambda x: np.where(rng.random(len(x)) < chance(x - shift), 1, -1), p, error
        )
        return line.root - shift, trials[:, 2].sum()

    def bisection(shift: float, halvings: int) -> tuple[float, int]:
        low, high = -1.0, 1.0
        for _ in range(halvings):
            middle = (low + high) / 2
            ordered = rng.binomial(int(limit), chance(middle - shift)) / int(limit)
            low, high = (middle, high) if ordered < p else (low, middle)
        return (low + high) / 2 - shift, halvings * int(limit)

    def cost(method: Callable[[float], tuple[float, int]]) -> float:
        misses, runs = np.transpose([method(shift) for shift in rng.uniform(-0.3, 0.3, 1000)])
        return np.mean(runs) * np.mean((chance(misses) - p) ** 2) / (p * (1 - p))

    rng = np.random.default_rng(1)
    best = min(cost(partial(bisection, halvings=count)) for count in range(4, 12))
    task = "calibration, runs at the error actually made"
    yield Row(task, cost(ours), "Monte Carlo bisection", best, 2, "× binomial limit")


def fit_row() -> Row:
    z = surrogate.swendsen_wang(3)
    paths = surrogate.sample_paths(z, z.initial(), steps=30, runs=30_000, rng=1).values
    before, after = paths[:, :-1], paths[:, 1:]

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        residual, logs = after - x[0] * before, np.where(np.arange(30) == 0, x[1], x[2])
        scaled = residual * np.exp(-logs)
        squares = np.einsum("ij,ij->j", scaled, residual) / len(paths)
        slope = -2 * np.vdot(scaled, before) / len(paths)
        gradient = np.array([slope, 1 - squares[0], np.sum(1 - squares[1:])])
        return np.sum(logs + squares), gradient

    ours = best_time(partial(calibration.fit, "sw", q=3, paths=paths), 3)
    baseline = best_time(partial(minimize, loss, [1.0, 1.0, 1.0], jac=True, method="L-BFGS-B"), 2)
    return Row("fit 900,000 SW moves", ours, "SciPy L-BFGS with exact gradient", baseline, 2)
