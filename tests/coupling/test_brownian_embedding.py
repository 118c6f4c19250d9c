import numpy as np
import pytest
from scipy import stats

from calibration.couplings.brownian_embedding import CELL, _split_cdf, bridged, brownian_motion


def test_split_is_binomial():
    lefts, rights = np.array([[0, 0], [0, 3], [3, 0], [4, 4], [9, 2], [499_000, 501_500]]).T.copy()
    exact = stats.binom.cdf([lefts - 1, lefts], lefts + rights, 0.5)
    np.testing.assert_allclose(_split_cdf(lefts, rights), exact, atol=1e-11)


def test_increments_are_independent_gaussians_also_past_a_stopping_time():
    rng = np.random.default_rng(1)
    rises = []
    for _ in range(3000):
        times = np.cumsum(rng.exponential(size=20))  # stopped at the 20th arrival
        arrivals = np.bincount((times / CELL).astype(int))
        rises.append(np.diff(brownian_motion(arrivals, times[-1], 3, rng))[:8] / np.sqrt(CELL))
    rises = np.array(rises)
    assert stats.kstest(rises.ravel(), "norm").pvalue > 0.001
    assert abs(np.cov(rises.T) - np.eye(8)).max() < 0.09
    standardised = (rng.poisson(CELL, rises.size) - CELL) / np.sqrt(CELL)
    assert stats.kstest(standardised, "norm").pvalue < 1e-6


@pytest.mark.parametrize("levels", [13, 18])
def test_motion_stays_within_log_t_of_the_poisson_process(levels):
    rng = np.random.default_rng(levels)
    arrivals, length = rng.poisson(CELL, 2**levels), CELL * 2**levels

    def distance(depth):
        motion = brownian_motion(arrivals, length - 1e-9, depth, rng)[1:]
        return abs(np.cumsum(arrivals - CELL) - motion).max()

    assert distance(levels) < np.log(length)
    assert distance(0) > np.log(length)  # scoring each cell alone lets the errors add up


def test_bridge_fills_in_a_brownian_motion():
    rng = np.random.default_rng(2)
    times = np.array([0, 1.0, 3.5, 8.0, 9.0, 20.0, 30.0, 41.0])  # the cells end at 24
    paths = np.zeros((4000, len(times)))
    for path in paths:
        motion = np.append(0, np.cumsum(rng.normal(0, np.sqrt(CELL), 3)))
        for i in range(1, len(times)):
            path[i] = bridged(motion, times[i - 1], path[i - 1], times[i], rng.normal())
    rises = np.diff(paths) / np.sqrt(np.diff(times))
    assert abs(np.cov(rises.T) - np.eye(7)).max() < 0.08
