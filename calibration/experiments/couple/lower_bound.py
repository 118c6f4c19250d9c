"""What the two marginal laws alone say about every coupling.

If f is 1-Lipschitz in the sup norm and its values span at most R, every coupling has
|E f(L) − E f(Z)| ≤ E sup|L − Z| and |E f(L) − E f(Z)| ≤ ε + R·P(sup|L − Z| > ε). The left side
depends on the marginals only, so any pairs may estimate it, and coupled pairs do so far better.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

CONFIDENCE = 0.99
MOST_TIMES = 20  # at which test functions are tried; more would only add noise to the choice
FEWEST_PAIRS = 10  # in each half, for Student's interval to be trusted
SPAN = 4  # of a test function, in standard deviations of the chain: few runs are clipped


class LowerBound(NamedTuple):
    """Every coupling has at least this mean sup error, at 99% confidence."""

    mean_error: float = 0.0
    span: float = np.inf  # R, of the test function that gave it

    def exceedance(self, threshold: float) -> float:
        """Every coupling exceeds the threshold with at least this probability."""
        return max(0.0, self.mean_error - threshold) / self.span


def bound_every_coupling(
    chain: NDArray, surrogate: NDArray, window: tuple[float, float] = (-np.inf, np.inf)
) -> LowerBound:
    """Choose a test function on half of the pairs of paths, and measure it on the other half."""
    half = len(chain) // 2
    if half < FEWEST_PAIRS:
        return LowerBound()
    times = np.unique(np.linspace(0, chain.shape[1] - 1, MOST_TIMES).round().astype(int))
    centre, span = np.median(chain[:half, times], axis=0), SPAN * chain[:half, times].std(axis=0)
    ours, theirs = (_tests(paths, times, centre, span, window) for paths in (chain, surrogate))
    gaps = np.hstack([ours - theirs, theirs - ours])
    best = np.argmax(_least_mean(gaps[:half]))
    least = float(_least_mean(gaps[half:, best]))
    return LowerBound(least, float(span[best % len(times)])) if least > 0 else LowerBound()


def _tests(
    paths: NDArray, times: NDArray, centre: NDArray, span: NDArray, window: tuple[float, float]
) -> NDArray:
    """At each time, in [0, span]: the position, the spread, the last move and the longest yet."""
    x = paths[:, times]
    moves = abs(np.diff(x, prepend=x[:, :1])) / 2
    values = [x - centre + span / 2, abs(x - centre), moves, np.maximum.accumulate(moves, axis=1)]
    # A function that vanishes once its path has left the window ignores all that follows an exit.
    margin = np.minimum(paths - window[0], window[1] - paths)
    cap = np.minimum(span, np.minimum.accumulate(margin, axis=1)[:, times])
    return np.hstack([np.minimum(value, cap).clip(0) for value in values])


def _least_mean(samples: NDArray) -> NDArray:
    """The lower end of Student's one-sided interval for the mean of each column."""
    return samples.mean(axis=0) - stats.t.ppf(CONFIDENCE, len(samples) - 1) * stats.sem(samples)
