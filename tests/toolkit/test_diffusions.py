"""Exit probabilities and moments of diffusions, against closed forms."""

import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

import surrogate
from surrogate import Diffusion, Gaussian, exit_probability, exit_time_variance, mean_exit_time
from tests.toolkit import oracles

INF = math.inf
SADDLE = Diffusion(lambda x: 0.5 * x, 0.7)


def close(value, rel=1e-10):
    return pytest.approx(value, rel=rel, abs=0)


def brownian(drift, sigma=1.0):
    return Diffusion(lambda x, drift: drift, sigma, args=(drift,))


def wright_fisher(selection=0.0, up=0.0, down=0.0):
    return Diffusion(
        lambda x: selection * x * (1 - x) + (up * (1 - x) - down * x) / 2,
        lambda x: np.sqrt(x * (1 - x)),
    )


@pytest.mark.parametrize("drift", [1e-3, 0.8, -3.0, 40.0, -110.0])
def test_brownian_motion_with_drift(drift):
    arguments = brownian(drift, 0.9), 0.3, (-1, 2)
    mean, variance = oracles.brownian_moments(drift, 0.9, 0.3, -1, 2)
    right = oracles.brownian_probability(drift, 0.9, 0.3, -1, 2)
    left = oracles.brownian_probability(-drift, 0.9, -0.3, -2, 1)
    assert exit_probability(*arguments) == close(float(right))
    assert exit_probability(*arguments, side="left") == close(float(left))
    assert mean_exit_time(*arguments) == close(mean)
    assert exit_time_variance(*arguments) == close(variance)


@pytest.mark.parametrize(
    ("rate", "start", "window"),
    [
        (0.5, 0.3, (-2, 2)),
        (-0.5, 0.3, (-2, 3)),
        (0.5, -21.0, (-22, 23)),  # the probability is 1e-197
        (-0.5, 1.0, (-21.5, 21.6)),  # the time is 1e203
        (-0.5, 1.0, (-2, 21.5)),
    ],
)
def test_ornstein_uhlenbeck_of_both_signs(rate, start, window):
    probability, mean = oracles.linear_exits(rate, 0.7, start, *window)
    for process in Diffusion(lambda x: rate * x, 0.7), surrogate.LinearDiffusion(rate, 0.7):
        assert exit_probability(process, start, window) == close(probability)
        assert mean_exit_time(process, start, window) == close(mean)


def test_variance_agrees_with_the_moment_equation():
    def equations(x, y):  # the mean, the variance, and their slopes
        return [y[1], -(1 + 0.5 * x * y[1]) / 0.245, y[3], -2 * y[1] ** 2 - x * y[3] / 0.49]

    def ends(a, b):
        return [a[0], b[0], a[2], b[2]]

    found = integrate.solve_bvp(
        equations, ends, np.linspace(-2, 2), np.zeros((4, 50)), tol=1e-8, max_nodes=1e4
    )
    assert exit_time_variance(SADDLE, 0.3, (-2, 2)) == close(found.sol(0.3)[2], 1e-9)


@pytest.mark.parametrize("drift", [0.1, 1.0, -2.0])
def test_geometric_brownian_motion(drift):
    process = Diffusion(lambda x: drift * x, lambda x: 0.8 * x)
    logs = drift - 0.32, 0.8, 0.0, math.log(1e-3), math.log(50)
    arguments = process, 1.0, (1e-3, 50)
    assert exit_probability(*arguments) == close(float(oracles.brownian_probability(*logs)))
    moments = mean_exit_time(*arguments), exit_time_variance(*arguments)
    assert moments == close(oracles.brownian_moments(*logs))


@pytest.mark.parametrize("x", [1e-200, 1e-12, 1e-6, 0.4, 1 - 1e-6])
def test_wright_fisher_near_its_ends(x):
    time = -2 * (x * math.log(x) + (1 - x) * math.log1p(-x))
    if x > 1e-100:
        assert mean_exit_time(wright_fisher(), x, (0, 1)) == close(time)
    assert exit_probability(wright_fisher(5), x, (0, 1)) == close(
        math.expm1(-10 * x) / math.expm1(-10)
    )


@pytest.mark.parametrize(("up", "down"), [(0.3, 0.3), (0.9, 0.5), (0, 0.9)])
def test_wright_fisher_with_mutation(up, down):
    """At (0.3, 0.3), the errors of merely finer meshes at the two ends cancel each other."""
    found = exit_probability(wright_fisher(0, up, down), 0.3, (0, 1))
    assert found == close(special.betainc(1 - up, 1 - down, 0.3))


def test_an_end_that_cannot_be_reached():
    assert exit_probability(wright_fisher(0, 0, 1), 0.3, (0, 1)) == 0
    growing = Diffusion(lambda x: x, lambda x: x)
    assert mean_exit_time(growing, 1.0, (0, 2)) == close(2 * math.log(2))


