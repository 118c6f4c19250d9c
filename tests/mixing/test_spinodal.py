import math

import numpy as np
import pytest
from scipy import stats

import calibration
import surrogate
from surrogate.landscape.drifts import sw_variance


@pytest.mark.parametrize("q", [3, 5, 100])
def test_coefficients_are_the_derivatives_of_the_drifts(q):
    beta, h = surrogate.thresholds(q).beta_u, 1e-4
    for dynamics, drift in [("sw", surrogate.sw_map), ("glauber", surrogate.glauber_drift)]:
        neck = surrogate.bottleneck(q, dynamics)
        around = h * np.array([-1, 0, 1])
        second = drift(neck.point + around, q, beta) @ [1, -2, 1] / h**2
        first = drift(neck.point, q, beta + around) @ [-1, 0, 1] / (2 * h)
        assert (-second / 2, first) == pytest.approx((neck.curvature, neck.tilt), rel=1e-6)


def test_constant_has_its_closed_form_and_reference_value():
    neck = surrogate.bottleneck(3)
    closed = math.gamma(1 / 3) ** 2 * (1.5 * neck.variance * neck.curvature**2) ** (-1 / 3)
    assert neck.time_constant == pytest.approx(closed, rel=1e-12)
    assert neck.time_constant == pytest.approx(12.1332463002846, rel=1e-10)


@pytest.mark.parametrize("offset", [-8, 0, 5])
def test_general_solver_gives_the_scaling_window(offset):
    neck = surrogate.bottleneck(3, beta_offset=offset)
    mean = surrogate.mean_exit_time(neck.process, math.inf, (-math.inf, math.inf))
    assert neck.duration * mean == pytest.approx(neck.time_constant, rel=1e-8)


def test_passage_law_has_the_right_mean():
    neck, times = surrogate.bottleneck(3), np.linspace(0, 15_000, 1501)
    distribution, density = neck.passage_law(times, 1e6)
    assert np.trapezoid(1 - distribution, times) == pytest.approx(1213.32463, rel=1e-4)
    assert np.trapezoid(density, times) == pytest.approx(1, rel=1e-4)


def test_potential_falls_by_one_a_step_in_the_window():
    """Lemmas 48 and 51 of [GŠV], under the full map F and its Gaussian noise."""
    n, neck, beta = 1e9, surrogate.bottleneck(3), surrogate.thresholds(3).beta_u
    shares = neck.point + np.array([-0.01, -2e-3, 0, 2e-3, 0.01])
    nodes, weights = np.polynomial.hermite_e.hermegauss(5)
    noise = np.sqrt(sw_variance(shares, 3, beta) / n)
    after = surrogate.sw_map(shares, 3, beta) + np.outer(nodes, noise)
    values = neck.potential(np.vstack([after, shares, np.linspace(1 / 3, 1, 5)]), n)
    np.testing.assert_allclose(weights @ values[:5] / weights.sum() - values[5], -1, atol=0.03)
    assert values[6, 0] == 0
    assert np.all(np.diff(values[6]) > 0)
    assert values[6, -1] == pytest.approx(neck.time_constant * 1000, rel=0.01)


@pytest.mark.slow
def test_true_passage_times_have_the_surrogate_law():
    n = 1e7
    times = calibration.mixing("sw", q=3, n=n, beta="u", runs=400, rng=1).times

    def p_value(offset):
        neck = surrogate.bottleneck(3, beta_offset=offset)
        return stats.kstest(times, lambda t: neck.passage_law(t, n)[0]).pvalue

    assert p_value(0) > 1e-3
    assert p_value(1) < 1e-3
