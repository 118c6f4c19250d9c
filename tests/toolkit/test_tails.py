"""The relative accuracy of the exit time's law, and laws at many starts or points."""

import math

import jax
import numpy as np
import pytest
from scipy import integrate, stats

from surrogate import (
    Diffusion,
    Gaussian,
    GaussianChain,
    LinearChain,
    LinearDiffusion,
    exit_time_distribution,
    law_at_time,
)
from tests.toolkit import oracles


def brownian(drift):
    return Diffusion(lambda x: drift, 1.0)


def test_small_densities_keep_their_digits():
    times = [0.002, 10, 20]
    law = exit_time_distribution(brownian(1), 0.5, (0, 1), times)
    exact = np.exp([oracles.log_wiener_density(t, 1, 0.5) for t in times])
    np.testing.assert_allclose(exact, [9.7e-25, 4.8e-24, 1.2e-47], rtol=0.02)
    np.testing.assert_allclose(law.left_density, exact, rtol=1e-9)
    np.testing.assert_allclose(law.right_density, exact * math.e, rtol=1e-9)
    late = exact[1:] * (1 + math.e) / (math.pi**2 / 2 + 0.5)
    np.testing.assert_allclose(law.undecided[1:], late, rtol=1e-9)
    assert law_at_time(brownian(1), 0.5, 20, 0.5, (0, 1)).undecided == pytest.approx(
        late[1], rel=1e-9, abs=0
    )


@pytest.mark.parametrize(("drift", "start"), [(1, 0.5), (-30, 0.7), (1, 1e-7), (300, 0.5)])
def test_logarithms_go_beyond_underflow(drift, start):
    times = np.geomspace(3e-4, 1e3, 15)
    law = exit_time_distribution(brownian(drift), start, (0, 1), times, log=True)
    for found, case in (law.left_density, (drift, start)), (law.right_density, (-drift, 1 - start)):
        exact = [oracles.log_wiener_density(t, *case) for t in times]
        np.testing.assert_allclose(found, exact, rtol=1e-13, atol=1e-8)


def test_both_tails_of_a_passage_to_one_end():
    times, exact = np.array([0.002, 1, 30, 300]), stats.invgauss(1)
    law = exit_time_distribution(brownian(1), 0.0, (-math.inf, 1), times, log=True)
    np.testing.assert_allclose(law.right_density, exact.logpdf(times), rtol=0, atol=1e-8)
    np.testing.assert_allclose(law.right, exact.logcdf(times), rtol=1e-8)
    np.testing.assert_allclose(law.undecided, exact.logsf(times), rtol=1e-8)
    assert np.all(law.left == -math.inf)


@pytest.mark.parametrize(("rate", "start", "time"), [(-1, 6.5, 5), (1, 6, 3)])
def test_a_slow_rest_behind_the_quick_exits(rate, start, time):
    """Few runs fall into the well, or climb the hill, and they are all that is left."""
    law = exit_time_distribution(LinearDiffusion(rate, 1.0), start, (-7, 7), time, log=True)
    exact = oracles.log_linear_exit_density(time, rate, start, 7)
    assert exact < -30  # beyond what an absolute accuracy could give
    assert law.right_density == pytest.approx(exact, abs=1e-8)


def test_runs_that_fall_into_a_bottomless_well_stay_undecided():
    z, window = Diffusion(lambda x: -20.0, 0.2), (-1, 0.01)
    law = exit_time_distribution(z, 0.0, window, [0.5, 30], reflecting="left")
    np.testing.assert_allclose(law.right, math.exp(-10), rtol=1e-8)
    np.testing.assert_allclose(law.undecided, -math.expm1(-10), rtol=1e-10)


def test_the_late_tail_from_a_gaussian():
    law = exit_time_distribution(brownian(0), Gaussian(0.3, 0.04), (0, 1), [20], log=True)
    share = integrate.quad(lambda x: stats.norm.pdf(x, 0.3, 0.2) * math.sin(math.pi * x), 0, 1)[0]
    exact = math.log(math.pi * share) - 10 * math.pi**2
    assert law.left_density == pytest.approx([exact], abs=1e-8)


def test_a_mirrored_gaussian_has_the_late_tail_of_its_points():
    z, window = Diffusion(lambda x: 3.0 * np.sign(x - 0.5), 0.3), (0, 1)
    x, w = np.polynomial.legendre.leggauss(60)
    x, w = np.r_[x + 1, x + 3] / 4, np.r_[w, w] / 4
    points = exit_time_distribution(z, x, window, 9, reflecting="left").right_density
    exact = w * (stats.norm.pdf(x, 0.6, 0.1) + stats.norm.pdf(x, -0.6, 0.1)) @ points
    law = exit_time_distribution(z, Gaussian(0.6, 0.01), window, 9, reflecting="left")
    assert law.right_density == pytest.approx(exact, rel=1e-8, abs=0)


