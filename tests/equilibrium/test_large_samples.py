"""The samplers past the exact laws, at sizes where those laws can still judge them."""

import math
import pickle
from functools import partial

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import gammaln, softmax, xlogy
from scipy.stats import binomtest, chi2, chisquare, norm

from calibration import equilibrium_start, sample, simulate, weights
from calibration.equilibrium import metropolis, potts
from calibration.equilibrium.wells import Well, count_sampler, energy_gain
from tests.chains.statistics import LEVEL, REJECTED, fit, same_law

OVERLAP = [
    ("potts", 3, 60_000, "c", "linear"),
    ("potts", 5, 4000, "c", "self-counting"),
    ("potts", 30, 1000, "c", "exponential"),
    ("potts", 2, 2000, 2.0, "exponential"),  # the critical point, where the law is not Gaussian
    ("potts", 2, 2000, 2.05, "linear"),
    ("potts", 2, 2000, 2.09, "exponential"),  # a barrier of 3 between the two copies
    ("random-cluster", 10, 4000, "c", "linear"),
    ("random-cluster", 2.5, 5000, 3.5, "exponential"),
    ("random-cluster", 3, 3000, 9.0, "linear"),  # about one vertex lies outside the giant
    ("random-cluster", 1.5, 3000, 0.7, "linear"),
]


@pytest.fixture
def no_exact_law(monkeypatch):
    def remove():
        for model in potts.LARGEST_EXACT:
            monkeypatch.setitem(potts.LARGEST_EXACT, model, 10)
        monkeypatch.setattr(potts, "SLOW_EXACT", 10)
        potts._phases_sampler.cache_clear()

    yield remove
    potts._phases_sampler.cache_clear()


def fit_to_law(values, law, cells=30):
    cumulative = law.probability.cumsum()
    ends = np.unique(np.searchsorted(cumulative, np.arange(1, cells) / cells))
    observed = np.bincount(np.searchsorted(law.order_parameter[ends], values), None, len(ends) + 1)
    return fit(observed, np.diff([0, *cumulative[ends], 1]).clip(0))


@pytest.mark.parametrize(("model", "q", "n", "beta", "convention"), OVERLAP)
def test_the_order_parameter_has_the_exact_law(model, q, n, beta, convention, no_exact_law):
    place = {"q": q, "n": n, "beta": beta, "convention": convention}
    law = weights(model, **place)
    no_exact_law()
    drawn = sample(model, **place, runs=4000, rng=1)
    assert drawn.method != "exact"
    assert fit_to_law(drawn.order_parameter, law) > LEVEL


@pytest.mark.parametrize("case", [OVERLAP[3], OVERLAP[7]])
def test_too_short_a_burn_in_is_rejected(case, no_exact_law, monkeypatch):
    model, *values = case
    place = dict(zip(("q", "n", "beta", "convention"), values, strict=True))
    law = weights(model, **place)
    no_exact_law()
    monkeypatch.setattr(metropolis, "BURN_IN_ERROR", 0.9)
    monkeypatch.setattr("calibration.equilibrium.protocol.LARGEST_ERROR", 1.0)
    assert fit_to_law(sample(model, **place, runs=4000, rng=1).order_parameter, law) < REJECTED


def test_small_components_match_exact_draws(no_exact_law):
    def summaries(beta, seed):
        drawn = sample("random-cluster", q=4.5, n=20_000, beta=beta, runs=2000, rng=seed)
        return [(s[0, 1], s[1, 1], s[-2, 0], s[:-1, 1].sum(), len(s)) for s in drawn.final]

    exact = summaries(3.7, 1)
    no_exact_law()
    assert same_law(exact, summaries(3.7, 2)) > LEVEL
    assert same_law(exact, summaries(3.705, 2)) < REJECTED


def moments_of_the_theory(q, beta):
    """The mean share and n times its variance, for a colour and for the giant, in order."""
    theta = brentq(lambda t: (1 - t) / (1 + (q - 1) * t) - math.exp(-beta * t), 0.4, 1)
    x, y = theta + (1 - theta) / q, (1 - theta) / q
    colour = 1 / (1 / x - beta + (1 / y - beta) / (q - 1))
    # The colour is the giant and one in q of the other components, whose mean size is 1/(1 − βy).
    giant = (colour - (q - 1) / q**2 * (1 - theta) / (1 - beta * y)) / (1 - 1 / q) ** 2
    return {"potts": (x, colour), "random-cluster": (theta, giant)}


