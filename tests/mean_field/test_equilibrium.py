"""The exact law, Laplace's method and the samples, against plain sums over all the counts."""

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import calibration
from calibration import MeanField
from tests.mean_field import oracles
from tests.mean_field.models import blume_capel, cubic_potts, lopsided, model_of, potts
from tests.mean_field.test_chain import p_value


def orders_of(energy, counts):
    model = model_of(energy)
    return (counts.T[:, oracles.symmetries(energy, len(counts))] @ model.spins).max(axis=1)


@pytest.mark.parametrize("energy", [blume_capel, cubic_potts, lopsided])
def test_the_exact_law_and_its_samples(energy):
    model, counts = model_of(energy), oracles.all_counts(12, 3)
    beta, orders = model.critical_beta(), orders_of(energy, counts).round(9)
    chances = softmax(oracles.log_gibbs(energy, counts, beta))
    law = model.equilibrium(3, 12, beta).law
    assert law.values == pytest.approx(np.unique(orders))
    assert law.probability == pytest.approx([chances[orders == v].sum() for v in np.unique(orders)])
    drawn = law.samples(20_000, np.random.default_rng(1))
    assert p_value(drawn, counts, chances) > 1e-3
    assert p_value(drawn, counts, softmax(oracles.log_gibbs(energy, counts, 1.1 * beta))) < 1e-6


def test_a_band_far_below_the_phases_keeps_its_digits():
    counts, beta = oracles.all_counts(400, 3), 30.0
    logs, orders = oracles.log_gibbs(blume_capel, counts, beta), orders_of(blume_capel, counts)
    band = model_of(blume_capel).equilibrium(3, 400, beta).band(190, 200)
    expected = logsumexp(logs[(orders >= 190) & (orders <= 200)]) - logsumexp(logs)
    assert band.log_total == pytest.approx(expected, rel=1e-12)
    assert expected < -1000
    assert set(abs(band.samples(200, np.random.default_rng(1)) @ [-1, 0, 1])) <= set(
        range(190, 201)
    )


@pytest.mark.slow
def test_ten_colours_have_the_built_in_law():
    ours, theirs = (calibration.weights(m, q=10, n=50) for m in (potts(10), "glauber"))
    assert ours.method == "exact"
    assert ours.xi_n == pytest.approx(theirs.xi_n, rel=1e-10)


@pytest.mark.parametrize("energy", [blume_capel, lopsided])
def test_laplaces_method_has_its_term_in_one_over_n(energy):
    model, n = model_of(energy), 800
    counts, beta = oracles.all_counts(n, 3), model.critical_beta() + 1 / n
    logs = oracles.log_gibbs(energy, counts, beta)
    ordered = orders_of(energy, counts) >= n * model.phases(beta=beta).saddle
    exact = logsumexp(logs[ordered]) - logsumexp(logs[~ordered])
    miss = model.equilibrium(3, n, beta).asymptotic_weight().log_odds - exact
    assert abs(miss) < abs(model.limit_log_odds(3, 1.0) - exact) / n**0.5


def test_past_the_sums_the_weights_are_labelled_and_keep_their_digits():
    weights = calibration.weights(potts(10), n=1e12, beta_offset=1)
    assert weights.method == "laplace"
    beta_offset = 1e12 * (weights.parameters["beta"] - potts(10).critical_beta())  # as rounded
    xi = calibration.disordered_weight(10, convention="exponential", beta_offset=beta_offset)
    assert weights.xi_n == pytest.approx(xi, rel=1e-8)


def test_samples_past_the_sums_have_the_phases_weights_means_and_variances():
    n, runs = 10**10, 4000
    drawn = calibration.sample(potts(3), n=n, runs=runs, rng=1)
    ordered, beta = drawn.order_parameter > n / 2, 4 * np.log(2)
    assert abs(ordered.mean() - (1 - 0.47032)) < 4 * 0.5 / runs**0.5
    scores = (drawn.order_parameter[ordered] - 2 * n / 3) / np.sqrt(n / (4.5 - 1.5 * beta))
    assert abs(scores.mean()) < 4 / len(scores) ** 0.5
    assert abs(scores.var() - 1) < 4 * (2 / len(scores)) ** 0.5
    assert np.bincount(drawn.colour_counts[ordered].argmax(axis=1)).min() > 0.29 * len(scores)


def test_a_forbidden_state_has_no_weight():
    walls = MeanField(lambda x, beta: beta * jnp.log(x[0] * x[1]), (0, 1), (1, 2))
    assert walls.equilibrium(2, 4, 1.0).law.values.tolist() == [2, 3]
