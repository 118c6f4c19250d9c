import math

import mpmath
import numba
import numpy as np
import pytest
from scipy import stats

from calibration.random_graphs import streams, variates
from tests.chains.statistics import LEVEL, REJECTED, fit, fit_to

DRAWS = 300_000


@numba.njit
def draws(n, parameter, size, stream):
    """Binomials, or Poisson variates for n < 0."""
    out = np.empty(size, np.int64)
    for i in range(size):
        if n < 0:
            out[i] = variates.poisson(parameter, stream)
        else:
            out[i] = variates.binomial(n, parameter, stream)
    return out


@pytest.fixture
def stream():
    return streams.new_stream(np.random.default_rng(1))


def fit_in_bins(samples, law):
    edges = np.unique(np.floor(law.mean() + law.std() * np.linspace(-5, 5, 101)))
    observed = np.bincount(np.searchsorted(edges, samples), minlength=len(edges) + 1)
    return fit(observed, np.diff(law.cdf(edges), prepend=0, append=1))


@pytest.mark.parametrize(
    "mean", [1e-3, 0.7, 3, 10, 12.5, 14, 15.99, 16, 16.5, 23.9, 100, 1e3, 1e5, 1e8, 1e10, 1e12]
)
def test_poisson(mean, stream):
    samples = draws(-1, float(mean), DRAWS, stream)
    assert fit_in_bins(samples, stats.poisson(mean)) > LEVEL
    assert fit_in_bins(samples, stats.poisson(mean + 0.03 * math.sqrt(mean))) < REJECTED


@pytest.mark.parametrize(
    ("n", "p"),
    [
        *((n, p) for n in (1, 7, 40, 41, 60, 1000, 10**6, 10**12) for p in (1 / 3, 0.5, 0.93)),
        *((n, mean / n) for n in (100, 10**6, 10**12) for mean in (0.01, 1.4, 15.9, 16.1, 40)),
        (10**12, 1 - 3e-12),
        (10**12, 1e-6),
    ],
)
def test_binomial(n, p, stream):
    samples = draws(n, p, DRAWS, stream)
    if p > 0.5:
        samples, p = n - samples, 1 - p
    assert fit_in_bins(samples, stats.binom(n, p)) > LEVEL
    assert fit_in_bins(samples, stats.binom(n, p + 0.04 * math.sqrt(p * (1 - p) / n))) < REJECTED


@pytest.mark.parametrize(("n", "parameter"), [(-1, 1e12), (10**12, 0.4)])
def test_the_last_digits_of_huge_variates_are_uniform(n, parameter, stream):
    assert fit(np.bincount(draws(n, parameter, DRAWS, stream) % 210), np.full(210, 1 / 210)) > LEVEL


def test_poisson_zeros_at_mean_ten(stream):
    """numba's own sampler gives twice too many."""
    zeros, expected = np.sum(draws(-1, 10.0, 4 * 10**6, stream) == 0), 4e6 * math.exp(-10)
    assert abs(zeros - expected) < 4 * math.sqrt(expected) < expected / 2


@pytest.mark.parametrize("n", [0, 5, 100, 10**12])
def test_certain_binomials(n, stream):
    assert set(draws(n, 0.0, 100, stream)) == {0}
    assert set(draws(n, 1.0, 100, stream)) == {n}


@pytest.mark.parametrize("mean", [0.3, 20.5, 1e4, 1e12])
def test_log_poisson_keeps_its_digits(mean):
    for k in {0, 1, 31, 32, int(mean), int(mean + 3 * math.sqrt(mean))}:
        with mpmath.workdps(40):
            exact = float(k * mpmath.log(mean) - mean - mpmath.loggamma(k + 1))
        if exact > -700:
            assert variates.log_poisson(k, mean) == pytest.approx(exact, abs=2e-9)


@pytest.mark.parametrize("change", [6, -6])
def test_multinomial(change, stream):
    weights, samples = np.array([2.0, 0.0, 5.0, 3.0, 0.0]), np.zeros((20_000, 5), np.int64)
    for counts in samples:
        variates.add_multinomial(counts, weights, change, stream)
    cells = [(a, 0, b, 6 - a - b, 0) for a in range(7) for b in range(7 - a)]
    law = dict(zip(cells, stats.multinomial(6, weights / 10).pmf(cells), strict=True))
    assert fit_to(map(tuple, (samples * np.sign(change)).tolist()), law) > LEVEL


def test_a_stream_gives_the_bits_of_numpys_sfc64():
    generator = np.random.SFC64(5)
    stream = generator.state["state"]["state"].copy()
    assert [streams.word(stream) for _ in range(100)] == generator.random_raw(100).tolist()


def test_exponential(stream):
    @numba.njit
    def exponentials(stream):
        return np.array([streams.exponential(stream) for _ in range(2 * 10**6)])

    observed = np.bincount(np.minimum(20 * exponentials(stream), 240).astype(int), minlength=241)
    right, wrong = (-np.diff(np.exp(-np.arange(241) / scale), append=0) for scale in (20, 20.25))
    assert fit(observed, right) > LEVEL
    assert fit(observed, wrong) < REJECTED
