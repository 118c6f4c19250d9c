"""`linearize`, and a model that is written outside the packages."""

import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, gammaln, logsumexp

import calibration
import surrogate
from examples import parallel_ising
from surrogate import linearize
from tests.mean_field.released_example import PottsInAField

MODEL = PottsInAField(0.2)


@pytest.mark.parametrize("q", [2.1, 3, 7, 100])
def test_linearize_finds_the_built_in_surrogates(q):
    beta = float(surrogate.thresholds(q).beta_c)
    bracket, spins = (1 / q + 1e-4, 1), surrogate.swendsen_wang(q, start_from="spins")
    found = linearize(surrogate.glauber_drift, 0.5, bracket, args=(q, beta))
    assert found.saddle == pytest.approx(0.5, abs=1e-11)
    assert found.stable == pytest.approx((bracket[0], 1 - 1 / q), abs=1e-11)
    assert found.process.rate == pytest.approx(surrogate.glauber(q).rate, rel=1e-9)
    chain = linearize(lambda m: surrogate.sw_map(m, q, beta) - m, 1.0, bracket, kind="chain")
    assert chain.process.growth - 1 == pytest.approx(spins.growth - 1, rel=1e-8)


def test_linearize_stays_inside_the_bracket():
    beta = 99.0  # the saddle is within 0.001 of the bracket's end, and 0.02 of m = 0
    found = surrogate.linearize(lambda m: surrogate.glauber_drift(m, 100, beta), 1.0, (0.01, 1))
    assert found.process.rate == pytest.approx(surrogate.saddle(100, beta).kappa, rel=1e-7)


def test_linearize_takes_a_drift_in_math():
    found = linearize(math.sin, math.exp, (-4, 5), start_variance=lambda m: 2 + m)
    assert found.stable == pytest.approx((-math.pi, math.pi))
    z = found.process
    assert (z.rate, z.volatility, z.initial(0.0).variance) == pytest.approx((1, 1, 2), rel=1e-10)


@pytest.mark.parametrize(
    ("drift", "message"),
    [
        (lambda m: -m, "it holds 0"),
        (lambda m: np.sin(9 * m), "it holds 3, near"),
        (lambda m: m**3, "slope above 0|flat"),
        (lambda m: m + abs(m) / 2, "on the left"),
        (lambda m: np.where(m > 0, m, np.nan), "must be finite"),
    ],
)
def test_linearize_refuses_what_has_no_linear_surrogate(drift, message):
    with pytest.raises(ValueError, match=message):
        linearize(drift, 1.0, (-1, 1))


@pytest.mark.parametrize("model", [MODEL, parallel_ising.model])
def test_models_written_by_hand_meet_the_protocol(model):
    assert isinstance(model, calibration.Dynamics)


def test_parallel_ising_has_the_weights_of_its_own_transition_matrix():
    n, field = 60, 0.3 / 60
    up = np.arange(n + 1)
    matrix = stats.binom.pmf(up, n, expit(2 * (1.5 * (2 * up / n - 1) + field))[:, None])
    logs = np.log(matrix[n // 2]) - np.log(matrix[:, n // 2])  # by detailed balance
    exact = logsumexp(logs[n // 2 + 1 :]) - logsumexp(logs[: n // 2])
    assert parallel_ising.model.ordered_log_odds(2, field, n) == pytest.approx(exact, abs=0.02)


def test_parallel_ising_is_verified_from_its_offset_alone():
    options = {"n": 10**6, "beta_offset": 0.3, "runs": 600, "rng": 1, "workers": 1}
    assert calibration.verify(parallel_ising.model, **options).agrees
    assert calibration.verify(parallel_ising.model, **options, offset=0).agrees is False


def colour_zero_log_weights(q, n, beta, field):
    """The equilibrium law of the count of colour 0, by summing over all the other counts."""
    k = np.arange(n + 1)
    one = rest = beta * k * (k - 1) / (2 * n) - gammaln(k + 1)
    for _ in range(q - 2):
        rest = np.array([logsumexp(rest[: total + 1] + one[total::-1]) for total in k])
    return one + field * k + rest[::-1]


@pytest.mark.parametrize("beta_offset", [0, 2])
def test_phase_weights_match_exact_sums(beta_offset):
    def exact(n):
        logs = colour_zero_log_weights(10, n, MODEL.critical_beta(10) + beta_offset / n, 0.2)
        return logsumexp(logs[n // 2 + 1 :]) - logsumexp(logs[: n // 2 + 1])

    assert 2 * exact(1201) - exact(601) == pytest.approx(
        MODEL.limit_log_odds(10, beta_offset), abs=0.01
    )


def test_chain_has_the_gibbs_law():
    chain, rng = MODEL.chain(3, 8, 2.0), np.random.default_rng(1)
    stops = 200 * np.arange(1, 10_001)
    counts = chain.advance(chain.start(0.5, rng), stops, (-np.inf, np.inf), rng)[2]
    seen = np.bincount(counts[:, 0].astype(int))

    def p_value(field):
        logs = colour_zero_log_weights(3, 8, 2.0, field)
        return stats.chisquare(seen, 10_000 * np.exp(logs - logsumexp(logs))).pvalue

    assert p_value(0.2) > 1e-3
    assert p_value(0.15) < 1e-6


def test_limit_offset_is_verified_on_the_true_chain():
    options = {"q": 10, "n": 4000, "runs": 400, "rng": 1, "workers": 1}
    assert calibration.verify(MODEL, **options).agrees
    assert calibration.verify(MODEL, **options, offset=0.5).agrees is False


@pytest.mark.slow
def test_calibrated_offset_holds_on_fresh_runs():
    options = {"q": 10, "n": 10_000, "workers": 1}
    found = calibration.calibrate(MODEL, **options, tolerance=0.015, rng=1)
    check = calibration.verify(MODEL, **options, offset=found.offset, runs=2000, rng=2)
    error = math.hypot(found.standard_error, check.standard_error)
    assert abs(check.ordered_fraction - expit(MODEL.limit_log_odds(10))) < 3 * error


@pytest.mark.slow
def test_marginals_follow_the_surrogate():
    options = {"q": 10, "n": 40_000, "steps": 1, "runs": 2000, "rng": 3, "workers": 1}
    z = MODEL.surrogate(10, MODEL.critical_beta(10))
    wrong = surrogate.LinearDiffusion(z.rate, 1.5 * z.volatility, start_law=z.start_law)
    right = calibration.compare_marginals(MODEL, **options)
    assert right.largest_wasserstein < 0.1
    assert (
        calibration.compare_marginals(MODEL, **options, surrogate=wrong).largest_wasserstein > 0.2
    )
