"""The rule that turns errors on a ladder of n into a verdict on the rate log n/√n."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import bootstrap

TOLERATED_GROWTH = 0.05  # an error that does not shrink at all has exponent 0.4 or more
LEAST_SIZES = 3  # two for the whole ladder's slope, and another to see it bend at the top
LEAST_SPAN = 100  # over which the claimed rate falls severalfold
LEAST_RUNS = 30  # the bootstrap of fewer skewed errors gives too short an interval
RESAMPLES = 2000  # so that 50 lie beyond each end of an interval
RESAMPLES_AT_ONCE = 100  # bounds the memory


class Verdict(NamedTuple):
    """Whether the rate holds (None: inconclusive), why, and the fits that it rests on."""

    holds: bool | None
    reason: str
    slope: float | None = None
    slope_interval: tuple[float, float] | None = None
    growth_interval: tuple[float, float] | None = None


def claimed_rate(n: NDArray | float) -> NDArray:
    return np.log(n) / np.sqrt(n)


def judge(sizes: NDArray, errors: NDArray, rng: np.random.Generator) -> Verdict:
    """Judge errors, by increasing size and by run, on the growth of mean error · √n/log n.

    The rate is rejected if the 95% bootstrap interval of the growth exponent lies above
    TOLERATED_GROWTH, on the whole ladder or between its two largest sizes: a small mismatch shows
    only at the top. Otherwise it holds if the whole ladder's interval lies below.
    """
    needs = f"a verdict needs {LEAST_SIZES} sizes that span a factor of {LEAST_SPAN}"
    if len(sizes) < 2:
        return Verdict(None, needs)
    n = sizes.astype(float)
    slope = float(_exponent(n, errors.mean(axis=1)))
    if errors.shape[1] < LEAST_RUNS:
        return Verdict(None, f"a verdict needs {LEAST_RUNS} runs at each size", slope)

    slopes, growth, top = _intervals(n, errors, rng)
    fits = slope, slopes, growth
    if len(n) < LEAST_SIZES or n[-1] < LEAST_SPAN * n[0]:
        return Verdict(None, needs, *fits)
    if growth[0] > TOLERATED_GROWTH:
        return Verdict(False, _describe(growth, "over the ladder"), *fits)
    if top[0] > TOLERATED_GROWTH:
        return Verdict(False, _describe(top, "between the two largest sizes"), *fits)
    if growth[1] < TOLERATED_GROWTH:
        return Verdict(True, _describe(growth, "over the ladder"), *fits)
    return Verdict(None, _describe(growth, "over the ladder") + "; add runs or sizes", *fits)


def _intervals(n: NDArray, errors: NDArray, rng: np.random.Generator) -> list[tuple[float, float]]:
    """Of the exponent of the mean error, of its growth, and of its growth at the top."""

    def exponents(*by_size: NDArray, axis: int) -> NDArray:
        means = np.array([runs.mean(axis) for runs in by_size])
        scaled = (means.T / claimed_rate(n)).T
        return np.array([_exponent(n, means), _exponent(n, scaled), _exponent(n[-2:], scaled[-2:])])

    sizes = {"n_resamples": RESAMPLES, "batch": RESAMPLES_AT_ONCE}
    low, high = bootstrap(
        errors, exponents, method="percentile", rng=rng, **sizes
    ).confidence_interval
    return list(zip(low.tolist(), high.tolist(), strict=True))


def _exponent(n: NDArray, values: NDArray) -> NDArray:
    return np.polyfit(np.log(n), np.log(values), 1)[0]


def _describe(growth: tuple[float, float], where: str) -> str:
    return (
        f"the mean error times √n/log n goes as n^g {where}, with g in "
        f"({growth[0]:.3f}, {growth[1]:.3f}) against the {TOLERATED_GROWTH} tolerated"
    )
