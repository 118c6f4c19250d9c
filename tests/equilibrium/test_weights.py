import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binom

import surrogate
from calibration import disordered_weight, weights
from calibration.equilibrium import potts
from calibration.equilibrium.expansion import correction_terms
from calibration.equilibrium.potts import PottsEquilibrium
from calibration.random_graphs.connectivity import log_connected
from tests.finite_size.enumeration import STATES, graph_states, largest_part, three_colours

MEASURES = [
    ("potts", 3, "linear"),
    ("potts", 5, "exponential"),
    ("potts", 4, "self-counting"),
    ("potts", 100, "exponential"),
    ("random-cluster", 3, "exponential"),
    ("random-cluster", 2.5, "linear"),
]


def dense(result):
    return np.bincount(result.order_parameter, result.probability, result.parameters["n"] + 1)


@pytest.mark.parametrize(("model", "q", "convention"), MEASURES)
@pytest.mark.parametrize("n", [12, 24])
def test_xi_n_equals_enumeration(model, q, convention, n):
    beta = 2 * (q - 1) * math.log(q - 1) / (q - 2)
    exact = largest_part(STATES[model](q, beta, n, convention), n)
    saddle = n / 2 if model == "potts" else n * (q - 2) / (2 * (q - 1))  # often a whole number
    found = weights(model, q=q, n=n, convention=convention)
    assert found.method == "exact"
    assert found.xi_n == pytest.approx(exact[np.arange(n + 1) < saddle].sum(), abs=1e-12)
    np.testing.assert_allclose(dense(found), exact, rtol=0, atol=1e-12)


@settings(max_examples=60)
@given(
    st.sampled_from([*MEASURES, ("potts", 2, "self-counting"), ("random-cluster", 1, "linear")]),
    st.integers(1, 14),
    st.one_of(st.just(0.0), st.floats(1e-3, 30)),
)
def test_law_equals_enumeration_at_any_beta(measure, n, beta):
    model, q, convention = measure
    beta = beta % n if convention == "linear" else beta
    exact = largest_part(STATES[model](q, beta, n, convention), n)
    found = weights(model, q=q, n=n, beta=beta, convention=convention)
    np.testing.assert_allclose(dense(found), exact, rtol=0, atol=1e-12)


def test_random_cluster_law_equals_the_sum_over_all_graphs():
    exact = largest_part(graph_states(2.5, 2.43, 5, "linear"), 5)
    found = weights("random-cluster", q=2.5, n=5, beta=2.43)
    np.testing.assert_allclose(dense(found), exact, rtol=0, atol=1e-13)


@pytest.mark.parametrize("beta", [1.0, 2.75, 2.7726, 2.95, 3.0, 5.0])
def test_tails_and_the_lighter_phase_keep_their_digits(beta):
    exact = three_colours(beta, 3000)
    found = weights(q=3, n=3000, beta=beta)
    np.testing.assert_allclose(np.log(found.probability), exact[found.order_parameter], atol=1e-9)
    assert np.exp(np.delete(exact, found.order_parameter)).sum() < 1e-18
    if found.xi_n is not None:
        below, above = np.split(exact, [math.ceil(3000 * surrogate.saddle(3, beta).m_star)])
        log_odds = np.logaddexp.reduce(above) - np.logaddexp.reduce(below)
        assert found.ordered_log_odds == pytest.approx(log_odds, abs=1e-9)


@pytest.mark.parametrize(
    ("q", "n", "beta"), [(1000, 4000, 1000.0), (3, 1000, 40.0), (50, 10**5, 45.0)]
)
def test_at_a_very_large_beta_one_vertex_at_most_is_left_out(q, n, beta):
    found = dense(weights("random-cluster", q=q, n=n, beta=beta))
    assert found[n - 1] == pytest.approx(q * n * (1 - beta / n) ** (n - 1), rel=1e-6, abs=1e-30)
    assert found[n] == pytest.approx(1, abs=1e-10)


def test_two_colours_at_the_critical_point():
    n, k = 200_000, np.arange(100_000, 200_001)
    logs = binom.logpmf(k, n, 0.5) + 2 / n * (k - n / 2) ** 2 + math.log(2) * (k > n / 2)
    exact = np.exp(logs - np.logaddexp.reduce(logs))
    np.testing.assert_allclose(dense(weights(q=2, n=n, beta=2))[k], exact, rtol=0, atol=1e-12)


def test_the_models_agree_once_the_barrier_is_high():
    potts, cluster = (weights(m, q=5, n=30_000, convention="linear") for m in STATES)
    assert potts.xi_n == pytest.approx(cluster.xi_n, abs=1e-9)