def test_a_chain_of_independent_steps_has_a_geometric_tail():
    chain = GaussianChain(lambda x: 0.0, lambda x, t: np.where(t < 3, 4.0, 1.0), 0.5)
    steps, (early, late) = np.array([4, 50, 20_000]), stats.norm.sf([0.5, 1])
    law = exit_time_distribution(chain, 0.3, (-1, 1), steps, log=True)
    alive = 3 * math.log1p(-early) + (steps - 3) * math.log1p(-late)
    np.testing.assert_allclose(law.undecided, alive, rtol=1e-10)
    np.testing.assert_allclose(
        law.left_density, alive + math.log(late / 2 / (1 - late)), rtol=1e-10
    )
    plain = exit_time_distribution(chain, 0.3, (-1, 1), 1000).undecided
    assert plain == pytest.approx((1 - early) ** 3 * (1 - late) ** 997, rel=1e-9, abs=0)


def test_logarithms_past_their_limits_are_refused():
    with pytest.raises(ValueError, match="below 1e-275"):
        exit_time_distribution(LinearChain(0.5, 1.0), 0.0, (-2, 40), [1], log=True)
    with pytest.raises(ValueError, match="38 deviations"):
        exit_time_distribution(brownian(0), Gaussian(0.5, 1e-4), (0, 1), [4e-5], log=True)
    with pytest.raises(ValueError, match="least for an early time"):
        exit_time_distribution(brownian(0), 0.5, (0, 1), [1e-9], log=True)


@pytest.mark.parametrize("log", [False, True])
def test_many_starts_are_as_accurate_as_one(log):
    starts, times = np.random.default_rng(1).uniform(-0.05, 1, 2000), [1e-4, 0.01, 0.5, 30]
    law = exit_time_distribution(brownian(2), starts, (0, 1), times, log=log)
    some = np.flatnonzero(starts > 0)[::40]
    exact = np.array([[oracles.log_wiener_density(t, 2, x) for t in times] for x in starts[some]])
    found = law.left_density[some]
    if log:
        np.testing.assert_allclose(found, exact, rtol=0, atol=1e-8)
    else:
        np.testing.assert_allclose(found, np.exp(exact), rtol=1e-8, atol=1e-300)
    assert np.all(law.left[starts <= 0] == (0 if log else 1))


@pytest.mark.parametrize(
    ("process", "mean", "variance"),
    [(brownian(0.5), 2.3, 4), (LinearChain(0.5, 1.0), 0.3 / 16, 85 / 64)],
)
def test_the_law_at_very_many_points(process, mean, variance):
    y, exact = np.random.default_rng(1).normal(0, 30, 100_000), stats.norm(mean, variance**0.5)
    law = law_at_time(process, 0.3, 4, y)
    np.testing.assert_allclose(law.density, exact.pdf(y), rtol=0, atol=1e-10)
    np.testing.assert_allclose(law.cumulative, exact.cdf(y), rtol=0, atol=1e-10)


@pytest.mark.slow
def test_a_log_likelihood_has_its_gradient_in_both_tails(x64):
    times = np.array([0.01, 0.3, 20])

    def likelihood(drift):
        law = exit_time_distribution(brownian(drift), 0.5, (0, 1), times, log=True)
        return law.left_density.sum()

    assert jax.grad(likelihood)(1.0) == pytest.approx(-(0.5 + times).sum(), rel=1e-8)


@pytest.mark.parametrize(("drift", "log"), [(2, False), (2, True), (-40, False)])
def test_many_times_are_as_accurate_as_one(drift, log):
    """In any order, from 0 and through the underflow of both tails."""
    times = np.r_[0, 10 ** np.random.default_rng(1).uniform(-4.5, 2.5, 5000)]
    law = exit_time_distribution(brownian(drift), 0.4, (0, 1), times, log=log)
    exact = np.array([oracles.log_wiener_density(t, drift, 0.4) for t in times[1::25]])
    if log:
        np.testing.assert_allclose(law.left_density[1::25], exact, rtol=0, atol=1e-8)
    else:
        np.testing.assert_allclose(law.left_density[1::25], np.exp(exact), rtol=1e-8, atol=1e-300)
    assert law.left_density[0] == (-math.inf if log else 0)


@pytest.mark.parametrize("late", [3, 30, 3000])
@pytest.mark.parametrize("drift", [-300, -40, 40])
def test_a_time_beyond_underflow_leaves_the_others_alone(drift, late):
    times = [0.1 / abs(drift), 0.4 / abs(drift), late]
    law = exit_time_distribution(brownian(drift), 0.4, (0, 1), times)
    exact = np.exp([oracles.log_wiener_density(t, drift, 0.4) for t in times])
    np.testing.assert_allclose(law.left_density, exact, rtol=1e-8)
    assert law.left[-1] + law.right[-1] == pytest.approx(1, abs=1e-10)
