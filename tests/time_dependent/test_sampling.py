"""Samples of processes and windows that depend on time, against the solved laws."""

import numpy as np
import pytest
from scipy import stats

import surrogate
from surrogate import Diffusion, Gaussian, GaussianChain, sample_exits

MEETING = (lambda t: t / 2 - 1, lambda t: 1 - t / 2)


def test_exit_times_between_ends_that_meet():
    process = Diffusion(lambda x, t: t - x, lambda x, t: 0.7 + 0.2 * t, time_dependent=True)

    def p_value(window):
        times = sample_exits(process, 0.1, window, runs=10_000, dt=0.004, rng=1).exit_time

        def cdf(t):
            return (
                1
                - surrogate.exit_time_distribution(
                    process, 0.1, MEETING, t, tolerance=1e-5
                ).undecided
            )

        return stats.kstest(times, cdf).pvalue

    assert p_value(MEETING) > 1e-3
    assert p_value((lambda t: 0.45 * t - 1, lambda t: 1 - 0.45 * t)) < 1e-6


def test_straight_ends_need_no_short_steps():
    process, window = Diffusion(lambda x: 0.0, 1.0), (-np.inf, lambda t: 1 - t)
    exits = sample_exits(process, 0.0, window, runs=20_000, dt=0.5, rng=2)
    assert stats.kstest(exits.exit_time, stats.invgauss(1).cdf).pvalue > 1e-3
    assert stats.kstest(np.ceil(2 * exits.exit_time) / 2, stats.invgauss(1).cdf).pvalue < 1e-6
    np.testing.assert_allclose(exits.positions, 1 - exits.exit_time, atol=1e-12)


@pytest.mark.parametrize("start", [0.1, Gaussian(0.1, 0.3)])
def test_a_chain_that_rests_between_ends_that_meet(start):
    chain = GaussianChain(lambda x, t: x + 0.05 * t, 0.05, 0.5, time_dependent=True)
    window, times = (lambda t: t / 8 - 1, lambda t: 1 - t / 4), np.arange(7)
    exits = sample_exits(chain, start, window, runs=50_000, rng=3)

    def p_value(process):
        law = surrogate.exit_time_distribution(process, start, window, times)
        expected = 50_000 * np.append(law.left_density, law.right_density)
        counts = np.bincount((exits.exit_time + 7 * (exits.side == 1)).astype(int), minlength=14)
        common = expected > 5
        counts, expected = counts[common], expected[common]
        return stats.chi2.sf(((counts - expected) ** 2 / expected).sum(), common.sum() - 1)

    assert p_value(chain) > 1e-3
    late = GaussianChain(lambda x, t: x + 0.05 * (t + 1), 0.05, 0.5, time_dependent=True)
    assert p_value(late) < 1e-6
