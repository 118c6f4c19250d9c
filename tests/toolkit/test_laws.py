"""The law of the exit time, and the law at a time."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

import surrogate
from surrogate import Diffusion, Gaussian, LinearDiffusion, exit_time_distribution, law_at_time
from tests.toolkit import oracles

TIMES = np.geomspace(1e-3, 30, 60)
WELL = Diffusion(lambda x: x - x**3, 0.7)


@pytest.mark.parametrize(("drift", "start"), [(0.0, 0.3), (1.5, -0.95), (-6.0, 0.3)])
def test_density_is_the_wiener_first_passage_series(drift, start):
    law = exit_time_distribution(Diffusion(lambda x: drift, 0.8), start, (-1, 1.5), TIMES)
    left = oracles.wiener_density(TIMES, drift, 0.8, start, -1, 1.5)
    right = oracles.wiener_density(TIMES, -drift, 0.8, -start, -1.5, 1)
    for found, exact in (law.left_density, left), (law.right_density, right):
        # Each side to its own scale: against the drift −6, the right has probability 1e-10.
        assert abs(found - exact).max() < 1e-9 * exact.max()
        assert found.min() >= 0


@pytest.mark.parametrize("drift", [1.0, 100.0])
def test_sharp_passage_to_one_end_is_inverse_gaussian(drift):
    times, exact = np.linspace(0.5, 2, 30) / drift, stats.invgauss(1 / drift)
    law = exit_time_distribution(Diffusion(lambda x: drift, 1.0), 0.0, (-math.inf, 1), times)
    np.testing.assert_allclose(law.right, exact.cdf(times), rtol=0, atol=1e-10)
    np.testing.assert_allclose(law.right_density, exact.pdf(times), rtol=0, atol=1e-9)


def test_escape_from_a_deep_well_is_exponential():
    arguments = LinearDiffusion(-1.0, 1.0), 0.0, (-21, 21)
    mean, multiples = oracles.linear_exits(-1, 1, 0, -21, 21)[1], np.array([0.1, 1, 5])
    assert mean > 1e190
    law = exit_time_distribution(*arguments, mean * multiples)
    np.testing.assert_allclose(law.undecided, np.exp(-multiples), rtol=0, atol=1e-10)


@pytest.mark.parametrize("start", [0.2, Gaussian(0.2, 0.5)])
def test_law_has_the_solved_probability_and_mean(start):
    nodes, weights = np.polynomial.legendre.leggauss(200)
    roots = 7 * (nodes + 1)
    law = exit_time_distribution(WELL, start, (-1.2, 1.1), roots**2)
    mean = 7 * weights @ (2 * roots * law.undecided)
    assert mean == pytest.approx(surrogate.mean_exit_time(WELL, start, (-1.2, 1.1)), rel=1e-8)
    assert law.right[-1] == pytest.approx(surrogate.exit_probability(WELL, start, (-1.2, 1.1)))


def test_rounding_does_not_pass_for_an_early_density():
    assert exit_time_distribution(WELL, 0.3, (-2, 2), 1e-30).right_density == 0


def test_shapes_order_and_time_zero(ax):
    times = np.array([[3.0, 0.0], [0.01, 3.0]])
    law = exit_time_distribution(WELL, [-3.0, 0.0, 0.5], (-1, 1), times)
    assert law.left.shape == (3, 2, 2)
    assert np.all(law.left[0] == 1)
    assert law.undecided[1:, 0, 1].tolist() == [1, 1]
    assert law.right[2, 0, 0] == law.right[2, 1, 1] > law.right[1, 0, 0] > 0.1
    assert len(exit_time_distribution(WELL, 0.0, (-1, 1), [1, 2]).plot(ax).lines) == 2


@pytest.mark.parametrize("rate", [-1.0, 0.5])
@pytest.mark.parametrize("start", [0.5, Gaussian(0.5, 0.3)])
def test_free_linear_diffusion_stays_gaussian(rate, start):
    y, growth = np.array([-2.0, 0.5, 1.0, 4.0]), math.exp(2 * rate)
    variance = getattr(start, "variance", 0) * growth**2 + 0.49 * (growth**2 - 1) / (2 * rate)
    exact = stats.norm(0.5 * growth, math.sqrt(variance))
    law = law_at_time(Diffusion(lambda x: rate * x, 0.7), start, 2.0, y)
    np.testing.assert_allclose(law.density, exact.pdf(y), rtol=0, atol=1e-10)
    np.testing.assert_allclose(law.cumulative, exact.cdf(y), rtol=0, atol=1e-10)


@pytest.mark.parametrize(("reflecting", "sign"), [(None, -1), ("left", 1)])
def test_brownian_motion_at_a_wall_is_its_images(reflecting, sign):
    y, free = np.array([-1.0, 0.0, 0.5, 2.0]), stats.norm([[1], [-1]], math.sqrt(3))
    brownian = Diffusion(lambda x: 0.0, 1.0)
    law = law_at_time(brownian, 1.0, 3.0, y, (0, math.inf), reflecting=reflecting)
    np.testing.assert_allclose(law.density, [1, sign] @ free.pdf(y) * (y >= 0), atol=1e-10)
    cumulative = [1, sign] @ (free.cdf(y) - free.cdf(0)) * (y >= 0)
    np.testing.assert_allclose(law.cumulative, cumulative, atol=1e-10)
    assert law.left == pytest.approx((1 - sign) * stats.norm.sf(3**-0.5), abs=1e-10)


def test_wright_fisher_settles_to_its_beta_law():
    process = Diffusion(lambda x: (1 - x) / 4 - x, lambda x: np.sqrt(x * (1 - x)))
    law = law_at_time(process, 0.3, 100.0, [0.01, 0.5], (0, 1), reflecting="left")
    np.testing.assert_allclose(law.cumulative, stats.beta(0.5, 2).cdf([0.01, 0.5]), atol=1e-10)


@pytest.mark.parametrize("start", [1.0, Gaussian(1.0, 0.5)])
def test_lazy_chain_is_a_binomial_mixture(start):
    y, moves = np.array([-1.0, 0.9, 1.1, 6.0]), np.arange(6)[:, None]
    variance = getattr(start, "variance", 0) * 1.44**moves + 2 * (1.44**moves - 1) / 0.44
    parts, weights = (
        stats.norm(1.2**moves, np.sqrt(variance + 1e-30)),
        stats.binom(5, 0.3).pmf(range(6)),
    )
    law = law_at_time(surrogate.LinearChain(1.2, 2.0, move_probability=0.3), start, [0, 5], y)
    np.testing.assert_allclose(
        law.cumulative, [parts.cdf(y)[0], weights @ parts.cdf(y)], atol=1e-10
    )
    np.testing.assert_allclose(law.density[1], weights @ parts.pdf(y), atol=1e-10)


@pytest.mark.parametrize("process", [WELL, surrogate.swendsen_wang(3)])
def test_density_in_a_window_holds_the_undecided_mass(process):
    y = np.linspace(-1 + 1e-9, 2 - 1e-9, 129)
    law = law_at_time(process, 0.5, 2, np.r_[y, 3.0], (-1, 2))
    assert 0.1 < law.undecided < 0.99
    assert integrate.romb(law.density[:-1], y[1] - y[0]) == pytest.approx(law.undecided, abs=1e-8)
    assert law.cumulative[-2:] == pytest.approx(law.undecided, abs=1e-8)
