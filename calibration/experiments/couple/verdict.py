"""The rule that turns errors on a ladder of n into a verdict on the rate log n/√n."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

TOLERATED_GROWTH = 0.05  # an error that does not shrink at all has exponent 0.4 or more
LEAST_SIZES, LEAST_SPAN, LEAST_RUNS = 3, 100, 30
RESAMPLES, BLOCK = 2000, 100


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

    means = np.array([_resampled_means(runs, rng) for runs in errors])
    scaled = means / claimed_rate(n)[:, None]
    growth, top = _interval(_exponent(n, scaled)), _interval(_exponent(n[-2:], scaled[-2:]))
    fits = slope, _interval(_exponent(n, means)), growth
    if len(n) < LEAST_SIZES or n[-1] < LEAST_SPAN * n[0]:
        return Verdict(None, needs, *fits)
    if growth[0] > TOLERATED_GROWTH:
        return Verdict(False, _describe(growth, "over the ladder"), *fits)
    if top[0] > TOLERATED_GROWTH:
        return Verdict(False, _describe(top, "between the two largest sizes"), *fits)
    if growth[1] < TOLERATED_GROWTH:
        return Verdict(True, _describe(growth, "over the ladder"), *fits)
    return Verdict(None, _describe(growth, "over the ladder") + "; add runs or sizes", *fits)


def _resampled_means(errors: NDArray, rng: np.random.Generator) -> NDArray:
    blocks = (rng.choice(errors, (BLOCK, len(errors))) for _ in range(RESAMPLES // BLOCK))
    return np.concatenate([block.mean(axis=1) for block in blocks])


def _exponent(n: NDArray, values: NDArray) -> NDArray:
    return np.polyfit(np.log(n), np.log(values), 1)[0]


def _interval(resampled: NDArray) -> tuple[float, float]:
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    return low, high


def _describe(growth: tuple[float, float], where: str) -> str:
    return (
        f"the mean error times √n/log n goes as n^g {where}, with g in "
        f"({growth[0]:.3f}, {growth[1]:.3f}) against the {TOLERATED_GROWTH} tolerated"
    )