@pytest.mark.parametrize(("model", "q", "convention"), [*MEASURES[:3], ("cm", 4.5, "linear")])
@pytest.mark.parametrize("offset", [0, -4])
def test_xi_n_tends_to_xi_as_one_over_n(model, q, convention, offset):
    options = {"convention": convention, "beta_offset": offset}
    xi = disordered_weight(q, **options)
    coarse, fine = (weights(model, q=q, n=n, **options).xi_n - xi for n in (50_000, 100_000))
    assert coarse == pytest.approx(2 * fine, rel=0.05)
    assert weights(model, q=q, n=1e12, **options).xi_n == pytest.approx(
        xi, abs=2e-5 * -offset + 1e-9
    )


@pytest.mark.parametrize(("model", "q", "convention"), MEASURES)
def test_the_series_misses_the_exact_odds_by_the_fourth_power_of_the_barrier(model, q, convention):
    beta_u, beta_c, _ = surrogate.thresholds(q)
    beta = (beta_u + 9 * beta_c) / 10
    misses = []
    for barrier in (25, 50):
        n = round(barrier / min(surrogate.barriers(q, beta)))
        measure = PottsEquilibrium(model, q, n, beta, convention)
        if measure.exact:
            series = measure.asymptotic_weight()
            misses.append(abs(series.log_odds - measure.phase_weight().log_odds))
            assert misses[-1] < 20 / barrier**4  # three terms; two would leave 0.5 / barrier³
            assert misses[-1] < series.error < 1e-3  # the estimate covers the truth


def test_the_series_with_no_colour_gives_the_chance_of_a_connected_graph():
    k, x = 2000, 1.5
    stepanov = math.log(1 - x / math.expm1(x)) + k * math.log(-math.expm1(-x))
    terms = correction_terms(k, x, [(1, -1 / math.expm1(-x)), (-1, 1 / math.expm1(x))])
    exact = log_connected(k, -math.expm1(-x / k))[k]
    assert exact - stepanov == pytest.approx(terms.sum(), abs=1e-8)
    assert abs(terms.sum()) > 1e-4


@pytest.mark.parametrize("q", [2.1, 2.3, 2.6, 4])
def test_the_odds_do_not_jump_where_the_exact_law_ends(q, monkeypatch):
    truth = weights("random-cluster", q=q, n=[3000, 12_000]).ordered_log_odds
    monkeypatch.setitem(potts.LARGEST_EXACT, "random-cluster", 3000)
    just_past, far = weights("random-cluster", q=q, n=[3001, 12_000])
    assert just_past.method == "extrapolated"
    assert just_past.ordered_log_odds == pytest.approx(truth[0], abs=2e-3)
    assert abs(far.xi_n - expit(-truth[1])) < far.xi_n_error


def test_a_tolerance_spares_the_exact_law():
    measure = PottsEquilibrium("random-cluster", 3, 50_000, 4 * math.log(2), "linear")
    quick, exact = measure.phase_weight(1e-4), measure.phase_weight()
    assert (quick.method, exact.method) == ("extrapolated", "exact")
    assert quick.log_odds == pytest.approx(exact.log_odds, abs=1e-5)


def test_a_band_keeps_its_digits_far_below_the_phases():
    n, beta = 3000, 0.5
    band = PottsEquilibrium("potts", 3, n, beta, "exponential").band(2700, 2900.5)
    assert band.values.tolist() == list(range(2700, 2901))
    assert band.log_total < -1500
    np.testing.assert_allclose(band.log_probability, three_colours(beta, n)[2700:2901], atol=1e-8)
    with pytest.raises(ValueError, match="phases of their own"):
        PottsEquilibrium("potts", 3, n, 12.0, "exponential").band(1400, 1600)


def test_extrapolation_is_labelled_and_admits_a_low_barrier():
    found = weights("random-cluster", q=2.01, n=1e6)
    assert (found.method, found.probability) == ("extrapolated", None)
    assert found.xi_n_error > 0.2
    with pytest.raises(ValueError, match="no law to plot"):
        found.plot()


@pytest.mark.slow
@pytest.mark.parametrize(("q", "n"), [(3, 10**6), (10, 10**6), (1000, 10**6)])
def test_the_largest_sizes_match_the_extrapolation(q, n):
    exact, beyond = weights(q=q, n=n), weights(q=q, n=n + 1)
    assert (exact.method, beyond.method) == ("exact", "extrapolated")
    assert exact.ordered_log_odds == pytest.approx(beyond.ordered_log_odds, abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"q": 2.5}, "whole q"),
        ({"model": "ising"}, "model must be one of"),
        ({"model": "random-cluster", "convention": "self-counting"}, "convention"),
        ({"beta": 200, "convention": "linear"}, "below n"),
        ({"n": 1e7, "beta": 1}, "need n <= 1e"),
    ],
)
def test_refusals_name_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        weights(**{"q": 3, "n": 100} | arguments)