def test_reflecting_ends():
    x = np.array([0.0, 0.4, 1.0])
    assert mean_exit_time(brownian(0), x, (0, 1), reflecting="left") == close(1 - x**2)
    assert mean_exit_time(brownian(0), -x, (-1, 0), reflecting="right") == close(1 - x**2)
    assert exit_time_variance(brownian(0), x, (0, 1), reflecting="left") == close(
        2 / 3 * (1 - x**4)
    )
    assert exit_probability(brownian(-9), x, (0, 1), reflecting="left") == close([1, 1, 1])
    assert exit_probability(brownian(9), 0.4, (0, 1), reflecting="right", log=True) == -INF
    bessel = Diffusion(lambda x: 1 / x, 1.0)
    assert mean_exit_time(bessel, x, (0, 1), reflecting="left") == close((1 - x**2) / 3)


def test_infinite_ends():
    assert exit_probability(brownian(1.5), 0.0, (-2, INF), side="left") == close(math.exp(-6))
    assert mean_exit_time(brownian(1.5), 0.0, (-INF, 2)) == close(2 / 1.5)
    assert exit_time_variance(brownian(1.5), 0.0, (-INF, 2)) == close(2 / 1.5**3)
    assert exit_probability(SADDLE, 0.3, (-INF, INF)) == close(stats.norm.cdf(0.3 / 0.7))


@pytest.mark.parametrize("delta", [-3.0, 0.0, 2.0])
def test_passage_from_infinity_to_infinity(delta):
    ai, _, bi, _ = special.airy(2 ** (2 / 3) * delta)
    found = mean_exit_time(Diffusion(lambda x: delta - x**2, 1.0), INF, (-INF, INF))
    assert found == close(2 ** (1 / 3) * math.pi**2 * (ai**2 + bi**2))


def test_logarithms_keep_their_digits_at_both_extremes():
    assert exit_probability(brownian(1e9), 0.0, (-1, 1), side="left", log=True) == close(-2e9)
    assert exit_probability(brownian(100), 0.0, (-1, 1), log=True) == close(-math.exp(-200))
    assert mean_exit_time(brownian(1e9), 0.0, (-1, 1)) == close(1e-9)


@pytest.mark.parametrize("jump", [0.123, 0.2501])
def test_drift_with_a_jump(jump):
    """The second jump lies between a first panel's edge and its outermost node."""
    found = exit_probability(Diffusion(lambda x: 3.0 * (x > jump), 1.0), -0.5, (-1, 1))
    assert found == close(0.5 / (1 + jump - math.expm1(-6 * (1 - jump)) / 6))


def test_gaussian_starts():
    means = np.array([-3.0, 0.5])
    found = exit_probability(SADDLE, Gaussian(means, 0.6), (-2, 2))
    for mean, value in zip(means, found, strict=True):
        law = stats.norm(mean, math.sqrt(0.6))
        x, w = np.polynomial.legendre.leggauss(80)
        inside = (special.erf(2 * x / 0.7 / 2**0.5) / special.erf(2 / 0.7 / 2**0.5) + 1) / 2
        assert value == close(law.sf(2) + 2 * w @ (inside * law.pdf(2 * x)))
    deep = exit_probability(SADDLE, Gaussian(-30.0, 0.51), (-60, 60))
    assert deep == close(float(mp.ncdf(-30)))
    assert mean_exit_time(SADDLE, Gaussian(0.3, 1e-30), (-2, 2)) == close(3.0308698290024)


def test_gaussian_start_sees_a_thin_boundary_layer():
    found = exit_probability(brownian(1e6), Gaussian(0.0, 1.0), (0, 50), side="left")
    assert found - 0.5 == close(special.erfcx(2e6 / 2**0.5) / 2, 1e-6)


def test_starts_outside_have_left_at_time_zero():
    starts = [[-5, -2], [2, 7]]
    assert exit_probability(SADDLE, starts, (-2, 2)).tolist() == [[0, 0], [1, 1]]
    assert not mean_exit_time(SADDLE, starts, (-2, 2)).any()
    assert not exit_time_variance(SADDLE, starts, (-2, 2)).any()


@pytest.mark.parametrize("tolerance", [1e-2, 1e-6, 1e-12])
def test_resolution_follows_the_tolerance(tolerance):
    wavy = Diffusion(lambda x: 10 * np.sin(40 * x), 1.0)
    x, w = np.polynomial.legendre.leggauss(600)
    below, above = (h * w @ np.exp(np.cos(40 * (c + h * x)) / 2) for c, h in [(-0.5, 0.5), (1, 1)])
    found = exit_probability(wavy, 0.0, (-1, 2), tolerance=tolerance)
    assert found == close(below / (below + above), tolerance)


cubics = st.tuples(*[st.floats(-6, 6)] * 4)


@given(cubics, st.floats(0.4, 3), st.floats(-0.9, 0.9))
def test_strong_markov_property_and_mirror_symmetry(coefficients, sigma, x):
    process = Diffusion(lambda y: np.polyval(coefficients, y), lambda y: sigma * (1.5 + np.sin(y)))
    mirror = Diffusion(lambda y: -process.drift(-y), lambda y: process.volatility(-y))
    p, time = exit_probability(process, x, (-1, 1)), mean_exit_time(process, x, (-1, 1))
    assert exit_probability(mirror, -x, (-1, 1), side="left") == close(p)
    far, on = mean_exit_time(process, [x, 1.0], (-1, 1.5))
    assert far == close(time + p * on)
    assert exit_probability(process, x, (-1, 1.5)) == close(
        p * exit_probability(process, 1.0, (-1, 1.5))
    )