@pytest.mark.parametrize(("model", "xi"), [("potts", 0.47032), ("random-cluster", 0.39194)])
def test_weights_means_and_variances_at_the_largest_n(model, xi):
    n, beta = 10**12, 4 * math.log(2)
    drawn = sample(model, q=3, n=n, runs=4000 if model == "potts" else 1500, rng=1)
    assert binomtest(int((~drawn.ordered).sum()), len(drawn.ordered), xi).pvalue > LEVEL
    mean, variance = moments_of_the_theory(3, beta)[model]
    scores = [(drawn.order_parameter[drawn.ordered] - n * mean) / math.sqrt(n * variance)]
    if model == "potts":
        first = drawn.colour_counts[~drawn.ordered, 0]
        scores.append((first - n / 3) / math.sqrt(n * 2 / 9 / (1 - beta / 3)))
        assert chisquare(np.bincount(drawn.colour_counts.argmax(axis=1))).pvalue > LEVEL
    else:
        isolated = np.array([state[0, 1] for state in drawn.final])[~drawn.ordered]
        share = math.exp(-beta / 3)
        spread = share - share**2 * (1 - beta / 3)  # Poisson, less its regression on the total
        scores.append((isolated - n * share) / math.sqrt(n * spread))
    for z in scores:
        assert 2 * norm.sf(abs(z.sum()) / math.sqrt(len(z))) > LEVEL
        assert LEVEL < chi2.sf(np.sum(z**2), len(z)) < 1 - LEVEL
        assert chi2.sf(np.sum((1.3 * z) ** 2), len(z)) < REJECTED


@pytest.mark.parametrize(
    ("q", "n", "beta"), [(2.01, 1e8, "c"), (2, 1e12, 2.0), (1.5, 1e9, 1.5001), (2.3, 3e6, "c")]
)
def test_components_near_a_critical_point_are_refused(q, n, beta):
    with pytest.raises(ValueError, match=r"too near critical|not yet Gaussian"):
        sample("random-cluster", q=q, n=n, beta=beta)


@pytest.mark.parametrize("model", ["potts", "random-cluster"])
@pytest.mark.parametrize(
    ("beta", "ordered"), [("u", False), (2.7457, False), (2.9999, True), ("s", True)]
)
def test_near_a_spinodal_the_stable_phase_has_all_the_weight(model, beta, ordered):
    drawn = sample(model, q=3, n=1e7, beta=beta, runs=20, rng=1)
    assert np.all((drawn.order_parameter > 0.4e7) == ordered)


def test_a_start_past_the_exact_law_survives_pickling_and_is_stationary():
    place = {"q": 5, "n": 1e9, "beta": 4.5}
    start = pickle.loads(pickle.dumps(equilibrium_start("sw", **place)))
    runs = simulate("sw", **place, start=start, steps=6, runs=400, record=["r2"], rng=1, workers=1)
    first, last = np.stack([runs.order_parameter, runs.recorded["r2"]], axis=-1).swapaxes(0, 1)[::6]
    assert same_law(first, last) > LEVEL


def blume_capel(x, beta, cost):
    return beta * ((x[..., 2] - x[..., 0]) ** 2 - cost * (x[..., 0] + x[..., 2]))


def blume_capel_gradient(x, beta, cost):
    return beta * (2 * (x[..., 2:] - x[..., :1]) * [-1, 0, 1] - cost * np.array([1, 0, 1]))


def blume_capel_sampler(n, beta, cost):
    energy = partial(blume_capel, beta=beta, cost=cost)
    gradient = partial(blume_capel_gradient, beta=beta, cost=cost)
    hessian, wells = 2 * beta * np.outer([-1, 0, 1], [-1, 0, 1]), []
    for x in np.eye(3):
        for _ in range(300):
            x = softmax(gradient(x))
        wells.append(Well(x, hessian, n * (energy(x) - xlogy(x, x).sum())))
    return count_sampler(n, wells, partial(energy_gain, energy, gradient, n))


@pytest.mark.parametrize(
    ("n", "beta"), [pytest.param(20, 3.0, marks=pytest.mark.slow), (60, 4.2), (200, 8.0)]
)
def test_wells_give_the_exact_law_of_the_counts_at_any_barrier(n, beta):
    down, up = np.array([(i, j) for i in range(n + 1) for j in range(n + 1 - i)]).T
    counts = np.column_stack([down, n - down - up, up])
    drawn = blume_capel_sampler(n, beta, 1.0).draw(6000, np.random.default_rng(1))
    observed = np.bincount(drawn[:, 0] * (n + 1) + drawn[:, 2], minlength=(n + 1) ** 2)

    def p_value(cost):
        logs = n * blume_capel(counts / n, beta, cost) - gammaln(counts + 1).sum(axis=1)
        return fit(observed[down * (n + 1) + up], softmax(logs))

    assert p_value(1.0) > LEVEL
    assert p_value(1.0 + 0.2 / n) < REJECTED


def test_wells_keep_their_digits_at_the_largest_n():
    """One colour has a share of 10⁻¹², and another of 10⁻⁵."""
    n, beta, cost = 10**12, 7.0, 0.3
    drawn = blume_capel_sampler(n, beta, cost).draw(4000, np.random.default_rng(1))
    x = np.array([0.0, 0.0, 1.0])
    for _ in range(50):
        x = softmax(blume_capel_gradient(x, beta, cost))
    assert binomtest(int(np.sum(drawn[:, 0] > drawn[:, 2])), 4000).pvalue > LEVEL
    rare = np.bincount(drawn.min(axis=1), minlength=40)
    poisson = softmax(np.arange(40) * math.log(n * x[0]) - gammaln(np.arange(40) + 1))
    assert fit(rare, poisson) > LEVEL
    z = (drawn[:, 1] - n * x[1]) / math.sqrt(n * x[1])
    assert LEVEL < chi2.sf(np.sum(z**2), len(z)) < 1 - LEVEL
