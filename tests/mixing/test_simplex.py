import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

import calibration
import surrogate


@pytest.mark.parametrize(("q", "beta"), [(2, 3.0), (3, 2.0), (3, 2.8), (3, 3.5), (5, 4.97), (5, 7)])
def test_fixed_points_are_all_that_newton_finds(q, beta):
    found = set()
    rng = np.random.default_rng(1)
    for guess in [rng.dirichlet(np.full(q, spread)) for spread in [0.2, 3, 30] * 200]:
        root = optimize.root(lambda s: special.softmax(beta * s) - s, guess, tol=1e-13)
        if np.abs(root.fun).max() < 1e-14:
            found.add(tuple(np.sort(root.x)[::-1].round(6)))
    assert found == {tuple(p.shares.round(6)) for p in surrogate.simplex_fixed_points(q, beta)}


@given(q=st.integers(2, 8), ratio=st.floats(0.1, 3).filter(lambda r: abs(r - 1) > 1e-3))
def test_rates_are_the_eigenvalues_and_the_indices_add_up(q, ratio):
    beta = ratio * q
    points = surrogate.simplex_fixed_points(q, beta)
    along = np.linalg.svd(np.ones((1, q)))[2][1:]
    for point in points:
        s = point.shares
        np.testing.assert_allclose(surrogate.simplex_drift(s, beta), 0, atol=1e-12)
        jacobian = beta * (np.diag(s) - np.outer(s, s)) - np.eye(q)
        rates = np.linalg.eigvalsh(along @ jacobian @ along.T)[::-1]
        np.testing.assert_allclose(point.rates, rates, atol=1e-9)
        assert (point.stability == "stable") == (rates[0] < 0)
    # Poincaré and Hopf: a missed fixed point would spoil this sum.
    assert sum(p.copies * (-1) ** np.sum(p.rates > 0) for p in points) == 1
    if beta > q:  # Lemma 4.18
        assert [p.leaders for p in points if p.stability == "stable"] == [1]


def test_drift_and_energy_reduce_to_one_dimension_and_trace(x64):
    shares = np.array([0.55, 0.15, 0.15, 0.15])
    assert surrogate.simplex_drift(shares, 3.3)[0] == pytest.approx(
        surrogate.glauber_drift(0.55, 4, 3.3)
    )
    assert surrogate.simplex_free_energy(shares, 3.3) == pytest.approx(
        surrogate.free_energy(0.55, 4, 3.3)
    )
    gradient = jax.jit(jax.grad(surrogate.simplex_free_energy))(shares, 3.3)
    np.testing.assert_allclose(gradient, 3.3 * shares - np.log(shares) - 1)


def test_the_true_chain_follows_the_flow():
    start, times = np.array([0.42, 0.38, 0.2]), np.arange(13)
    runs = calibration.simulate(
        "glauber", q=3, n=1e6, beta=4, start=start * 1e6, steps=12, record="colour_counts", rng=1
    )
    shares = runs.recorded["colour_counts"][0] / 1e6
    assert np.abs(shares - surrogate.simplex_flow(start, 4, times)).max() < 0.03
    assert np.abs(shares - surrogate.simplex_flow(start, 3.7, times)).max() > 0.1


def test_escape_from_the_uniform_start_has_the_predicted_law():
    from scipy.stats import ks_2samp

    n = 40_000
    runs = calibration.simulate(
        "glauber",
        q=3,
        n=n,
        beta=6,
        start="empty",
        steps=200,
        every=None,
        window=(None, 0.8 * n),
        runs=500,
        rng=1,
    )
    assert ks_2samp(runs.exit_time, surrogate.uniform_escape_times(3, 6, n, 0.8)).pvalue > 1e-3
    # Leaving out the noise of the dynamics halves W's variance, as doubling n does.
    assert ks_2samp(runs.exit_time, surrogate.uniform_escape_times(3, 6, 2 * n, 0.8)).pvalue < 1e-5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: surrogate.simplex_drift([0.5, 0.6], 3), "sum to 1"),
        (lambda: surrogate.simplex_drift(1.0, 3), "each colour"),
        (lambda: surrogate.simplex_flow([0.5, 0.5], 3, [-1]), "times"),
        (lambda: surrogate.simplex_fixed_points(2.5, 3), "whole number"),
        (lambda: surrogate.uniform_escape_times(3, 3.0, 1e6, 0.5), "beta"),
        (lambda: surrogate.uniform_escape_times(3, 4.0, 1e6, 0.99), "share"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
