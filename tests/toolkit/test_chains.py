"""Exits of Gaussian chains, and the built-in surrogates in finite windows."""

import math

import numpy as np
import pytest
from scipy import stats

import surrogate
from surrogate import Gaussian, GaussianChain, LinearChain, exit_probability, mean_exit_time
from tests.toolkit import oracles

MODELS = [surrogate.chayes_machta, surrogate.swendsen_wang, surrogate.glauber]


def mean(x):
    return 1.3 * x + 0.5 * np.sin(x) + 0.2


def variance(x, t):
    return 0.8 + 0.3 * np.cos(x) + 0.5 * (t % 2)  # it never settles


def test_general_chain_agrees_with_a_lattice():
    coarse, fine = (
        oracles.lattice_exits(mean, variance, 0.7, 0.1, -2, 3, n, 70) for n in (60, 120)
    )
    exact, steps = (4 * fine - coarse) / 3, np.arange(71)
    arguments = GaussianChain(mean, variance, 0.7), 0.1, (-2, 3)
    time = steps @ exact.sum(1)
    assert exit_probability(*arguments) == pytest.approx(exact[:, 1].sum(), rel=1e-6)
    assert mean_exit_time(*arguments) == pytest.approx(time, rel=1e-6)
    spread = (steps - time) ** 2 @ exact.sum(1)
    assert surrogate.exit_time_variance(*arguments) == pytest.approx(spread, rel=1e-6)
    law = surrogate.exit_time_distribution(*arguments, steps)
    np.testing.assert_allclose(np.c_[law.left_density, law.right_density], exact, atol=1e-7)
    np.testing.assert_allclose(law.undecided, 1 - exact.sum(1).cumsum(), atol=1e-6)

    late = GaussianChain(mean, lambda x, t: variance(x, t + 1), 0.7)
    assert mean_exit_time(late, 0.1, (-2, 3)) != pytest.approx(time, rel=1e-3)


@pytest.mark.parametrize("high", [1.0, 30.0])
def test_independent_steps_leave_at_a_geometric_time(high):
    """At 30 the mean is 1e197 steps, of which a plain linear solve keeps no digit."""
    chain, window = GaussianChain(lambda x: 0.0, 1.0, 0.25), (-high - 0.5, high)
    left, right = stats.norm.sf([high + 0.5, high])
    rate = 0.25 * (left + right)
    assert mean_exit_time(chain, 0.3, window) == pytest.approx(1 / rate, rel=1e-10)
    found = exit_probability(chain, 0.3, window, side="left")
    assert found == pytest.approx(left / (left + right), rel=1e-10, abs=0)
    if high == 1:
        spread = surrogate.exit_time_variance(chain, 0.3, window)
        assert spread == pytest.approx((1 - rate) / rate**2, rel=1e-10)


def test_variance_that_changes_late_is_not_missed():
    chain = GaussianChain(lambda x: 0.0, lambda x, t: np.where(t < 1000, 1.0, 9.0))
    early, late = 2 * stats.norm.sf([4, 4 / 3])
    alive = (1 - early) ** 1000
    assert mean_exit_time(chain, 0.0, (-4, 4)) == pytest.approx((1 - alive) / early + alive / late)


def test_reflection_is_the_absolute_value_of_a_symmetric_chain():
    chain = LinearChain(0.9, 1.0, move_probability=0.5)
    for start in 0.0, 1.0, Gaussian(0.5, 2.0):
        folded = mean_exit_time(chain, start, (0, 3), reflecting="left")
        assert folded == pytest.approx(mean_exit_time(chain, start, (-3, 3)), rel=1e-10)


def test_infinite_ends():
    chain = LinearChain(1.5, 1.0)
    found = exit_probability(chain, 1.0, (-math.inf, math.inf))
    assert found == pytest.approx(stats.norm.cdf(math.sqrt(1.25)), rel=1e-10)
    # Wald's identity, and the overshoot of renewal theory for steps that are never negative.
    walk = GaussianChain(lambda x: x + 1, 0.02)
    assert mean_exit_time(walk, 0.0, (-math.inf, 3.0)) == pytest.approx(
        1 + stats.norm.cdf((3 - np.arange(1, 20)) / np.sqrt(0.02 * np.arange(1, 20))).sum()
    )


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("q", "beta"), [(3, None), (7, 4.5)])
def test_finite_windows_converge_to_the_limit(model, q, beta):
    z = model(q, beta)
    start = z.initial([-2.0, 1.0])
    limit = exit_probability(z, start)
    errors = [abs(exit_probability(z, start, (-w, w)) - limit).max() for w in (1, 4, 35)]
    assert errors[0] > errors[1] > errors[2]
    assert errors[0] > 1e-4
    assert errors[2] < 1e-10


def test_deep_tail_of_a_chain_keeps_its_relative_accuracy():
    z = surrogate.swendsen_wang(3)
    limit = exit_probability(z, -125.0, log=True)
    assert limit < math.log(1e-200)
    assert exit_probability(z, -125.0, (-170, 60), log=True) == pytest.approx(limit, abs=1e-9)


@pytest.mark.parametrize("start", [-1.0, -45.0, Gaussian(-50.0, 1.0)])
def test_a_changing_variance_keeps_the_long_jumps_that_a_deep_tail_needs(start):
    """From far out, the likeliest way across is one jump of over 15 deviations at time 0."""
    z = LinearChain(1.5, 1.0, excess=6.0, decay=0.5)
    limit = exit_probability(z, start, log=True)
    assert exit_probability(z, start, (-150, 30), log=True) == pytest.approx(limit, abs=1e-9)


def test_a_changing_variance_on_a_wide_window_with_a_wall():
    chain = LinearChain(-1.1, 1.0, excess=1.0, decay=0.8, move_probability=0.5)
    folded = mean_exit_time(chain, 20.0, (0, 60), reflecting="left")
    assert folded == pytest.approx(mean_exit_time(chain, 20.0, (-60, 60)), rel=1e-10)


@pytest.mark.slow
def test_the_laziest_surrogates_reach_their_limit():
    z = surrogate.chayes_machta(100)
    found = exit_probability(z, z.initial(1.0), (-12, 12))
    assert found == pytest.approx(exit_probability(z, z.initial(1.0)), rel=1e-9)


@pytest.mark.parametrize("model", MODELS)
def test_finite_n_forms_approach_the_linear_ones(model):
    linear = exit_probability(model(3), model(3).initial(1.0), (-20, 20))
    forms = [model(3, n=n) for n in (1e6, 1e10)]
    near, far = (abs(exit_probability(z, z.initial(1.0), (-20, 20)) - linear) for z in forms)
    assert 0 < far < near / 50
